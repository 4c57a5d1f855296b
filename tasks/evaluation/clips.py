"""Measuring a lake's clips on a file of questions, each with the span that answers it."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from storage.lake import Lake
from storage.query import run_query
from tasks.evaluation.models import Result
from tasks.queries.search import Search
from tasks.queries.typed_query import MAX_QUERY_CHARACTERS
from tasks.sources.folder.table_files import named_by_user, read_table_file
from tasks.training.contents import load_contents
from tasks.training.word_files import Scripts
from venet.errors import CallError
from venet.evaluation.clips import TimeWindows, VideoSpan, clip_figures, mean_by_answer
from venet.models.texts import as_asked
from venet.progress import Progress
from venet.text.values import parse_id, parse_seconds, parse_text

OURS, BASELINE = "clips", "bm25"
TEXT_COLUMNS = ("question", "text", "query")
TIME_COLUMNS = (("start_seconds", "start", "start_time"), ("end_seconds", "end", "end_time"))
STORED_CLIPS = """
    SELECT exercise_id, video_id, start_seconds, end_seconds, score >= (SELECT strong FROM score_levels)
    FROM best_clips WHERE exercise_id IN (SELECT unnest(?::TEXT[])) ORDER BY rank
"""


class _Asked(NamedTuple):
    """One of the lake's exercises, or else a text to search for."""

    exercise_id: str = ""
    text: str = ""


class ClipEvaluator:
    """A row that cannot be used is left out, and named in `problems`. Nothing is trained."""

    def __init__(self, lake: Lake, file: Path, device: str) -> None:
        self._lake, self._manifest, self._device = lake, lake.manifest(), device
        self._contents = load_contents(lake, self._manifest.tables)
        self._places = {video_id: place for place, video_id in enumerate(self._contents.videos)}
        self.problems: list[str] = []
        self._answers: dict[_Asked, list[VideoSpan]] = defaultdict(list)
        with named_by_user(file):
            for row in read_table_file(file, ["video_id"]):
                try:
                    if row.problem:
                        raise ValueError(row.problem)
                    asked, span = self._asked(row.fields), self._span(row.fields)
                    self._answers[asked].append(span)
                except ValueError as error:
                    self.problems.append(f"{file.name} {row.place}: {error}.")
        if not self._answers:
            raise CallError(" ".join([f"{file} has no row that can be used.", *self.problems[:1]]))

    def describe(self) -> str:
        spans = {span for each in self._answers.values() for span in each}
        return f"{len(self._answers):,} question(s) are answered by {len(spans):,} span(s)."

    def measure(self, name: str, progress: Progress) -> Result:
        answers = list(self._answers.values())
        if name == BASELINE:
            return Result(name, list(clip_figures(answers, self._by_bm25())), [])
        found, is_strong = self._our_clips(progress)
        strong_share = mean_by_answer("first_clip_strong", np.array(is_strong, float), answers)
        return Result(name, [*clip_figures(answers, found), strong_share], [])

    def _our_clips(self, progress: Progress) -> tuple[list[list[VideoSpan]], list[bool]]:
        """The published ones for an exercise, and those of a search for a text."""
        clips: dict[_Asked, list[tuple[Any, ...]]] = defaultdict(list)
        ids = [asked.exercise_id for asked in self._answers if asked.exercise_id]
        with run_query(self._lake, STORED_CLIPS, [ids], self._manifest.snapshot_id) as (_, rows):
            for exercise_id, *clip in rows:
                clips[_Asked(exercise_id)].append(tuple(clip))
        if typed := [asked for asked in self._answers if asked.text]:
            search = Search(self._lake.root, self._device)
            for done, asked in enumerate(typed, 1):
                found = search.clips(asked.text, top=25)
                clips[asked] = [(each.video_id, each.start_seconds, each.end_seconds, each.is_strong) for each in found]
                progress("searching", done, len(typed))
        in_order = [clips[asked] for asked in self._answers]
        spans = [[VideoSpan(self._places[video_id], start, end) for video_id, start, end, _ in own] for own in in_order]
        return spans, [any(is_strong for *_, is_strong in own[:1]) for own in in_order]

    def _by_bm25(self) -> list[list[VideoSpan]]:
        scripts = Scripts(self._contents)
        windows, found = TimeWindows(scripts), []
        main_language = self._manifest.reading.video_languages[0] if self._manifest.reading else scripts[0].language
        for asked in self._answers:
            exercise = self._contents.exercises.get(asked.exercise_id)
            text, language = (
                (" ".join(as_asked(exercise)), exercise.language) if exercise else (asked.text, main_language)
            )
            found.append(windows.best(windows.bm25(text, language)))
        return found

    def _asked(self, fields: dict[str, Any]) -> _Asked:
        if (given := _first_filled(fields, ("exercise_id",))) is not None:
            if (exercise_id := parse_id(given)) not in self._contents.exercises:
                raise ValueError(f"the lake has no exercise {exercise_id!r}. Check the id, or refresh its source")
            return _Asked(exercise_id)
        text = parse_text(_first_filled(fields, TEXT_COLUMNS) or "").strip()
        if not 0 < len(text) <= MAX_QUERY_CHARACTERS:
            raise ValueError(f"it needs an exercise_id, or a question of at most {MAX_QUERY_CHARACTERS:,} characters")
        return _Asked(text=text)

    def _span(self, fields: dict[str, Any]) -> VideoSpan:
        if (video_id := parse_id(fields.get("video_id", ""))) not in self._places:
            raise ValueError(f"the lake has no video {video_id!r}. Check the id, or refresh its source")
        start, end = (parse_seconds(_first_filled(fields, names)) for names in TIME_COLUMNS)
        if start is None or end is None or start >= end:
            raise ValueError("it needs a start_seconds, and an end_seconds that is later")
        _, duration = self._contents.segment_times[video_id][-1]
        if duration and start >= duration:
            raise ValueError(f"it starts at {start:,g} s, and the video ends at {duration:,g} s. Give times in seconds")
        return VideoSpan(self._places[video_id], start, end)


def _first_filled(fields: dict[str, Any], columns: tuple[str, ...]) -> Any:
    return next((fields[name] for name in columns if fields.get(name) is not None and str(fields[name]).strip()), None)
