"""A night in a large course works only on the items that have changed."""

import pytest
from PIL import Image

from storage.lake import Lake
from storage.parts import files_behind
from tasks.ingest import stages
from tasks.matching import word_index
from tasks.matching.snapshot_matcher import SnapshotMatcher
from tasks.training import item_readings
from tests.support.courses import content, keep_lines, linked_course, run_directly, write_files
from tests.support.lakes import count_as_large, night, stored
from tests.support.media import board
from venet.models import content as model_content

pytestmark = pytest.mark.slow


@pytest.fixture
def course(tmp_path, monkeypatch):
    count_as_large(monkeypatch)
    return linked_course(tmp_path / "course", 8)


@pytest.fixture
def calls(monkeypatch):
    """Starts to note something of each call of a function."""

    def note(owner, name, describe):
        noted, function = [], getattr(owner, name)

        def noting(*arguments, **named):
            noted.append(describe(*arguments))
            return function(*arguments, **named)

        monkeypatch.setattr(owner, name, noting)
        return noted

    return note


def cut_videos(calls):
    return calls(stages, "cut_segments", lambda video, _: video.record.video_id)


def test_only_a_changed_video_is_read_and_the_lake_takes_its_sources_tables(lake, course, calls, tmp_path):
    night(lake, course)
    cut, detected = cut_videos(calls), calls(item_readings, "detect_language", lambda text, _: text)
    parsed = calls(model_content, "spoken", str)
    write_files(course, {"barax.txt": "Quite another lesson."})
    run_directly(lake, course)
    assert cut == ["barax"] and parsed == []
    assert len(detected) == 1 and detected[0].startswith("Quite another")
    manifest = Lake(lake).manifest()
    assert manifest.tables["captions"] == manifest.sources[str(course)]["captions"]
    run_directly(tmp_path / "fresh", course)
    assert content(lake) == content(tmp_path / "fresh")


def test_only_a_new_exercise_has_its_clips_found(lake, course, calls, monkeypatch):
    monkeypatch.setattr(word_index, "LEAST_ITEMS_TO_KEEP_COUNTS", 1)
    every_question = (course / "exercises.jsonl").read_text()
    keep_lines(course / "exercises.jsonl", slice(-1))
    night(lake, course, model="embedding", reranker="none")
    asked = calls(SnapshotMatcher, "clips", lambda _, shortlists: len(shortlists))
    write_files(course, {"exercises.jsonl": every_question})
    night(lake, model=None)
    assert asked == [1]
    assert set(stored(lake, "best_clips", "exercise_id")) == set(stored(lake, "exercises", "exercise_id"))


def test_an_edited_row_a_failure_and_a_setting_each_make_videos_due(lake, course, calls):
    write_files(course, {"barax.txt": bytes(range(32)) * 9})
    night(lake, course)
    cut, (*_, last) = cut_videos(calls), stored(lake, "videos", "video_id")
    write_files(course, {"videos.jsonl": (course / "videos.jsonl").read_text().replace(f"about {last}", "new")})
    assert night(lake).failure_count == 1
    assert sorted(cut) == ["barax", last] and "All new" in stored(lake, "videos", "title")
    assert not night(lake, retry_failed=True).has_changed
    cut.clear()
    night(lake, segment_words=10)
    assert len(cut) == 8


@pytest.mark.parametrize("damaged", ["keyframe", "table"])
def test_rows_are_made_again_when_one_of_their_files_is_damaged(lake, course, damaged):
    Image.fromarray(board(0)).save(course / "barax.png")
    night(lake, course)
    before = stored(lake, "segments")
    (keyframe,) = set(stored(lake, "segments", "keyframe_path")) - {None}
    table, *_ = files_behind(lake, Lake(lake).manifest().tables["segments"])
    (lake / (keyframe if damaged == "keyframe" else table)).write_bytes(b"damaged")
    night(lake)
    assert stored(lake, "segments") == before and Lake(lake).is_intact(keyframe)


def test_the_large_tables_of_two_sources_are_joined_without_a_taken_video(lake, course, tmp_path):
    other = write_files(tmp_path / "other", {"videos.csv": "video_id\nown\n", "own.txt": "A lesson of its own."})
    rival = {"videos.csv": "video_id\nbarax\nlast\n", "barax.txt": "A rival.", "last.txt": "The last one."}
    night(lake, course, other, write_files(tmp_path / "rival", rival))
    manifest = Lake(lake).manifest()
    behind = files_behind(lake, manifest.tables["captions"])
    assert {manifest.sources[str(source)]["captions"] for source in (course, other)} < set(behind)
    said = stored(lake, "captions", "text")
    assert {"A lesson of its own.", "The last one."} < set(said) and "A rival." not in said
