"""What changed since a date, and which videos are copies."""

import random
from datetime import UTC, datetime

import pytest

import venet
from tests.support.courses import LESSONS, query, run_directly, write_files

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_reranker")]


def test_changes_add_up_over_nights(lake, course):
    def night(**files):
        started = datetime.now(UTC)
        run_directly(lake, write_files(course, files))
        return f"'{started}'"

    def since(moment, kind):
        return query(lake, f"SELECT item_id, change FROM changes_since({moment}) WHERE kind = '{kind}'")

    header = "video_id,captions\n"
    first = night()
    better = {"videos.csv": header + "round,round.txt\n", "round.txt": "What is the area of a circle with radius 3?"}
    second = night(**better)
    quiet = night()
    assert since(second, "video") == [("round", "added")] and since(quiet, "video") == []
    moved = "SELECT exercise_id, earlier_video_id, video_id, start_seconds FROM first_clips_since({})"
    assert query(lake, moved.format(second)) == [("circles-1", "circles", "round", 0)]

    fourth = night(**{"videos.csv": header})
    assert since(fourth, "video") == [("round", "removed")]
    assert query(lake, moved.format(fourth)) == [("circles-1", "round", "circles", 0)]
    assert since(second, "video") == query(lake, moved.format(second)) == []
    assert since(first, "video") == since("'2020-01-01'", "video") == [(name, "added") for name in sorted(LESSONS)]
    assert query(lake, "SELECT change FROM history WHERE item_id = 'round' AND kind = 'video'") == [
        ("added",),
        ("removed",),
    ]
    assert query(lake, "SELECT list(video_count ORDER BY run_id) FROM nights") == [([3, 4, 4, 3],)]

    run_directly(lake, write_files(course, better), history_days=0)
    assert query(lake, "SELECT count(DISTINCT run_id) FROM history") == [(1,)]


def test_copies_are_found_and_rank_last(lake, tmp_path):
    chooser = random.Random(0)
    words = [f"{first}{second}" for first in ("ka", "lo", "mi", "su", "te", "vo") for second in "bdfgklmnprstvz"]
    lesson, other, third = ([*chooser.choices(words, k=300), "circle", "area", "radius."] for _ in range(3))
    misheard = [word if position % 15 else "um" for position, word in enumerate(lesson)]
    said = {
        "z-first": lesson,
        "again": lesson,
        "shouted": [word.upper() for word in lesson],
        "misheard": misheard,
        "trimmed": lesson[40:],
        "other": [*other[:-1], "and", "more."],
        "same-opening": lesson[:60] + third[60:-2],
        "short": ["Welcome."],
        "short-too": ["Welcome."],
    }
    videos = [{"video_id": name, "published": "2020-01-01" if name == "z-first" else None} for name in said]
    files = {"videos.jsonl": videos, "exercises.jsonl": [{"exercise_id": "e", "text": "circle area radius"}]}
    run_directly(lake, write_files(tmp_path / "c", files | {f"{n}.txt": " ".join(text) for n, text in said.items()}))

    copies = query(lake, "SELECT video_id, original_video_id FROM duplicate_videos")
    assert copies == [(name, "z-first") for name in ("again", "misheard", "shouted", "trimmed")]
    clips = query(lake, "SELECT video_id, is_copy FROM clips ORDER BY rank")
    assert [is_copy for _, is_copy in clips] == [False] * 5 + [True] * 4
    found = [clip.video_id for clip in venet.open(lake).search("circle area radius", top=3)]
    assert found == [video_id for video_id, _ in clips[:3]] and {"other", "same-opening"} < set(found)
