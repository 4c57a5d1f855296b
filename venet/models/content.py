"""What a model sees. Content carries no ids, links or topics, so a score cannot depend on them."""

import hashlib
import json
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from venet.captions.sentences import Sentence
from venet.exercises.spoken import spoken
from venet.exercises.tokens import without_tex
from venet.text.languages import ENGLISH

Links = dict[int, list[int]]
"""The exercises of each video, by their positions in the corpus."""


@dataclass(frozen=True)
class SegmentContent:
    """What is said and shown in one segment of a video."""

    text: str = ""
    keyframe: Path | None = None
    board_text: str = ""
    sentences: Sequence[Sentence] = ()
    """The whole sentences whose middle lies in the segment. Without them, `text` counts as one."""
    start_seconds: float = 0
    end_seconds: float = 0


@dataclass(frozen=True)
class VideoContent:
    """A video as a model reads it."""

    segments: Sequence[SegmentContent]
    title: str = ""
    description: str = ""
    language: str = "en"

    @cached_property
    def key(self) -> str:
        """The same for the same content. A keyframe counts by its name, which is its digest, so a lake can move."""
        segments = [{**vars(each), "keyframe": each.keyframe and each.keyframe.name} for each in self.segments]
        return _digest(self.title, self.description, self.language, segments)

    @property
    def duration_seconds(self) -> float:
        return self.segments[-1].end_seconds

    def segment_at(self, seconds: float) -> int:
        return bisect_right(self._later_starts, seconds)

    @cached_property
    def _later_starts(self) -> list[float]:
        return [segment.start_seconds for segment in self.segments[1:]]

    @property
    def heading(self) -> str:
        return self.title or self.description

    @property
    def segment_texts(self) -> list[str]:
        """When nothing is said in the whole video, its title and description speak for every segment."""
        texts = [segment.text for segment in self.segments]
        return texts if any(texts) else [f"{self.title} {self.description}".strip()] * len(texts)


@dataclass(frozen=True)
class Restatement:
    """A question in the videos' own words: respelled or, from another language, the nearest thing that they say."""

    title: str
    text: str
    hints: str
    language: str


class PlainTexts(NamedTuple):
    """A question without its TeX."""

    written: str
    """Its text, in which a formula has only lost its decoration and backslashes."""
    said: str
    said_hints: str


@dataclass(frozen=True)
class ExerciseContent:
    """A question as a model reads it."""

    text: str = ""
    tokens: Sequence[str] = ()
    title: str = ""
    hints: Sequence[str] = ()
    language: str = "en"
    restated: Restatement | None = None

    @property
    def is_translated(self) -> bool:
        return self.restated is not None and self.restated.language != self.language

    @cached_property
    def plain(self) -> PlainTexts:
        """TeX becomes what a teacher says. We know those words only in English."""
        say = spoken if self.language == ENGLISH else without_tex
        return PlainTexts(without_tex(self.text), say(self.text), " ".join(map(say, self.hints)))

    @cached_property
    def key(self) -> str:
        """The same for the same content."""
        restated = self.restated and astuple(self.restated)
        return _digest(self.title, self.text, self.tokens, self.hints, self.language, restated)


@dataclass(frozen=True)
class Labels:
    """What is known to match, for training only. Videos and exercises are named by their position in the corpus."""

    similar: Links = field(default_factory=dict)
    """The exercises linked to each video that has any."""
    video_groups: Sequence[frozenset[str]] = ()
    exercise_groups: Sequence[frozenset[str]] = ()
    """Skills and topics. A video and an exercise that share none are dissimilar."""
    skills: Sequence[int] = ()
    """A number for each exercise's skill. Without them, each exercise is a skill of its own."""
    dissimilar: Links = field(default_factory=dict)
    """The exercises that a reviewer has marked as wrong for each video."""

    def skill(self, exercise: int) -> int:
        return self.skills[exercise] if self.skills else exercise


@dataclass(frozen=True)
class TrainingCorpus:
    """The videos, exercises and labels that a model is fitted on."""

    videos: Sequence[VideoContent]
    exercises: Sequence[ExerciseContent]
    labels: Labels = field(default_factory=Labels)


def _digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
