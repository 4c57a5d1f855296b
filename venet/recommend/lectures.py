"""What a recommender sees. Lectures are named by their position, and ties go to the lower one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date

import numpy as np
from scipy import sparse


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


Library = LectureLibrary  # its name in earlier releases


def coview_matrix(count: int, first: np.ndarray, second: np.ndarray, counts: np.ndarray) -> sparse.csr_matrix:
    """A pair may be given in both orders. That is one fact twice, so the larger count holds."""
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
