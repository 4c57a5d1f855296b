"""A video as lines in order of time, and the overlapping passages that they form."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from venet.models.content import VideoContent
from venet.models.texts import board_words, lines_by_segment
from venet.text.analyser import analyser_for
from venet.text.words import split_words

PASSAGE_WORDS = 75
STEP_WORDS = 20
"""A new passage starts about this often."""


class Line(NamedTuple):
    """A sentence or, where nothing is said, what is written."""

    start_seconds: float
    end_seconds: float
    text: str
    word_count: int
    is_spoken: bool
    board: str = ""
    """What is on the board while a sentence is said."""


class Span(NamedTuple):
    """The lines from `first` up to `end`, which is not one of them."""

    first: int
    end: int


@dataclass(frozen=True)
class Transcript:
    """All that a video says and shows. It has at least one line."""

    title: str
    language: str
    lines: list[Line]

    @classmethod
    def of(cls, video: VideoContent) -> Self:
        """A video without a word is one line: its title and description."""
        duration = video.duration_seconds
        lines = []
        for segment, texts in zip(video.segments, lines_by_segment(video), strict=True):
            board = board_words(segment.board_text)
            for said in segment.sentences:
                within_video = min(said.start_seconds, duration), min(said.end_seconds, duration)
                lines.append(Line(*within_video, said.text, said.word_count, is_spoken=True, board=board))
            for text in texts[len(segment.sentences) :]:
                lines.append(_written(segment.start_seconds, segment.end_seconds, text))
        about = f"{video.title} {video.description}".strip()
        return cls(video.heading, video.language, lines or [_written(0, duration, about)])

    @cached_property
    def is_spoken(self) -> bool:
        return any(line.is_spoken for line in self.lines)

    @property
    def texts(self) -> list[str]:
        return [line.text for line in self.lines]

    @cached_property
    def words_before(self) -> np.ndarray:
        """How many words come before each line, and before the video's end."""
        return np.cumsum([0, *(line.word_count for line in self.lines)])

    @property
    def word_counts(self) -> np.ndarray:
        return np.diff(self.words_before)

    @cached_property
    def stems(self) -> list[list[str]]:
        return [analyser_for(self.language).stems(line.text) for line in self.lines]

    @cached_property
    def title_stems(self) -> set[str]:
        return set(analyser_for(self.language).stems(self.title))

    @cached_property
    def passages(self) -> list[Span]:
        """Overlapping runs of lines, which cover the video. In a silent video, each board stands alone."""
        if not self.is_spoken:
            return [Span(line, line + 1) for line in range(len(self.lines))]
        before = self.words_before
        middles = (before[:-1] + before[1:]) / 2
        ends = np.searchsorted(middles, before[:-1] + PASSAGE_WORDS).tolist()
        next_firsts = np.searchsorted(before, before[:-1] + STEP_WORDS).tolist()
        passages = []
        first = 0
        while True:
            end = max(ends[first], first + 1)
            passages.append(Span(first, end))
            if end == len(self.lines):
                return passages
            first = min(next_firsts[first], end)

    def boards(self, span: Span) -> list[str]:
        return list(dict.fromkeys(line.board for line in self.lines[span.first : span.end] if line.board))

    def passage_text(self, span: Span) -> str:
        """The video's title, what is said, and then what is written."""
        said = (line.text for line in self.lines[span.first : span.end])
        passage = " ".join([*said, *self.boards(span)])
        return f"{self.title}. {passage}" if self.title else passage

    def clip_text(self, span: Span) -> str:
        """What is said or, if nothing is, what is written."""
        lines = self.lines[span.first : span.end]
        spoken = [line for line in lines if line.is_spoken]
        return " ".join(line.text for line in spoken or lines)

    def seconds(self, span: Span) -> tuple[float, float]:
        lines = self.lines[span.first : span.end]
        return min(line.start_seconds for line in lines), max(line.end_seconds for line in lines)

    def span_between(self, start_seconds: float, end_seconds: float) -> Span:
        """The lines of a clip with these times: those that start in it, and at least one."""
        starts = np.array([line.start_seconds for line in self.lines])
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


def _written(start: float, end: float, text: str) -> Line:
    return Line(start, end, text, max(1, len(split_words(text))), is_spoken=False)
