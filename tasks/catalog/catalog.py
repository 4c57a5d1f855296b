"""A snapshot's videos and exercises in memory, in the form that models and the matcher take."""

import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from storage.lake import Lake
from storage.manifest import NO_COURSE, TableFiles
from storage.parquet import read_rows, read_table, write_rows
from storage.tables import READINGS
from tasks.catalog.segments import segments_by_video
from venet.models.content import ExerciseContent, Restatement, VideoContent
from venet.retrieval.transcript import Transcripts
from venet.text.languages import ENGLISH

TEXT_TABLES = ("videos", "segments", "sentences", "exercises")
ROWS_PER_BATCH = 5000

Row = dict[str, Any]


class Catalog:
    """The videos and exercises of a snapshot, with their timed sentences, their languages and their content keys.

    Both are in the order of their ids, which is how ties are broken, and are named by their positions in that order.
    Each part is read when it is first needed.
    """

    _latest: ClassVar["Catalog | None"] = None

    def __init__(self, lake: Lake, tables: TableFiles) -> None:
        self.lake = lake
        self.tables = dict(tables)

    @classmethod
    def for_run(cls, lake: Lake, tables: TableFiles) -> "Catalog":
        """The stages of a run share one catalog, so that it is loaded and hashed once. Its files never change."""
        latest = cls._latest
        if not (latest and latest.lake.root == lake.root and content_files(latest.tables) == content_files(tables)):
            cls._latest = latest = cls(lake, tables)
        return latest

    @classmethod
    def release(cls) -> None:
        """Frees the run's catalog, once its last stage has no more use for it."""
        cls._latest = None

    def with_readings(self, transcripts: Transcripts, exercises: list[ExerciseContent]) -> "Catalog":
        """The run's catalog from now on: the same items, with their languages and restatements, which are stored."""
        videos = list(transcripts.videos)
        rows = [*map(_video_reading, self.video_ids, videos), *map(_exercise_reading, self.exercise_ids, exercises)]
        read = self.for_run(self.lake, {**self.tables, READINGS.name: write_rows(self.lake, READINGS, rows)})
        read.videos = videos
        read.transcripts = transcripts
        read.exercises = exercises
        return read

    @cached_property
    def video_ids(self) -> list[str]:
        return self._sorted("videos", ["video_id"])["video_id"].to_pylist()

    @cached_property
    def exercise_ids(self) -> list[str]:
        return self._sorted("exercises", ["exercise_id"])["exercise_id"].to_pylist()

    @cached_property
    def video_positions(self) -> dict[str, int]:
        return {video_id: position for position, video_id in enumerate(self.video_ids)}

    @cached_property
    def exercise_positions(self) -> dict[str, int]:
        return {exercise_id: position for position, exercise_id in enumerate(self.exercise_ids)}

    @cached_property
    def skills(self) -> "Skills":
        return Skills(self._sorted("exercises", ["exercise_id", "skill_id"])["skill_id"].to_pylist())

    def videos_of(self, course: str) -> np.ndarray:
        """A course's own videos, without those that it shares. A table of an earlier release has no such column."""
        rows = self._sorted("videos", ["video_id", "course"]).to_pylist()
        return np.flatnonzero([(row.get("course") or NO_COURSE) == course for row in rows])

    @cached_property
    def videos(self) -> list[VideoContent]:
        segments = segments_by_video(self.lake, self.tables)
        videos = []
        for row in self._sorted("videos", ["video_id", "title", "description"]).to_pylist():
            reading = self._reading("video", row["video_id"])
            video = VideoContent(segments[row["video_id"]], row["title"], row["description"], reading["language"])
            videos.append(with_key(video, key) if (key := reading.get("content_key")) else video)
        return videos

    @cached_property
    def exercises(self) -> list[ExerciseContent]:
        table = read_table(self.lake, self.tables["exercises"], ["exercise_id", "title", "text", "tokens", "hints"])
        exercises = []
        for row in _rows(table, "exercise_id"):
            tokens = [*map(sys.intern, row["tokens"])]  # a large course repeats each one many thousand times
            reading = self._reading("exercise", row["exercise_id"])
            exercises.append(
                ExerciseContent(
                    row["text"], tokens, row["title"], row["hints"], reading["language"], _restated(reading)
                )
            )
        return exercises

    @cached_property
    def transcripts(self) -> Transcripts:
        return Transcripts(self.videos)

    def _sorted(self, table: str, columns: Sequence[str]) -> pa.Table:
        """In the order of the first column."""
        return read_table(self.lake, self.tables[table], columns).sort_by(columns[0])

    def _reading(self, kind: str, item_id: str) -> Row:
        """An item that has not been read counts as English."""
        return self._readings.get((kind, item_id), {"language": ENGLISH})

    @cached_property
    def _readings(self) -> dict[tuple[str, str], Row]:
        rows = read_rows(self.lake, self.tables[READINGS.name]) if READINGS.name in self.tables else []
        return {(row["kind"], row["item_id"]): row for row in rows}


class Skills:
    """The skills of a catalog's exercises, in the order of their ids."""

    def __init__(self, id_by_exercise: Sequence[str]) -> None:
        ids, self.of_exercise = np.unique(np.array(id_by_exercise, object), return_inverse=True)
        """The position of each exercise's skill."""
        self.ids: list[str] = ids.tolist()
        self.positions = {skill_id: position for position, skill_id in enumerate(self.ids)}
        self.members: dict[str, list[int]] = defaultdict(list)
        """The positions of each skill's exercises."""
        for exercise, skill_id in enumerate(id_by_exercise):
            self.members[skill_id].append(exercise)

    def id_of(self, exercise: int) -> str:
        return self.ids[self.of_exercise[exercise]]


def with_key(video: VideoContent, key: str) -> VideoContent:
    """Tells a video its content key. Working that out would read all its sentences."""
    vars(video)["key"] = key
    return video


def content_files(tables: TableFiles) -> list[str]:
    """All that a catalog depends on."""
    return [tables[name] for name in (*TEXT_TABLES, READINGS.name) if name in tables]


def short_keys(keys: Iterable[str]) -> np.ndarray:
    """The first 64 bits of each, which are enough to tell a course's items apart."""
    return np.array([int(key[:16], 16) for key in keys], np.uint64)


def _rows(table: pa.Table, order: str) -> Iterator[Row]:
    for batch in table.sort_by(order).to_batches(ROWS_PER_BATCH):
        yield from batch.to_pylist()


def _video_reading(video_id: str, video: VideoContent) -> Row:
    return {"kind": "video", "item_id": video_id, "language": video.language, "content_key": video.key}


def _exercise_reading(exercise_id: str, exercise: ExerciseContent) -> Row:
    restated = exercise.restated
    columns = {**vars(restated), "restated_language": restated.language, "is_for_encoder": True} if restated else {}
    return {**columns, "kind": "exercise", "item_id": exercise_id, "language": exercise.language}


def _restated(reading: Row) -> Restatement | None:
    if not reading.get("is_for_encoder"):
        return None
    return Restatement(reading["title"], reading["text"], reading["hints"], reading["restated_language"])
