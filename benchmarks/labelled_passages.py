"""A lake's passages for labelled questions, each marked as right or not. The clip model is fitted to these."""

import csv
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from more_itertools import map_reduce

from benchmarks.courses import NO_ANSWER
from tasks.queries.open_lake import OpenLake
from tasks.queries.typed_query import in_videos_words, parse_query
from venet.models.content import ExerciseContent
from venet.retrieval.features import Passage

TEACHES = 2
"""The grade of a video that teaches an exercise."""
FOREIGN_QUESTIONS = 30

Label = dict[str, str]


@dataclass(frozen=True)
class Question:
    """One question's passages. A passage is neither right nor wrong if its video has no grade."""

    passages: list[Passage]
    is_right: np.ndarray
    is_ungraded: np.ndarray
    has_answer: bool


class LabelledLake:
    """A lake and one file of labels. Each row has a `video_id`, and one of these:

    - an `exercise_id` with `start_seconds` and `end_seconds`: that span answers it
    - an `exercise_id` with a `grade`: the video teaches it (2), is related (1) or is no help (0)
    - a `skill_id`: the video answers a search for the skill's title
    """

    def __init__(self, subject: str, lake: Path, labels: Path) -> None:
        self.subject, self.name = subject, f"{lake.name}, {labels.stem}"
        self._opened = OpenLake(lake)
        self.matcher, self._catalog = self._opened.matcher, self._opened.catalog
        with labels.open(encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        if "exercise_id" in rows[0]:
            self._labels = map_reduce(rows, lambda row: row["exercise_id"])
            self.exercises = [self._catalog.exercises[self._catalog.exercise_positions[each]] for each in self._labels]
        else:
            self._labels = map_reduce(rows, lambda row: row["skill_id"])
            titles = dict(self._opened.sql("SELECT skill_id, title FROM skills").fetchall())
            self.exercises = [in_videos_words(parse_query(titles[each]), self.matcher)[0] for each in self._labels]

    def own_questions(self) -> list[Question]:
        return list(map(self._judged, self._passages(self.exercises), self._labels.values()))

    def foreign_questions(self, others: Sequence["LabelledLake"]) -> list[Question]:
        """Some questions of each course on another subject, which this lake cannot answer."""
        asked: list[ExerciseContent] = []
        for other in others:
            if other.subject != self.subject:
                asked += random.Random(0).sample(other.exercises, min(len(other.exercises), FOREIGN_QUESTIONS))
        return [self._judged(passages, []) for passages in self._passages(asked)]

    def _passages(self, exercises: Sequence[ExerciseContent]) -> list[list[Passage]]:
        shortlists = self.matcher.retrieve(exercises)
        found = self.matcher.reranked(shortlists, self.matcher.features(shortlists))
        video_ids = self._catalog.video_ids
        return [[each for each in own if not video_ids[each.video].startswith(NO_ANSWER)] for own in found]

    def _judged(self, passages: list[Passage], labels: list[Label]) -> Question:
        positions = self._catalog.video_positions
        by_video = map_reduce(labels, lambda label: positions.get(label["video_id"]))
        is_right = [any(self._answers(each, label) for label in by_video.get(each.video, [])) for each in passages]
        has_grades = any("grade" in label for label in labels)
        is_ungraded = [has_grades and each.video not in by_video for each in passages]
        has_answer = any(label["video_id"] in positions and _teaches(label) for label in labels)
        return Question(passages, np.array(is_right), np.array(is_ungraded), has_answer)

    def _answers(self, passage: Passage, label: Label) -> bool:
        if "start_seconds" not in label:
            return _teaches(label)
        middle = np.mean(self.matcher.transcripts[passage.video].seconds(passage.span))
        return bool(float(label["start_seconds"]) <= middle <= float(label["end_seconds"]))


def _teaches(label: Label) -> bool:
    return int(label.get("grade", TEACHES)) == TEACHES
