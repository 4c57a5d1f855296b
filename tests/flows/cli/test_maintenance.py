"""`venet status`, `rollback`, `vacuum` and `sql --snapshot`."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from storage.lake import Lake
from storage.snapshots import damaged_files, read_snapshot, snapshot_ids
from tests.support.courses import command, content, last_run_work, query, run_directly, small_course, write_files
from tests.support.media import board, held, write_media
from tests.support.processes import decoding_here

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_reranker")]
FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture(scope="module")
@decoding_here()
def past_nights(tmp_path_factory, without_reranker):
    """Three states, each by its snapshot, and then a night on which nothing changed."""
    folder, states = tmp_path_factory.mktemp("history"), {}
    lake, course = folder / "lake", small_course(folder / "course")
    for number, model in enumerate(("embedding", "tfidf", "tfidf")):
        write_media(course / "circles.mp4", held((board(number), 3)))
        write_files(course, {"chance.txt": f"Probability, take {number}. " + "Heads " * number})
        snapshot_id = run_directly(lake, course, model=model, read_board=False).snapshot_id
        states[snapshot_id] = content(lake)
    run_directly(lake, read_board=False)
    return lake, states


@pytest.fixture
def history(lake, past_nights):
    original, states = past_nights
    shutil.copytree(original, lake)
    return states


def rows(*arguments):
    return json.loads(command(*arguments, "--format", "json").stdout)


@decoding_here()
def test_status_and_its_checksums(lake, history):
    found = {row["item"]: row["value"] for row in rows("status")}
    expected = {
        "snapshot": snapshot_ids(Lake(lake))[-1],
        "videos": 3,
        "failures": 0,
        "kept_snapshots": 4,
        "age_hours": 0,
    }
    assert found.items() >= expected.items() and found["keyframes_bytes"] > 1000
    assert [row["is_current"] for row in rows("status", "--snapshots")] == [False, False, False, True]
    assert command("status", "--verify").returncode == 0

    ((keyframe,),) = query(lake, "SELECT max(keyframe_path) FROM segments")
    damaged = [keyframe, Lake(lake).manifest().tables["videos"]]
    for file in damaged:
        (lake / file).write_bytes(b"x")
    result = command("status", "--verify")
    assert result.returncode == 1 and result.stderr.splitlines()[1:] == damaged and "damaged" in result.stdout
    run_directly(lake, read_board=False)
    assert command("status", "--verify").returncode == 0


def test_rollback_steps_over_quiet_nights_and_can_be_undone(lake, history):
    first, second, third = history
    said = "SELECT text FROM segments WHERE video_id = 'chance'"
    assert rows("sql", said, "--snapshot", first) == [{"text": "Probability, take 0."}]
    for expected in (second, first):
        assert expected in command("rollback").stdout and content(lake) == history[expected]
    assert Lake(lake).manifest().model.name == "embedding"
    Path("pairs.csv").write_text("video_id,exercise_id\nchance,chance-1\n")
    ((stored,),) = query(
        lake, "SELECT score FROM segment_similarity WHERE (video_id, exercise_id) = ('chance', 'chance-1')"
    )
    assert rows("match", "--pairs", "pairs.csv")[0]["score"] == pytest.approx(stored, abs=2e-6)
    assert command("rollback").returncode == command("rollback", "nope").returncode == 2
    assert command("rollback", third).returncode == 0 and content(lake) == history[third]

    (lake / read_snapshot(Lake(lake), first).model.path).unlink()
    assert "was not restored" in command("rollback", first).stderr and content(lake) == history[third]
    (lake / "manifest.json").write_text("{")
    assert "venet repair" in command("status").stderr and command("rollback").returncode == 0
    assert Lake(lake).manifest().snapshot_id == snapshot_ids(Lake(lake))[-1]


def test_vacuum_frees_only_what_no_kept_snapshot_needs(lake, history):
    store, (_, second, _) = Lake(lake), history
    write_files(lake, {"tables/notes.txt": "not ours"})
    unfinished = store.add_keyframe(b"from a run that was killed")
    before = set(lake.glob("[!.]*/**/*"))
    assert "Would free" in command("vacuum", "--keep", "3", "--dry-run").stdout
    assert set(lake.glob("[!.]*/**/*")) == before
    assert len([*(lake / "cache/packs/encode").iterdir()]) == 2
    assert "with 1 snapshot(s)" in command("vacuum", "--keep", "3").stdout
    assert all(damaged_files(store, read_snapshot(store, each)) == [] for each in snapshot_ids(store))
    assert len([*(lake / "keyframes").iterdir()]) == 3 and store.is_intact(unfinished)
    assert [each.name for each in (lake / "cache/packs/encode").iterdir()] == [Path(store.manifest().model.path).stem]
    assert (lake / "tables/notes.txt").exists()
    run_directly(lake, read_board=False)
    assert last_run_work(lake) == {}

    command("rollback", second)
    command("vacuum", "--keep", "1")
    assert content(lake) == history[second] and len(snapshot_ids(store)) == 2


@pytest.mark.parametrize("line", ["status", "rollback", "vacuum", "refresh", "sql SHOW"])
def test_a_lake_of_a_newer_format_is_refused_and_left_alone(lake, line):
    write_files(lake, {"manifest.json": '{"format_version": 99}', "snapshots/1.json": "{}"})
    result = command(*line.split())
    assert result.returncode == 1 and "format 99" in result.stderr and "Upgrade venet" in result.stderr
    assert (lake / "manifest.json").read_text() == '{"format_version": 99}'


@pytest.mark.parametrize(("version", "model"), [(1, "venet-plus"), (2, "tfidf")])
def test_a_stored_lake_of_each_format_opens_whole_and_takes_a_refresh(lake, course, version, model):
    """Never make these files again. A new format gets a file beside them."""
    with zipfile.ZipFile(FIXTURES / f"lake-format-{version}.zip") as archive:
        archive.extractall(lake)
    stored = json.loads((lake / "expected.json").read_text())
    assert command("status", "--verify").returncode == 0

    def assert_is_whole():
        for name, expected in stored.items():
            assert rows("sql", f"SELECT {', '.join(expected[0])} FROM {name} ORDER BY ALL") == expected

    assert_is_whole()
    shutil.rmtree(course)
    summary = run_directly(
        lake, write_files(course, {"videos.csv": "video_id,title\nextra,Circles again\n"}), model=None
    )
    assert (summary.changes["videos"].total, summary.model) == (len(stored["videos"]) + 1, model)
    assert command("rollback").returncode == 0
    assert_is_whole()
