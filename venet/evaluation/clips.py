"""Measuring clips against the spans that answer real questions, and the plain BM25 baseline for that."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import bm25s
import numpy as np
import Stemmer

from venet.metrics import DISCOUNTS, TOP, Figure, bootstrap
from venet.retrieval.top_k import top_k
from venet.retrieval.transcript import Transcript
from venet.text.languages import NAMES

WINDOW_SECONDS = 30
STEP_SECONDS = 10
RANKED_VIDEOS = 25
_TOKEN = r"[\u3040-\u30ff\u3400-\u9fff]|[^\W\u3040-\u30ff\u3400-\u9fff]{2,}"
"""That of bm25s, except that each character of Chinese or Japanese is a token."""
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


def strong_figures(
    answers: Sequence[Sequence[VideoSpan]], found: Sequence[Sequence[VideoSpan]], is_strong: Sequence[bool]
) -> Iterator[Figure]:
    """What a learner would get, who is shown a question's first clip only if it is strong."""
    is_right = np.array([_qualities(wanted, clips)[1] for wanted, clips in zip(answers, found, strict=True)], float)
    yield mean_by_answer("first_clip_strong", np.array(is_strong, float), answers)
    yield mean_by_answer("first_clip_strong_and_right", is_right * is_strong, answers)
    if any(is_strong):
        yield mean_by_answer("strong_precision", is_right[list(is_strong)], list(compress(answers, is_strong)))


def mean_by_answer(metric: str, values: np.ndarray, answers: Sequence[Sequence[VideoSpan]]) -> Figure:
    """The mean over questions. Those with one answer are not independent, so the interval draws them together."""
    groups: dict[frozenset[VideoSpan], int] = {}
    group_of = [groups.setdefault(frozenset(each), len(groups)) for each in answers]
    sums = np.bincount(group_of, values)
    counts = np.bincount(group_of)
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


class Bm25Baseline:
    """Plain BM25 on windows of 30 seconds, one every 10. It is all from bm25s, so it shares no fault with our own."""

    def __init__(self, transcripts: Sequence[Transcript], language: str) -> None:
        self.spans: list[VideoSpan] = []
        self.texts: list[str] = []
        firsts = []
        for video, transcript in enumerate(transcripts):
            firsts.append(len(self.spans))
            duration = max(transcript.ends)
            for start, lines in _lines_by_window(transcript).items():
                self.spans.append(VideoSpan(video, start, min(start + WINDOW_SECONDS, duration)))
                self.texts.append(" ".join(lines))
        self._firsts = np.array(firsts)

        name = NAMES[language].lower()
        self._stemmer = Stemmer.Stemmer(name) if name in Stemmer.algorithms() else None
        self._stop_words = list(getattr(bm25s.stopwords, f"STOPWORDS_{name.upper()}", ()))
        self._index = bm25s.BM25()
        self._index.index([tokens or [""] for tokens in self._tokens(self.texts)], show_progress=False)

    def scores(self, question: str) -> np.ndarray:
        """One for each window."""
        (tokens,) = self._tokens([question])
        return self._index.get_scores(tokens) if tokens else np.zeros(len(self.spans))

    def best(self, question: str) -> list[VideoSpan]:
        """The best window of each of the best videos."""
        by_video = np.split(self.scores(question), self._firsts[1:])
        (videos,), _ = top_k(np.array([[own.max() for own in by_video]]), RANKED_VIDEOS)
        return [self.spans[self._firsts[video] + by_video[video].argmax()] for video in videos]

    def _tokens(self, texts: list[str]) -> list[list[str]]:
        return bm25s.tokenize(
            texts,
            token_pattern=_TOKEN,
            stopwords=self._stop_words,
            stemmer=self._stemmer,
            return_ids=False,
            show_progress=False,
        )


def _lines_by_window(transcript: Transcript) -> dict[int, list[str]]:
    """By the second at which each window starts. A line is in those that hold its middle."""
    windows = defaultdict(list)
    for start_seconds, end_seconds, text in zip(transcript.starts, transcript.ends, transcript.texts, strict=True):
        last_start = int((start_seconds + end_seconds) / 2 // STEP_SECONDS) * STEP_SECONDS
        for start in range(max(0, last_start - WINDOW_SECONDS + STEP_SECONDS), last_start + 1, STEP_SECONDS):
            windows[start].append(text)
    return windows
