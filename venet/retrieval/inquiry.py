"""One question on its way through the clip finder."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from venet.models.content import ExerciseContent
from venet.progress import Progress
from venet.retrieval.evidence import Evidence
from venet.retrieval.memory import Memory
from venet.retrieval.script import Span


@dataclass
class Question:
    """A question with the videos to look in."""

    content: ExerciseContent
    closeness: dict[int, float]
    """For each of those videos, how near its subject is by the lake's model."""
    best_closeness: float
    """The same for the nearest video of the whole lake."""
    clip_count: int | None = None
    """With a number, only that many of the best videos get a clip, which saves cutting the others."""
    reranker: str | None = None
    memory: Memory = field(default_factory=Memory)


@dataclass
class Candidate:
    """A passage that may answer a question."""

    video: int
    span: Span
    evidence: Evidence


@dataclass
class Inquiry:
    """A question, its words and its vector, and the passages that were found for it, best first."""

    question: Question
    stems: list[str]
    vector: np.ndarray | None
    candidates: list[Candidate] = field(default_factory=list)


def by_video(inquiries: Sequence[Inquiry], progress: Progress, label: str) -> Iterator[tuple[int, list[int]]]:
    """Each video, with the positions of the inquiries that look in it."""
    askers = defaultdict(list)
    for position, inquiry in enumerate(inquiries):
        for video in inquiry.question.closeness:
            askers[video].append(position)
    for done, video in enumerate(sorted(askers), 1):
        yield video, askers[video]
        progress(label, done, len(askers))
