import csv
import io
import json
import os
import shlex
import tomllib
from pathlib import Path

import pytest

from flows.demo import COURSE
from flows.settings import load_settings
from tests.support.courses import query, small_course, venet
from venet.errors import CallError


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    """The demo as a new user runs it: no Prefect server, in a folder with modules named like ours."""
    folder = tmp_path_factory.mktemp("demo")
    (folder / "tasks.py").write_text("raise SystemExit('the wrong tasks')")
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
    result = venet("demo", cwd=folder, env={**environment, "PREFECT_HOME": str(folder / "prefect")})
    assert result.returncode == 0, result.stderr
    return folder / "demo-lake", result


def test_the_demo_finds_the_part_of_the_lesson_that_teaches_each_question(demo):
    lake, result = demo
    lessons = tomllib.loads((Path(__file__).parents[2] / "scripts" / "demo_course.toml").read_text("utf-8"))["lessons"]
    taught = {part["skill"]: (each["id"], index) for each in lessons for index, part in enumerate(each["parts"])}
    found = query(
        lake,
        "SELECT skill_id, video_id, best_segment_index FROM video_similarity JOIN exercises USING (exercise_id) "
        "WHERE rank_for_exercise = 1",
    )
    assert len(found) == 40 and sum(taught[skill] == tuple(moment) for skill, *moment in found) >= 36
    assert query(lake, "SELECT video_id FROM videos WHERE caption_origin = 'whisper'") == [("data",)]
    assert query(lake, "SELECT count(*), count(DISTINCT keyframe_path) FROM segments") == [(18, 18)]
    assert "failures   0" in result.stdout and "videos: 6 of 6" in result.stderr and "Traceback" not in result.stderr
    assert sum(path.stat().st_size for path in COURSE.iterdir()) < 5_000_000


def test_the_command_that_the_demo_suggests_works(demo):
    lake, result = demo
    suggested = venet(*shlex.split(result.stdout.splitlines()[-1])[1:], cwd=lake.parent)
    assert "pythagorean-theorem" in suggested.stdout


def test_sql_formats(demo):
    select = "SELECT '-a,[b]é' AS id, 1.5 AS n, NULL AS none, ['x'] AS list, 'nan'::DOUBLE AS n"
    outputs = {
        name: venet("sql", select, "--lake", demo[0], "--format", name).stdout for name in ("csv", "json", "table")
    }
    assert outputs["csv"] == 'id,n,none,list,n\n"-a,[b]é",1.5,,"[""x""]",nan\n'
    assert json.loads(outputs["json"]) == [{"id": "-a,[b]é", "n": 1.5, "none": None, "list": ["x"], "n_": None}]
    assert "-a,[b]é" in outputs["table"]


def test_sql_imports_neither_prefect_nor_torch(demo):
    result = venet("sql", "SELECT 1", env={**os.environ, "VENET_LAKE": str(demo[0]), "PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0 and "duckdb" in imported and not imported & {"prefect", "torch"}


def test_match_agrees_with_the_tables_and_names_what_it_cannot_score(demo):
    Path("pairs.csv").write_text("Video ID;Exercise ID\nshapes;mean-1\nnope;mean-1\nshapes;\n")
    result = venet("match", "--pairs", "pairs.csv", "--lake", demo[0], "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert list(rows[0]) == ["video_id", "exercise_id", "segment_index", "start_seconds", "end_seconds", "score"]
    stored = query(
        demo[0],
        "SELECT score FROM segment_similarity WHERE (video_id, exercise_id) = ('shapes', 'mean-1') "
        "ORDER BY segment_index",
    )
    assert [float(row["score"]) for row in rows] == pytest.approx([score for (score,) in stored], abs=2e-6)
    assert (
        result.returncode == 2 and "line 3: the lake has no video 'nope'" in result.stderr and "line 4" in result.stderr
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["refresh", "nowhere"], "no folder or file 'nowhere'"),
        (["refresh"], "knows no sources"),
        (["refresh", ".", "--model", "best"], "venet-plus, embedding, tfidf"),
        (["refresh", ".", "--device", "gpu"], "VENET_DEVICE"),
        (["refresh", ".", "--language", "xx-yy zz"], "VENET_LANGUAGE"),
        (["refresh", ".", "--glove", "nowhere.txt"], "VENET_GLOVE"),
        (["forget", "."], "has no source"),
        (["sql", "SELECT 1"], "no lake at"),
        (["sql", "FROM video", "--lake", "{lake}"], "videos"),
        (["match", "--pairs", "nowhere.csv", "--lake", "{lake}"], "nowhere.csv"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing_behind(demo, arguments, message):
    result = venet(*(argument.format(lake=demo[0]) for argument in arguments))
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr and "Traceback" not in result.stderr and not Path("lake").exists()


def test_a_refresh_that_cannot_publish_exits_with_1(tmp_path):
    (small_course(tmp_path / "course") / "links.csv").unlink()
    result = venet("refresh", "course", "--model", "venet")
    assert result.returncode == 1 and "needs links" in result.stderr and "Traceback" not in result.stderr


def test_flags_beat_variables_which_beat_the_file(monkeypatch):
    Path("venet.toml").write_text('lake = "file"\nmodel = "file"\nseed = 3\n')
    monkeypatch.setenv("VENET_LAKE", "variable")
    monkeypatch.setenv("VENET_MODEL", "variable")
    settings = load_settings(lake="flag", model=None)
    assert (str(settings.lake), settings.model, settings.seed) == ("flag", "variable", 3)
    Path("venet.toml").write_text("sede = 3\n")
    with pytest.raises(CallError, match="no setting 'sede'"):
        load_settings()
