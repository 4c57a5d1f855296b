"""Measuring clips against the spans that answer real questions, and the plain BM25 baseline for that."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from venet.evaluation.figures import Figure, bootstrap
from venet.evaluation.metrics import DISCOUNTS, TOP
from venet.retrieval.script import Script
from venet.retrieval.word_index import Weights, checksums
from venet.text.analyser import analyser_for

WINDOW_SECONDS, STEP_SECONDS = 30, 10
RANKED_VIDEOS = 25
METRICS = ("question_to_video_ndcg10", "first_clip_right", "clip_right_given_video", "clip_iou_given_video")


class VideoSpan(NamedTuple):
    """A part of a video, which is named by its position."""

    video: int
    start_seconds: float
    end_seconds: float

    def holds_centre_of(self, other: "VideoSpan") -> bool:
        centre = (other.start_seconds + other.end_seconds) / 2
        return self.video == other.video and self.start_seconds <= centre <= self.end_seconds

    def overlap(self, other: "VideoSpan") -> float:
        """Intersection over union."""
        common = min(self.end_seconds, other.end_seconds) - max(self.start_seconds, other.start_seconds)
        whole = max(self.end_seconds, other.end_seconds) - min(self.start_seconds, other.start_seconds)
        return common / whole if self.video == other.video and common > 0 else 0.0


def clip_figures(answers: Sequence[Sequence[VideoSpan]], found: Sequence[Sequence[VideoSpan]]) -> Iterator[Figure]:
    """For each question, the spans that answer it and the clips that were found, best first."""
    qualities = np.array([_qualities(wanted, clips) for wanted, clips in zip(answers, found, strict=True)])
    for metric, values in zip(METRICS, qualities.T, strict=True):
        yield mean_by_answer(metric, values, answers)


def mean_by_answer(metric: str, values: np.ndarray, answers: Sequence[Sequence[VideoSpan]]) -> Figure:
    """Questions with the same answer are not independent, so the interval draws them together."""
    groups: dict[frozenset[VideoSpan], int] = {}
    group_of = [groups.setdefault(frozenset(each), len(groups)) for each in answers]
    sums, counts = np.bincount(group_of, values), np.bincount(group_of)
    figure = bootstrap(metric, len(groups), lambda chosen: sums[chosen].sum() / counts[chosen].sum())
    return figure._replace(query_count=len(values))


def _qualities(answers: Sequence[VideoSpan], clips: Sequence[VideoSpan]) -> tuple[float, bool, bool, float]:
    videos = {answer.video for answer in answers}
    gain = sum(discount for discount, clip in zip(DISCOUNTS, clips[:TOP], strict=False) if clip.video in videos)
    given = next((clip for clip in clips if clip.video in videos), None)
    if given is None:
        return 0.0, False, False, 0.0
    is_right = any(answer.holds_centre_of(given) for answer in answers)
    overlap = max(answer.overlap(given) for answer in answers)
    return gain / DISCOUNTS[: len(videos)].sum(), is_right and given == clips[0], is_right, overlap


class TimeWindows:
    """The baseline's passages: 30 seconds each, one every 10. A line is in those that hold its middle."""

    def __init__(self, scripts: Sequence[Script]) -> None:
        self.spans: list[VideoSpan] = []
        self.texts: list[str] = []
        stems, firsts = [], []
        for video, script in enumerate(scripts):
            firsts.append(len(self.spans))
            duration = max(line.end_seconds for line in script.lines)
            for start, lines in _lines_by_window(script).items():
                self.spans.append(VideoSpan(video, start, min(start + WINDOW_SECONDS, duration)))
                self.texts.append(" ".join(script.lines[line].text for line in lines))
                stems.append(checksums(stem for line in lines for stem in script.stems[line]))
        self.firsts = np.array(firsts)
        self._terms = np.unique(np.concatenate(stems))
        self._weights = Weights.of(stems, self._terms).matrix

    def bm25(self, text: str, language: str) -> np.ndarray:
        """A score for each window."""
        rows = np.flatnonzero(np.isin(self._terms, checksums(analyser_for(language).stems(text))))
        return np.asarray(self._weights[rows].sum(axis=0))[0]

    def best(self, scores: np.ndarray) -> list[VideoSpan]:
        """The best window of each of the best videos."""
        ends = [*self.firsts[1:], len(scores)]
        videos = np.argsort(-np.maximum.reduceat(scores, self.firsts), kind="stable")[:RANKED_VIDEOS]
        return [self.spans[self.firsts[video] + scores[self.firsts[video] : ends[video]].argmax()] for video in videos]


def _lines_by_window(script: Script) -> dict[int, list[int]]:
    windows = defaultdict(list)
    for place, line in enumerate(script.lines):
        last_start = int((line.start_seconds + line.end_seconds) / 2 // STEP_SECONDS) * STEP_SECONDS
        for start in range(max(0, last_start - WINDOW_SECONDS + STEP_SECONDS), last_start + 1, STEP_SECONDS):
            windows[start].append(place)
    return windows
