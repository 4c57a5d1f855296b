"""Reading the files of labels that models and clips are measured on."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from tasks.catalog.catalog import Catalog
from tasks.queries.typed_query import MAX_QUERY_CHARACTERS
from tasks.sources.folder.table_files import named_by_user, read_table_file
from venet.errors import CallError
from venet.evaluation.clips import VideoSpan
from venet.evaluation.protocols import GradedVideo
from venet.models.content import Links
from venet.text.rows import Row
from venet.text.values import parse_count, parse_id, parse_number, parse_seconds, parse_text

TOP_GRADE = 4
GRADE_COLUMNS = ("grade", "score", "similarity", "relevance", "rating")
TEXT_COLUMNS = ("question", "text", "query")
TIME_COLUMNS = (("start_seconds", "start", "start_time"), ("end_seconds", "end", "end_time"))

Fields = dict[str, Any]
Parsed = TypeVar("Parsed")


class Asked(NamedTuple):
    """One of the lake's exercises, or else a text to search for."""

    exercise_id: str = ""
    text: str = ""


class LabelFiles:
    """Reads labels for one catalog. A row that cannot be used is left out, and named in `problems`."""

    def __init__(self, catalog: Catalog) -> None:
        self.problems: list[str] = []
        self._catalog = catalog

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

    def spans(self, path: Path) -> dict[Asked, list[VideoSpan]]:
        """Each question with the spans that answer it."""
        answers = defaultdict(list)
        for asked, span in self._parsed(path, _read(path), self._answered):
            answers[asked].append(span)
        return answers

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
        column = "exercise_id" if _first_filled(fields, ["exercise_id"]) is not None else "skill_id"
        if any(_first_filled(fields, [name]) is None for name in ("video_id", column)):
            raise ValueError("it needs a video_id, and a skill_id or an exercise_id")
        video, other_id = self._video(fields), parse_id(fields[column])
        if column == "skill_id" and other_id in self._catalog.skills.members:
            return video, tuple(self._catalog.skills.members[other_id])
        if column == "exercise_id" and other_id in self._catalog.exercise_positions:
            return video, (self._catalog.exercise_positions[other_id],)
        raise ValueError(f"the lake has no {column} {other_id!r}. Check the id, or refresh its source")

    def _video(self, fields: Fields) -> int:
        if (video_id := parse_id(fields.get("video_id", ""))) not in self._catalog.video_positions:
            raise ValueError(f"the lake has no video {video_id!r}. Check the id, or refresh its source")
        return self._catalog.video_positions[video_id]

    def _answered(self, fields: Fields) -> tuple[Asked, VideoSpan]:
        return self._asked(fields), self._span(fields)

    def _asked(self, fields: Fields) -> Asked:
        if (given := _first_filled(fields, ["exercise_id"])) is not None:
            if (exercise_id := parse_id(given)) not in self._catalog.exercise_positions:
                raise ValueError(f"the lake has no exercise {exercise_id!r}. Check the id, or refresh its source")
            return Asked(exercise_id)
        text = parse_text(_first_filled(fields, TEXT_COLUMNS) or "").strip()
        if not 0 < len(text) <= MAX_QUERY_CHARACTERS:
            raise ValueError(f"it needs an exercise_id, or a question of at most {MAX_QUERY_CHARACTERS:,} characters")
        return Asked(text=text)

    def _span(self, fields: Fields) -> VideoSpan:
        video = self._video(fields)
        start, end = (parse_seconds(_first_filled(fields, names)) for names in TIME_COLUMNS)
        if start is None or end is None or start >= end:
            raise ValueError("it needs a start_seconds, and an end_seconds that is later")
        duration = self._catalog.videos[video].duration_seconds
        if duration and start >= duration:
            raise ValueError(f"it starts at {start:,g} s, and the video ends at {duration:,g} s. Give times in seconds")
        return VideoSpan(video, start, end)

    def _graded_part(self, column: str | None, fields: Fields) -> tuple[tuple[int, tuple[int, ...]], float, np.ndarray]:
        """The pair, the grade, and the share of each segment that the row covers."""
        pair = self._pair(fields)
        grade = parse_number(fields.get(column)) if column else TOP_GRADE
        if grade is None or not 0 <= grade <= TOP_GRADE:
            raise ValueError(f"its grade must be from 0 to {TOP_GRADE}")
        video, _ = pair
        starts, ends = np.array(
            [(each.start_seconds, each.end_seconds) for each in self._catalog.videos[video].segments]
        ).T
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


def _first_filled(fields: Fields, columns: Sequence[str]) -> Any:
    return next((fields[name] for name in columns if fields.get(name) is not None and str(fields[name]).strip()), None)
