import csv
import io
import json
import os
import re
import shlex
import shutil
import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest

from flows.cli.demo import COURSE
from tests.support.courses import command, query, run_directly, small_course, venet, write_files

pytestmark = pytest.mark.slow
DOCS = Path(__file__).parents[3] / "docs"


def test_the_demo_finds_the_part_of_the_lesson_that_teaches_each_question(demo):
    lake, result = demo
    lessons = tomllib.loads((Path(__file__).parents[3] / "scripts" / "demo_course.toml").read_text("utf-8"))["lessons"]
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


def test_the_commands_that_the_demo_suggests_work(demo):
    lake, result = demo
    report, search, sql = (venet(*shlex.split(line)[1:], cwd=lake.parent) for line in result.stdout.splitlines()[-3:])
    assert "demo-report/index.html" in report.stdout and "The Pythagorean theorem" in sql.stdout
    assert search.stdout.splitlines()[2].endswith("fractions.mp4#t=15")


QUESTIONS = re.findall(
    r"^## (.*?)\n.*?```sql\n(.*?)```", (DOCS / "guides" / "questions.md").read_text("utf-8"), re.S | re.M
)


@pytest.mark.parametrize("sql", [sql for _, sql in QUESTIONS], ids=[title for title, _ in QUESTIONS])
def test_each_question_in_the_manual_gets_an_answer(flawed_lake, sql):
    assert len(QUESTIONS) >= 10 and query(flawed_lake, sql)


@pytest.fixture(scope="module")
def flawed_lake(demo, tmp_path_factory):
    """The demo, and a second source that gives each question something to find."""
    lake = shutil.copytree(demo.lake, tmp_path_factory.mktemp("flawed") / "lake")
    files = {
        "videos.csv": "video_id,title,captions\nbread,Baking bread,gone.vtt\nagain,The Pythagorean theorem,\n",
        "again.txt": "A right triangle has two legs. To find how long its hypotenuse is, square the legs and add them.",
        "exercises.csv": "exercise_id,text\nwar,Which treaty ended the Thirty Years' War?\n",
        "links.csv": "video_id,skill_id\nbread,mean\n",
    }
    run_directly(lake, write_files(lake.parent / "more", files), model=None)
    return lake


def test_the_views_find_what_was_planted(flawed_lake):
    assert query(flawed_lake, "SELECT skill_id FROM unexplained_skills") == [("war",)]
    assert query(flawed_lake, "SELECT video_id, has_link FROM unused_videos") == [("bread", True)]
    assert query(flawed_lake, "SELECT video_id FROM unpractised_segments") == [("bread",)]
    assert query(flawed_lake, "SELECT video_id, skill_id FROM doubted_links") == [("bread", "mean")]
    assert query(flawed_lake, "SELECT video_id, skill_id FROM unlinked_matches")[0] == ("again", "pythagorean-theorem")
    assert query(flawed_lake, "SELECT related_video_id FROM related_to('again') WHERE rank = 1") == [("shapes",)]
    assert query(flawed_lake, "SET VARIABLE weak_score = 0; FROM unexplained_skills") == []
    (first, *others) = query(flawed_lake, "SELECT video_id, is_linked, url FROM moments_for('divide-fractions-1')")
    assert first == ("fractions", True, f"{(COURSE / 'fractions.mp4').as_uri()}#t=15") and len(others) == 7


@pytest.mark.parametrize(
    ("method", "video", "expected"),
    [
        ("graph", "powers", "equations"),
        ("author", "fractions", "percentages"),
        ("hybrid", "equations", "powers"),
        ("temporal", "percentages", "fractions"),
    ],
)
def test_recommenders_on_the_demo(demo, method, video, expected):
    result = command("recommend", video, "--method", method, "--top", 1, "--lake", demo.lake, "--format", "json")
    assert [row["related_video_id"] for row in json.loads(result.stdout)] == [expected]


def test_sql_from_a_file_from_a_pipe_and_from_nowhere(demo):
    count, options = "-- How many?\nSELECT count(*) AS é FROM videos;", ("--lake", demo.lake, "--format", "csv")
    Path("count.sql").write_text(count, encoding="utf-16")
    assert venet("sql", count, *options).stdout == venet("sql", "--file", "count.sql", *options).stdout == "é\n6\n"
    assert venet("sql", *options, input=count).stdout == venet("sql", "-", *options, input=count).stdout == "é\n6\n"
    listed = venet("sql", *options, input="").stdout
    assert "videos,One row a video." in listed and "exercises_for(video)," in listed


