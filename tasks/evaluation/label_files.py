"""Reading the files of labels that a model is measured on."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from tasks.sources.folder.table_files import named_by_user, read_table_file
from tasks.training.contents import ItemContents
from venet.errors import CallError
from venet.evaluation.protocols import GradedVideo
from venet.evaluation.split import Links
from venet.text.rows import Row
from venet.text.values import parse_count, parse_id, parse_number, parse_seconds

TOP_GRADE = 4
GRADE_COLUMNS = ("grade", "score", "similarity", "relevance", "rating")

Fields = dict[str, Any]
Parsed = TypeVar("Parsed")


class LabelFiles:
    """A row that cannot be used is left out, and named in `problems`."""

    def __init__(self, contents: ItemContents) -> None:
        self.problems: list[str] = []
        self._videos = {video_id: position for position, video_id in enumerate(contents.videos)}
        self._times = [np.array(contents.segment_times[video_id]) for video_id in contents.videos]
        self._members: dict[tuple[str, str], list[int]] = defaultdict(list)
        for position, (exercise_id, skill_id) in enumerate(contents.skill_of.items()):
            self._members["exercise_id", exercise_id].append(position)
            self._members["skill_id", skill_id].append(position)

    def links(self, path: Path) -> Links:
        found: dict[int, set[int]] = defaultdict(set)
        for video, exercises in self._parsed(path, _read(path), self._pair):
            found[video].update(exercises)
        return {video: sorted(exercises) for video, exercises in sorted(found.items())}

    def grades(self, path: Path) -> list[GradedVideo]:
        """A segment's grade is the mean over its length. What no row covers has 0."""
        rows, given = defaultdict(list), _read(path)
        column = next((name for name in GRADE_COLUMNS if any(name in row.fields for row in given)), None)
        for pair, part, shares in self._parsed(path, given, partial(self._graded_part, column)):
            rows[pair].append((part, shares))
        graded = []
        for (video, exercises), parts in rows.items():
            grades, shares = map(np.array, zip(*parts, strict=True))
            means = grades @ shares / np.maximum(1, shares.sum(axis=0))  # several experts may grade one segment
            graded.append(GradedVideo(video, list(exercises), means.tolist()))
        return graded

    def _parsed(self, path: Path, rows: list[Row], parse: Callable[[Fields], Parsed]) -> Iterator[Parsed]:
        used, known_problems = 0, len(self.problems)
        for row in rows:
            try:
                if row.problem:
                    raise ValueError(row.problem)
                yield parse(row.fields)
                used += 1
            except ValueError as error:
                self.problems.append(f"{path.name} {row.place}: {error}.")
        if not used:
            raise CallError(" ".join([f"{path} has no row that can be used.", *self.problems[known_problems:][:1]]))

    def _pair(self, fields: Fields) -> tuple[int, tuple[int, ...]]:
        column = "exercise_id" if _is_filled(fields, "exercise_id") else "skill_id"
        if not (_is_filled(fields, "video_id") and _is_filled(fields, column)):
            raise ValueError("it needs a video_id, and a skill_id or an exercise_id")
        video_id, other_id = parse_id(fields["video_id"]), parse_id(fields[column])
        if video_id not in self._videos:
            raise ValueError(f"the lake has no video {video_id!r}. Check the id, or refresh its source")
        if (column, other_id) not in self._members:
            raise ValueError(f"the lake has no {column} {other_id!r}. Check the id, or refresh its source")
        return self._videos[video_id], tuple(self._members[column, other_id])

    def _graded_part(self, column: str | None, fields: Fields) -> tuple[tuple[int, tuple[int, ...]], float, np.ndarray]:
        """The pair, the grade, and the share of each segment that the row covers."""
        pair = self._pair(fields)
        grade = parse_number(fields.get(column)) if column else TOP_GRADE
        if grade is None or not 0 <= grade <= TOP_GRADE:
            raise ValueError(f"its grade must be from 0 to {TOP_GRADE}")
        video, _ = pair
        starts, ends = self._times[video].T
        start, end = parse_seconds(fields.get("start_seconds")), parse_seconds(fields.get("end_seconds"))
        if start is not None and end is not None:
            shares = (np.minimum(end, ends) - np.maximum(start, starts)).clip(0) / np.maximum(ends - starts, 1e-9)
        else:
            shares = np.arange(len(starts)) == parse_count(fields.get("segment_index"))
        if not shares.any():
            raise ValueError("it needs a start_seconds and an end_seconds within the video, or a segment_index of it")
        return pair, grade, shares.astype(float)


def _read(path: Path) -> list[Row]:
    with named_by_user(path):
        return list(read_table_file(path, ["video_id"]))


def _is_filled(fields: Fields, column: str) -> bool:
    return fields.get(column) is not None and bool(str(fields[column]).strip())
