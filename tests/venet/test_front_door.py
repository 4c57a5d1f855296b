"""`venet.refresh` and `venet.open`, as a notebook or a script uses them."""

import csv
import subprocess
import sys

import pytest

import venet
from storage.errors import LakeCallError
from tests.support.courses import USERS_MODULES, command, without_server, write_files
from venet.errors import CallError

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_reranker")]
SCRIPT = """
import tasks
import venet

summary = venet.refresh("course", lake="lake", model="tfidf", read_board=False)
lake = venet.open("lake")
import flows, storage

print(summary.failure_count, lake.search("area of a circle")[0].video_id, len(lake.match([("board", "chance-1")])))
import tasks as again

print(tasks.OWNER, flows.OWNER, storage.OWNER, again is tasks)
"""


def python(*arguments):
    return subprocess.run(
        [sys.executable, *arguments], env=without_server(), capture_output=True, text=True, timeout=300
    )


def test_a_lake_answers_as_the_commands_do_and_keeps_its_snapshot(prefect_server, course, lake):
    summary = venet.refresh(course, lake=lake, model="tfidf")
    opened = venet.open(lake)
    write_files(course, {"videos.csv": "video_id,title\nnew,The area of a circle\n"})
    assert opened.snapshot_id == summary.snapshot_id

    (found, *_), related = opened.search("area of a circle", top=2), opened.related("circles")
    assert (found.video_id, opened.exercises("area of a circle")[0].exercise_id) == ("circles", "circles-1")
    assert (
        related
        == opened.sql(
            "SELECT video_id, related_video_id, rank, score FROM related_videos WHERE video_id = ? ORDER BY rank",
            ["circles"],
        ).fetchall()
        != []
    )
    pairs = write_files(course.parent, {"pairs.csv": "video_id,exercise_id\ncircles,circles-1\n"}) / "pairs.csv"
    (printed,) = csv.DictReader(
        command("match", "--pairs", pairs, "--lake", lake, "--format", "csv").stdout.splitlines()
    )
    (matched,) = opened.match([("circles", "circles-1")])
    assert [matched] == opened.match(pairs) and list(printed) == list(matched._fields)
    assert float(printed["score"]) == matched.score > 0

    venet.refresh(lake=lake)
    counts = [each.sql("SELECT count(*) FROM videos").fetchall() for each in (opened, venet.open(lake))]
    assert counts == [[(3,)], [(4,)]]

    for wrong_call, message in (
        (lambda: opened.related("nothing"), "no video 'nothing'"),
        (lambda: opened.match([("circles", "nothing")]), "pair 1: the lake has no exercise 'nothing'"),
        (lambda: opened.match(("circles", "circles-1")), "Give a list of such pairs"),
        (lambda: opened.sql("COPY videos TO 'videos.csv'"), "read-only"),
        (lambda: opened.sql("FROM nothing"), "SHOW TABLES"),
        (lambda: venet.refresh(course, lake=lake, modle="tfidf"), "no setting 'modle'"),
        (lambda: venet.open(course), "There is no lake"),
    ):
        with pytest.raises((CallError, LakeCallError), match=message):
            wrong_call()


def test_a_script_without_a_main_guard_works_beside_the_users_own_modules(tmp_path, course, clips):
    write_files(course, {"board.mp4": clips[0]})
    result = python(write_files(tmp_path, {**USERS_MODULES, "script.py": SCRIPT}) / "script.py")
    assert result.stdout.splitlines() == ["0 circles 1", "the user the user the user True"], result.stderr


def test_importing_a_flow_after_a_module_of_the_same_name_names_the_clash(tmp_path):
    write_files(tmp_path, {"tasks.py": ""})
    error = python("-c", "import tasks, flows.refresh").stderr
    assert f"{tmp_path / 'tasks.py'} has the name of one of venet's own packages" in error and "venet.refresh" in error


def test_importing_venet_loads_nothing_of_the_pipeline():
    heavy = "{'flows', 'tasks', 'storage', 'numpy', 'prefect', 'duckdb'}"
    assert python("-c", f"import sys, venet; print({heavy} & sys.modules.keys())").stdout == "set()\n"
