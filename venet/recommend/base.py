"""The interface of a recommender, and what it sees. Lectures are named by their position, and ties go to the lower."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

import numpy as np
from scipy import sparse

from venet.errors import CallError
from venet.retrieval.top_k import top_k
from venet.text.analyser import stems_of

PAIRS_PER_BLOCK = 10_000_000
_STEM_LETTERS = 7
"""Cutting a stem short joins a family of words, such as "statistics" and "statistician", in any language."""


@dataclass(frozen=True, slots=True)
class Lecture:
    """A video as a recommender reads it."""

    text: str = ""
    """The title, description and slide titles, then what is said and written."""
    language: str | None = None
    published: date | None = None
    authors: Sequence[str] = ()
    views: int | None = None
    topic_ids: Sequence[str] = ()


@dataclass(frozen=True)
class Topic:
    """A category or an event that lectures are filed under."""

    parent_id: str | None = None
    kind: str | None = None


@dataclass(frozen=True)
class LectureLibrary:
    """All of a site's lectures, with their topics and how often they are watched together."""

    lectures: Sequence[Lecture]
    coviews: sparse.csr_matrix
    """Symmetric counts."""
    topics: Mapping[str, Topic] = field(default_factory=dict)
    sentence_vectors: np.ndarray | None = None
    stems: Sequence[str] | None = None
    """The `short_stems` of each lecture, if they are known already."""


class MissingFieldsError(CallError):
    """The lake lacks what a method ranks by."""


class Recommendations(NamedTuple):
    """Related lectures as columns of one length, by query and then by rank."""

    queries: np.ndarray
    related: np.ndarray
    ranks: np.ndarray
    scores: np.ndarray


class Recommender(ABC):
    """Ranks the candidate lectures to watch after each query lecture."""

    def __init__(self) -> None:
        self.notes: list[str] = []
        """What it had to leave out."""

    @abstractmethod
    def scored(self, queries: np.ndarray, candidates: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """For each query, a row of candidates that holds its best, and their scores in 0..1."""

    def recommend(self, queries: np.ndarray, candidates: np.ndarray, top: int) -> Iterator[Recommendations]:
        """The top candidates, for a block of queries at a time. Ranks follow the rounded scores that users see."""
        candidates = np.unique(candidates)
        if not len(candidates):
            return
        size = max(1, PAIRS_PER_BLOCK // max(len(candidates), 10_000))
        for first in range(0, len(queries), size):
            block = queries[first : first + size]
            related, scores = self.scored(block, candidates, top)
            best, best_scores = top_k(scores, top + 1, related)  # one of them may be the query itself
            is_other = best != block[:, None]
            ranks = is_other.cumsum(axis=1)
            is_kept = is_other & (ranks <= top)
            rows, _ = np.nonzero(is_kept)
            yield Recommendations(block[rows], best[is_kept], ranks[is_kept], best_scores[is_kept])


def short_stems(lecture: Lecture) -> str:
    """With a space between each two."""
    return " ".join(stem[:_STEM_LETTERS] for stem in stems_of(lecture.text))


def coview_matrix(count: int, first: np.ndarray, second: np.ndarray, counts: np.ndarray) -> sparse.csr_matrix:
    """The symmetric matrix of these counts. A pair in both orders is one fact twice, so the larger count holds."""
    kept = (first != second) & (counts > 0)
    given = sparse.csr_matrix((counts[kept].astype(np.float32), (first[kept], second[kept])), (count, count))
    return given.maximum(given.T).tocsr()


def without_coviews_of(coviews: sparse.csr_matrix, lectures: np.ndarray) -> sparse.csr_matrix:
    kept = sparse.diags(~np.isin(np.arange(coviews.shape[0]), lectures), dtype=np.float32)
    left = (kept @ coviews @ kept).tocsr()
    left.eliminate_zeros()
    return left


def watched_with(coviews: sparse.csr_matrix, lectures: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Those of the lectures that have a co-view with one of the others."""
    return lectures[coviews[lectures][:, others].getnnz(axis=1) > 0]


def days_of(lectures: Sequence[Lecture]) -> np.ndarray | None:
    """Days on the site, counted back from the newest lecture. One without a date has always been there."""
    days = np.array([each.published.toordinal() if each.published else -np.inf for each in lectures])
    return (days.max() - days).astype(np.float32) if np.isfinite(days).any() else None
