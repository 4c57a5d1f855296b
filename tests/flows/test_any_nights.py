"""Any series of edits, moves, marks, rollbacks, vacuums and broken files ends in the lake that a fresh run gives.

`NIGHTS=30x40 pytest tests/flows/test_any_nights.py` tries 30 series of 40 steps.
"""

import os
import random
import shutil
from itertools import count
from typing import NamedTuple

import pytest

from storage.errors import LakeCallError
from storage.lake import Lake
from storage.marks import Mark, MarkLog
from storage.repair import roll_back
from storage.snapshots import damaged_files
from storage.tables import RUN_TABLES, TABLES
from tasks.publishing.afterwards import vacuum_lake
from tests.support.courses import write_files
from tests.support.lakes import count_as_large, night, stored

SERIES, STEPS = map(int, os.environ.get("NIGHTS", "1x16").split("x"))
WITHOUT_GUARD = {"max_lost_share": 1, "max_lost_clip_share": 1, "max_failure_rise": 1}
HOW_READ = {"segment_words": 10}
BROKEN = (b"", bytes(300), bytes(range(1, 32)) * 9)
GIVEN_BY = {"videos.jsonl": "videos", "exercises.jsonl": "exercises", "links.csv": "links"}


class Item(NamedTuple):
    """A video or a question. Its subject is a number that no other content has."""

    subject: int
    has_typo: bool = False

    @property
    def text(self):
        words = ["".join(random.Random(self.subject * 100 + n).choices("bdfgklmnprstaeiou", k=8)) for n in range(14)]
        return " ".join([str(self.subject), words[0] + "s" * self.has_typo, *words[1:], "sum", "area"]) + "."


class Story:
    """A course, its lake, and what has been judged. Each public method is one thing that may happen."""

    def __init__(self, folder, seed):
        self._folder = folder
        self._lake = folder / "lake"
        self._course = folder / "course"
        self._choice = random.Random(seed).choice
        self._numbers = count(100)
        self._items = {kind: {name: Item(next(self._numbers)) for name in "abc"} for kind in ("video", "exercise")}
        self._links = {("a", "a"), ("b", "b")}
        self._name = None
        self._verdicts = {}
        """By the subjects of the video and the question that the reviewer saw."""
        self._write()
        night(self._lake, self._course, **HOW_READ)

    def add_or_rewrite(self):
        self._choice([*self._items.values()])[self._choice("abcd")] = Item(next(self._numbers))

    def make_or_mend_typo(self):
        items, name = self._any_item()
        items[name] = items[name]._replace(has_typo=not items[name].has_typo)

    def remove(self):
        items, name = self._any_item()
        if len(items) > 1:
            del items[name]

    def link_or_unlink(self):
        self._links ^= {(self._choice("abcd"), self._choice("abcd"))}

    def rename_item(self):
        items, name = self._any_item()
        items[f"item{next(self._numbers)}"] = items.pop(name)

    def move_folder(self):
        self.refresh()  # a folder that has also lost most of its content is another source
        self._course = self._course.rename(self._folder / f"course{next(self._numbers)}")
        self.refresh(self._course)

    def name_course(self):
        self._name = f"run{next(self._numbers)}"
        self.refresh(self._course, course=self._name)

    def mark(self):
        videos, questions = self._subjects()
        video_id, exercise_id = self._choice([*videos]), self._choice([*questions])
        verdict = self._verdicts[videos[video_id], questions[exercise_id]] = self._choice(["right", "wrong"])
        seen = Lake(self._lake).manifest().snapshot_id
        MarkLog(Lake(self._lake)).add(
            Mark(video_id=video_id, exercise_id=exercise_id, verdict=verdict, snapshot_id=seen)
        )

    def roll_back(self):
        try:
            roll_back(Lake(self._lake), None)
        except LakeCallError as error:
            assert "no earlier snapshot" in str(error)

    def vacuum(self):
        vacuum_lake(Lake(self._lake), keep=self._choice([1, 2]))
        assert damaged_files(Lake(self._lake), Lake(self._lake).manifest()) == []

    def break_file(self):
        """For one night, in which the rows of that file stay as they were."""
        self.refresh()
        name = self._choice([*GIVEN_BY, f"{self._choice([*self._items['video']])}.txt"])
        before = stored(self._lake, GIVEN_BY.get(name, "captions"))
        (self._course / name).write_bytes(self._choice(BROKEN))
        assert night(self._lake).failure_count > 0
        assert stored(self._lake, GIVEN_BY.get(name, "captions")) == before

    def refresh(self, *sources, **settings):
        self._write()
        assert not night(self._lake, *sources, **settings, **WITHOUT_GUARD).held_sources
        videos, questions = self._subjects()
        reviews = stored(self._lake, "reviews", "video_id", "exercise_id", "verdict")
        assert {(videos[video], questions[question]): verdict for video, question, verdict in reviews} == {
            (video, question): verdict
            for (video, question), verdict in self._verdicts.items()
            if video in videos.values() and question in questions.values()
        }

    def _any_item(self):
        items = self._choice([*self._items.values()])
        return items, self._choice([*items])

    def _subjects(self):
        """Of the videos and of the questions in the current snapshot, by id."""
        openings = {
            video: text
            for video, at, text in stored(self._lake, "segments", "video_id", "segment_index", "text")
            if not at
        }
        questions = dict(stored(self._lake, "exercises", "exercise_id", "text"))
        return [{name: int(text.split()[0]) for name, text in texts.items()} for texts in (openings, questions)]

    def _write(self):
        videos, questions = self._items.values()
        shutil.rmtree(self._course, ignore_errors=True)
        files = {
            "videos.jsonl": [{"video_id": name, "title": "A lesson", "duration_seconds": 30} for name in videos],
            "exercises.jsonl": [{"exercise_id": name, "text": item.text} for name, item in questions.items()],
            "links.csv": "video_id,exercise_id\n" + "".join(f"{video},{each}\n" for video, each in sorted(self._links)),
        }
        write_files(self._course, files | {f"{name}.txt": item.text for name, item in videos.items()})

    def _compare_with_fresh_lake(self):
        self.refresh()
        fresh = self._folder / "fresh"
        if (self._lake / "reviews").is_dir():
            shutil.copytree(self._lake / "reviews", fresh / "reviews")
        night(fresh, self._course, course=self._name, **HOW_READ)
        for table in sorted(TABLES.keys() - {"metrics", *(table.name for table in RUN_TABLES)}):
            assert stored(self._lake, table) == stored(fresh, table), table


EVENTS = [name for name in vars(Story) if not name.startswith("_")]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(SERIES))
@pytest.mark.parametrize("is_large", [False, True])
def test_any_series_ends_as_a_fresh_lake_with_marks_only_on_what_they_judged(tmp_path, monkeypatch, seed, is_large):
    if is_large:
        count_as_large(monkeypatch)
    story = Story(tmp_path, seed)
    chance = random.Random(seed)
    events = ["mark", "mark", *EVENTS, *chance.choices([*EVENTS, "mark"], k=max(STEPS - len(EVENTS) - 2, 0))]
    for event in chance.sample(events, len(events)):
        print(event)  # pytest shows the series that failed
        getattr(story, event)()
    story._compare_with_fresh_lake()
