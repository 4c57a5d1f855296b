"""A video as lines in order of time, and the overlapping passages that they form."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

from venet.captions.sentences import Sentence
from venet.models.content import VideoContent
from venet.models.texts import board_words, lines_by_segment
from venet.retrieval.asides import is_about_the_lesson
from venet.text.analyser import analyser_for
from venet.text.words import split_words

PASSAGE_WORDS, STEP_WORDS = 75, 20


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
class Script:
    """All that a video says and shows. It has at least one line."""

    title: str
    language: str
    lines: list[Line]

    @classmethod
    def of(cls, video: VideoContent, times: Sequence[tuple[float, float]], sentences: Sequence[Sentence]) -> Self:
        """`times` are those of the segments. A video without a word is one line: its title and description."""
        duration, waiting, lines = times[-1][1], iter(sentences), []
        for segment, texts, (start, end) in zip(video.segments, lines_by_segment(video), times, strict=True):
            board = board_words(segment.board_text)
            for said in islice(waiting, len(segment.sentences)):
                within_video = min(said.start_seconds, duration), min(said.end_seconds, duration)
                lines.append(Line(*within_video, said.text, said.word_count, is_spoken=True, board=board))
            lines += [_written(start, end, text) for text in texts[len(segment.sentences) :]]
        about = f"{video.title} {video.description}".strip()
        return cls(video.heading, video.language, lines or [_written(0, duration, about)])

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps([self.title, self.language, self.lines]).encode()).hexdigest()

    @cached_property
    def is_spoken(self) -> bool:
        return any(line.is_spoken for line in self.lines)

    @cached_property
    def words_before(self) -> np.ndarray:
        """For each line, and for the video's end."""
        return np.cumsum([0, *(line.word_count for line in self.lines)])

    @cached_property
    def stems(self) -> list[list[str]]:
        return [analyser_for(self.language).stems(line.text) for line in self.lines]

    @cached_property
    def is_aside(self) -> np.ndarray:
        """For each line, whether it is only about the lesson."""
        return np.array([is_about_the_lesson(line.text) for line in self.lines])

    @cached_property
    def passages(self) -> list[Span]:
        """Each line is in at least one. In a silent video, each board stands alone."""
        if not self.is_spoken:
            return [Span(place, place + 1) for place in range(len(self.lines))]
        before, passages, first = self.words_before, [], 0
        middles = (before[:-1] + before[1:]) / 2
        ends = np.searchsorted(middles, before[:-1] + PASSAGE_WORDS).tolist()
        next_firsts = np.searchsorted(before, before[:-1] + STEP_WORDS).tolist()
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


def span_sums(by_line: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each span, the sum of its lines' values or rows."""
    before = np.concatenate([np.zeros_like(by_line[:1]), by_line]).cumsum(axis=0, dtype=np.float32)
    return before[ends] - before[firsts]


def _written(start: float, end: float, text: str) -> Line:
    return Line(start, end, text, max(1, len(split_words(text))), is_spoken=False)
