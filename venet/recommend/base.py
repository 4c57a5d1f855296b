"""The interface of a recommender, and taking the top of each row without holding all pairs."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from venet.errors import CallError
from venet.retrieval.top_k import top_k

PAIRS_PER_BLOCK = 10_000_000


class MissingFieldsError(CallError):
    """The lake lacks what a method ranks by."""


class Recommendations(NamedTuple):
    """Columns of one length, by query and then by rank."""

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
        """A block of queries at a time. Ranks follow the rounded scores, which are the ones that users see."""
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
