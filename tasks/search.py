"""Finding the moments and the exercises that fit a new question."""

import re
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from storage.lake import Lake
from storage.parquet import read_table
from storage.query import run_query
from tasks.contents import load_contents
from tasks.encode import Encoder
from tasks.work import Work
from venet.errors import CallError
from venet.exercises.parsing import parse_text_exercise
from venet.exercises.spoken import spoken
from venet.models import model_class
from venet.models.content import ExerciseContent, SegmentContent, VideoContent
from venet.progress import ignore_progress
from venet.ranking import rounded
from venet.vectors import stacked

MAX_QUERY_CHARACTERS = 10_000
MOMENTS = """
    SELECT video_id, video_title, start_seconds, end_seconds, url, segment_index, said FROM moments
    ORDER BY video_id, segment_index
"""


class Moment(NamedTuple):
    video_id: str
    title: str
    start_seconds: float
    end_seconds: float
    score: float
    url: str | None
    segment_index: int
    said: str


class FoundExercise(NamedTuple):
    exercise_id: str
    skill_id: str
    title: str
    text: str
    score: float
    url: str | None


class Search:
    """Holds the snapshot that was current when it was made. Its first query loads the stored vectors."""

    def __init__(self, lake: str | Path = "lake", device: str = "auto") -> None:
        self._lake = Lake(lake)
        self._manifest = self._lake.manifest()
        if (stored := self._manifest.model) is None:
            raise CallError(
                f"The lake {self._lake.root} has no model to search with, since it lacks videos or exercises. "
                "Refresh a source that has both."
            )
        self._stored = Encoder(Work(self._lake, {}), stored, device, ignore_progress)
        # This one has no cache, so a query leaves nothing in the lake.
        self._model = model_class(stored.name).load(self._lake.root / stored.path, device)

    def moments(self, text: str, top: int = 10) -> list[Moment]:
        """The best moment of each of the best videos. Its score is the mean of its own and the whole video's."""
        question = _question(text)
        rows, starts, sizes, moments = self._videos
        scores = self._model.score_rows(rows, self._model.encode_exercises([question]))[:, 0]
        segments = scores[np.repeat(starts[1:] - np.cumsum(sizes), sizes) + np.arange(sizes.sum())]
        firsts = np.cumsum(sizes) - sizes
        best = np.maximum.reduceat(segments, firsts)
        totals = rounded((best + scores[starts[:-1]]) / 2 if rows.shape[0] > len(segments) else best)
        found = []
        for video in _first(totals, top):
            row = moments[firsts[video] + segments[firsts[video] :][: sizes[video]].argmax()]
            found.append(Moment._make([*row[:4], float(totals[video]), *row[4:]]))
        return found

    def exercises(self, text: str, top: int = 10) -> list[FoundExercise]:
        """The text is scored as a video with that title, in which just that is said."""
        said = _question(text).title
        encoded, details = self._exercises
        video = self._model.encode_videos([VideoContent([SegmentContent(said)], said)])
        scores = rounded(self._model.score_videos(video, encoded)[0])
        best = _first(scores, top)
        rows = details.take(best).to_pylist()
        return [FoundExercise(**row, score=score) for row, score in zip(rows, scores[best].tolist(), strict=True)]

    @cached_property
    def _videos(self) -> tuple[Any, np.ndarray, np.ndarray, list[tuple[Any, ...]]]:
        """All rows, where each video's begin, how many of them are segments, and those segments."""
        videos = list(load_contents(self._lake, self._manifest.tables, exercise_ids=()).videos.values())
        encoded = self._stored.videos(videos)
        with run_query(self._lake, MOMENTS, snapshot_id=self._manifest.snapshot_id) as (_, moments):
            starts = np.cumsum([0, *(each.shape[0] for each in encoded)])
            return stacked(encoded), starts, np.array([len(each.segments) for each in videos]), list(moments)

    @cached_property
    def _exercises(self) -> tuple[Any, Any]:
        tables = self._manifest.tables
        encoded = self._stored.exercises(list(load_contents(self._lake, tables, video_ids=()).exercises.values()))
        columns = [name for name in FoundExercise._fields if name != "score"]
        return encoded, read_table(self._lake, tables["exercises"], columns).sort_by("exercise_id")


def _question(text: str) -> ExerciseContent:
    if not text.strip() or len(text) > MAX_QUERY_CHARACTERS:
        raise CallError(f"A search has 1 to {MAX_QUERY_CHARACTERS:,} characters, and this one {len(text.strip()):,}.")
    is_bare_tex = "\\" in text and not any(opener in text for opener in ("$", "\\(", "\\["))
    parsed = parse_text_exercise(_with_dollars(text) if is_bare_tex else text)
    return ExerciseContent(parsed.text, parsed.tokens, spoken(parsed.text))


def _with_dollars(text: str) -> str:
    """People leave them out, and a shell eats them."""
    return re.sub(
        r"(?:[^\s{}]|\{(?:[^{}]|\{[^{}]*\})*\})+", lambda word: f"${word[0]}$" if "\\" in word[0] else word[0], text
    )


def _first(scores: np.ndarray, top: int) -> np.ndarray:
    order = np.argsort(-scores, kind="stable")[: max(top, 0)]
    return order[scores[order] > 0]