def test_sql_writes_parquet_with_its_types_and_never_into_the_lake(demo):
    select = "SELECT published, topic_ids, views, 1 AS views FROM videos"
    assert venet("sql", select, "--lake", demo.lake, "--out", "rows.parquet").returncode == 0
    assert venet("sql", "FROM nowhere", "--lake", demo.lake, "--out", "rows.parquet").returncode == 2
    assert query(demo.lake, "FROM 'rows.parquet'") == query(demo.lake, select)
    refused = venet("sql", select, "--lake", demo.lake, "--out", demo.lake / "manifest.json")
    assert refused.returncode == 2 and "never changes" in refused.stderr


def test_the_form_for_spreadsheets_has_no_formula(demo):
    select = """SELECT '-x1' AS "=id", -1.5 AS n, '+1' AS a, ' @b' AS b, 'c;=1' AS c, 'x - y' AS d"""
    written = venet("sql", select, "--lake", demo.lake, "--format", "spreadsheet").stdout
    assert written == "\ufeff'=id,n,a,b,c,d\n'-x1,-1.5,'+1,' @b,c;'=1,x - y\n"


@pytest.mark.parametrize(("flag", "printed"), [("--help", "search"), ("--version", f"venet {version('venet')}\n")])
def test_help_and_the_version_load_nothing_heavy(flag, printed):
    result = venet(flag, env={**os.environ, "PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert result.returncode == 0 and printed in result.stdout
    assert not imported & {"prefect", "torch", "numpy", "pydantic", "duckdb"}


def test_sql_formats(demo):
    select = "SELECT '-a,[b]é' AS id, 1.5 AS n, NULL AS none, ['x'] AS list, 'nan'::DOUBLE AS n"
    outputs = {
        name: command("sql", select, "--lake", demo.lake, "--format", name).stdout for name in ("csv", "json", "table")
    }
    assert outputs["csv"] == 'id,n,none,list,n\n"-a,[b]é",1.5,,"[""x""]",nan\n'
    assert json.loads(outputs["json"]) == [{"id": "-a,[b]é", "n": 1.5, "none": None, "list": ["x"], "n_": None}]
    assert "-a,[b]é" in outputs["table"]


def test_sql_imports_neither_prefect_nor_torch(demo):
    result = venet(
        "sql",
        "SELECT 1",
        env={**os.environ, "VENET_LAKE": str(demo.lake), "PYTHONPROFILEIMPORTTIME": "1"},
    )
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert (
        result.returncode == 0
        and "duckdb" in imported
        and not imported & {"prefect", "torch", "pydantic", "rich", "pyarrow"}
    )


def test_match_agrees_with_the_tables_and_names_what_it_cannot_score(demo):
    Path("pairs.csv").write_text("Video ID;Exercise ID\nshapes;mean-1\nnope;mean-1\nshapes;\n")
    result = command("match", "--pairs", "pairs.csv", "--lake", demo.lake, "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert list(rows[0])[:6] == ["video_id", "exercise_id", "segment_index", "start_seconds", "end_seconds", "score"]
    stored = query(
        demo.lake,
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
        (["refresh", "--retrian"], "no flag, folder or file '--retrian'"),
        (["search", " ", "--lake", "{lake}"], "A search has 1 to"),
        (["search", "area", "--exercise"], "no flag --exercise"),
        (["recommend", "--method", "weighted", "--lake", "{lake}"], "needs a coviews table"),
        (["recommend", "--method", "good", "--lake", "{lake}"], "best, content, lsi"),
        (["forget", "."], "has no source"),
        (["sql", "SELECT 1"], "no lake at"),
        (["sql", "FROM video", "--lake", "{lake}"], "videos"),
        (["match", "--pairs", "nowhere.csv", "--lake", "{lake}"], "nowhere.csv"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing_behind(demo, arguments, message):
    result = command(*(argument.format(lake=demo.lake) for argument in arguments))
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr and "Traceback" not in result.stderr and not Path("lake").exists()


def test_a_refresh_that_cannot_publish_exits_with_1(tmp_path, monkeypatch):
    (small_course(tmp_path / "course") / "links.csv").unlink()
    monkeypatch.setenv("VENET_RECIPE", "paper")
    result = command("refresh", "course", "--model", "venet")
    assert result.returncode == 1 and "needs links" in result.stderr and "Traceback" not in result.stderr
