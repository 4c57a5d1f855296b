"""A video as lines in order of time, and the overlapping passages that they form."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from venet.models.content import VideoContent
from venet.models.texts import board_words, lines_by_segment
from venet.text.analyser import analyser_for
from venet.text.words import split_words

PASSAGE_WORDS = 75
STEP_WORDS = 20
"""A new passage starts about this often."""


class Span(NamedTuple):
    """The lines from `first` up to `end`, which is not one of them."""

    first: int
    end: int

    @property
    def lines(self) -> slice:
        return slice(self.first, self.end)


@dataclass(frozen=True)
class Transcript:
    """All that a video says and shows, in at least one *line*: a sentence or, where nothing is said, what is written.

    The lines are held as columns. An object for each would take a search longer than reading them does.
    """

    title: str
    language: str
    starts: Sequence[float]
    """In seconds, as the ends are."""
    ends: Sequence[float]
    texts: Sequence[str]
    word_counts: Sequence[int]
    are_spoken: Sequence[bool]
    boards: Sequence[str]
    """What is on the board while a sentence is said."""

    @classmethod
    def of(cls, video: VideoContent) -> Self:
        """A video without a word is one line: its title and description."""
        duration = video.duration_seconds
        lines = []
        for segment, texts in zip(video.segments, lines_by_segment(video), strict=True):
            board = board_words(segment.board_text)
            for start, end, text, word_count in segment.sentences:
                if end > duration:
                    start, end = min(start, duration), duration
                lines.append((start, end, text, word_count, True, board))
            for text in texts[len(segment.sentences) :]:
                lines.append(_written(segment.start_seconds, segment.end_seconds, text))
        lines = lines or [_written(0, duration, f"{video.title} {video.description}".strip())]
        return cls(video.heading, video.language, *zip(*lines, strict=True))

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def is_spoken(self) -> bool:
        return any(self.are_spoken)

    @cached_property
    def words_before(self) -> np.ndarray:
        """How many words come before each line, and before the video's end."""
        return np.cumsum([0, *self.word_counts])

    @cached_property
    def stems(self) -> list[list[str]]:
        return [*map(analyser_for(self.language).stems, self.texts)]

    @property
    def stems_before(self) -> np.ndarray:
        """How many stems come before each line, and before the video's end."""
        return np.cumsum([0, *map(len, self.stems)])

    @cached_property
    def title_stems(self) -> set[str]:
        return set(analyser_for(self.language).stems(self.title))

    @cached_property
    def passages(self) -> list[Span]:
        """Overlapping runs of lines, which cover the video. In a silent video, each board stands alone."""
        if not self.is_spoken:
            return [Span(line, line + 1) for line in range(len(self))]
        before = self.words_before
        middles = (before[:-1] + before[1:]) / 2
        ends = np.searchsorted(middles, before[:-1] + PASSAGE_WORDS).tolist()
        next_firsts = np.searchsorted(before, before[:-1] + STEP_WORDS).tolist()
        passages = []
        first = 0
        while True:
            end = max(ends[first], first + 1)
            passages.append(Span(first, end))
            if end == len(self):
                return passages
            first = min(next_firsts[first], end)

    def boards_in(self, span: Span) -> list[str]:
        return list(dict.fromkeys(filter(None, self.boards[span.lines])))

    def passage_text(self, span: Span) -> str:
        """The video's title, what is said, and then what is written."""
        passage = " ".join([*self.texts[span.lines], *self.boards_in(span)])
        return f"{self.title}. {passage}" if self.title else passage

    def clip_text(self, span: Span) -> str:
        """What is said or, if nothing is, what is written."""
        texts = self.texts[span.lines]
        return " ".join([*compress(texts, self.are_spoken[span.lines])] or texts)

    def seconds(self, span: Span) -> tuple[float, float]:
        return min(self.starts[span.lines]), max(self.ends[span.lines])

    def span_between(self, start_seconds: float, end_seconds: float) -> Span:
        """The lines of a clip with these times: those that start in it, and at least one."""
        starts = np.array(self.starts)
        inside = np.flatnonzero((start_seconds <= starts) & (starts < end_seconds))
        if not len(inside):
            inside = np.abs(starts - start_seconds).argmin(keepdims=True)
        return Span(int(inside[0]), int(inside[-1]) + 1)


class Transcripts:
    """The transcripts of some videos, by position. Each is made when it is first needed, since a search needs few."""

    def __init__(self, videos: Sequence[VideoContent]) -> None:
        self.videos = videos
        self._made: dict[int, Transcript] = {}

    def __getitem__(self, video: int) -> Transcript:
        if video not in self._made:
            self._made[video] = Transcript.of(self.videos[video])
        return self._made[video]

    @property
    def main_language(self) -> str:
        ((language, _),) = Counter(video.language for video in self.videos).most_common(1)
        return language

    def all(self) -> list[Transcript]:
        return [self[video] for video in range(len(self.videos))]


def span_sums(by_line: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each span, the sum of its lines' values or rows."""
    before = np.zeros((len(by_line) + 1, *by_line.shape[1:]), np.float32)
    by_line.cumsum(axis=0, dtype=np.float32, out=before[1:])
    return before.take(ends, axis=0) - before.take(firsts, axis=0)


def corner_sums(cells: np.ndarray) -> np.ndarray:
    """At [r, c], the sum of the cells in the rows before r and the columns before c."""
    before = np.zeros(np.add(cells.shape, 1))
    cells.cumsum(axis=0, dtype=float).cumsum(axis=1, out=before[1:, 1:])
    return before


def _written(start: float, end: float, text: str) -> tuple[float, float, str, int, bool, str]:
    return start, end, text, max(1, len(split_words(text))), False, ""
