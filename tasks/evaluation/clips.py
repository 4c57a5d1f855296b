"""Measuring a lake's clips on a file of questions, each with the span that answers it."""

from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from storage.lake import Lake
from tasks.evaluation.label_files import Asked, LabelFiles
from tasks.evaluation.models import Result
from tasks.queries.open_lake import OpenLake
from venet.evaluation.clips import Bm25Baseline, VideoSpan, clip_figures, mean_by_answer
from venet.models.texts import as_asked
from venet.progress import Progress
from venet.retrieval.matcher import SHORTLIST_VIDEOS

OURS, BASELINE = "clips", "bm25"
_UNREVIEWED_CLIPS = """
    SELECT exercise_id, video_id, start_seconds, end_seconds, score >= (SELECT strong FROM score_levels)
    FROM best_clips WHERE exercise_id IN (SELECT unnest(?::TEXT[])) ORDER BY rank
"""


class ClipEvaluator:
    """Measures the clips of the current snapshot, and BM25 beside them. Nothing is trained."""

    def __init__(self, lake: Lake, file: Path, device: str) -> None:
        self._opened = OpenLake(lake.root, device)
        files = LabelFiles(self._opened.catalog)
        self._answers = files.spans(file)
        self.problems = files.problems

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
        """The published ones for an exercise, and those of a search for a text. Also whether each first is strong."""
        clips: dict[Asked, list[tuple[Any, ...]]] = defaultdict(list)
        ids = [asked.exercise_id for asked in self._answers if asked.exercise_id]
        for exercise_id, *clip in self._opened.sql(_UNREVIEWED_CLIPS, [ids]).fetchall():
            clips[Asked(exercise_id)].append(tuple(clip))

        typed = [asked for asked in self._answers if asked.text]
        for done_count, asked in enumerate(typed, 1):
            found = self._opened.search(asked.text, SHORTLIST_VIDEOS)
            clips[asked] = [(each.video_id, each.start_seconds, each.end_seconds, each.is_strong) for each in found]
            progress("searching", done_count, len(typed))

        positions = self._opened.catalog.video_positions
        in_order = [clips[asked] for asked in self._answers]
        spans = [[VideoSpan(positions[video_id], start, end) for video_id, start, end, _ in own] for own in in_order]
        return spans, [any(is_strong for *_, is_strong in own[:1]) for own in in_order]

    def _by_bm25(self) -> list[list[VideoSpan]]:
        catalog = self._opened.catalog
        baseline = Bm25Baseline(catalog.transcripts.all(), catalog.transcripts.main_language)
        found = []
        for exercise_id, text in self._answers:
            if exercise_id:
                text = " ".join(as_asked(catalog.exercises[catalog.exercise_positions[exercise_id]]))
            found.append(baseline.best(text))
        return found
