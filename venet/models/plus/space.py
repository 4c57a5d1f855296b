"""The course's own space of meanings, and how an item is placed in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from venet.models.plus.reading import Item
from venet.models.plus.recipe import Recipe
from venet.models.plus.terms import Terms
from venet.vectors import unit

NEIGHBOURS, VIDEOS_PER_NEIGHBOUR, NEIGHBOUR_TEMPERATURE = 6, 20, 0.1
ALIKE_COSINE, MOST_CONTEXT, CONTEXT_REACH = 0.4, 0.85, 4
VIDEO_TITLE, VIDEO_BODY, EXERCISE_TITLE, EXERCISE_BODY = range(4)


@dataclass
class Space:
    """A place is a row of three parts: the learned vector, the encoder's own, and the exercise's hubness."""

    recipe: Recipe
    terms: Terms
    trust: float
    """How much the learned part counts, from 0 to 1."""
    centres: np.ndarray
    """The mean vector of each kind of text. It is that kind's style, not its subject."""
    whitener: np.ndarray
    documents: sparse.csr_matrix
    coefficients: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The ridge regression in its dual form, which is far smaller than a weight for each term."""
    videos: np.ndarray = field(default_factory=lambda: np.empty(0))
    titles: dict[str, int] = field(default_factory=dict)
    pooled: np.ndarray = field(default_factory=lambda: np.empty(0))
    """For each exercise title, what its questions have in common."""

    def place_video(self, item: Item, segment_count: int) -> np.ndarray:
        """One row for the whole video, then one a segment."""
        counts = self.terms.counts([item.title, *item.parts])
        whole = self.learned(self.wording(counts), self.meaning(item, VIDEO_TITLE)[None])
        said = item.part_vectors[:segment_count]
        segments = self.learned(self.terms.weighted(counts[1 : 1 + segment_count]), self.whitened(said, VIDEO_BODY))
        learned, _ = self._with_neighbours(np.vstack([whole, _in_context(segments, self.recipe.context)]))
        plain = np.vstack([unit(item.title_vector + item.body_vector), said])
        return np.hstack(
            [self.trust * learned, (1 - self.trust) * plain, np.full((len(plain), 1), -self.trust)], dtype=np.float32
        )

    def place_exercises(self, items: Sequence[Item]) -> np.ndarray:
        wording = sparse.vstack([self.wording(self.terms.counts([item.title, *item.parts])) for item in items])
        own = self.learned(wording, np.stack([self.meaning(item, EXERCISE_TITLE) for item in items]))
        for row, item in zip(own, items, strict=True):
            if item.title in self.titles:
                row += self.recipe.siblings * self.pooled[self.titles[item.title]]
        learned, hubness = self._with_neighbours(unit(own))
        plain = np.stack([unit(item.title_vector + item.body_vector) for item in items])
        return np.hstack([learned, plain, self.recipe.hubness * hubness[:, None]], dtype=np.float32)

    def wording(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        """One row, from the counts of a title and of each part of its body."""
        title_and_body = sparse.csr_matrix(np.arange(counts.shape[0]).clip(max=1) == [[0], [1]]) @ counts
        return sparse.csr_matrix(np.float32([[self.recipe.title_in_wording, 1]])) @ self.terms.weighted(title_and_body)

    def meaning(self, item: Item, title_kind: int) -> np.ndarray:
        title, body = self.whitened(item.title_vector, title_kind), self.whitened(item.body_vector, title_kind + 1)
        return unit(title + self.recipe.body_in_meaning * body)

    def whitened(self, vectors: np.ndarray, kind: int) -> np.ndarray:
        return unit((vectors - self.centres[kind]) @ self.whitener) * vectors.any(axis=-1, keepdims=True)

    def learned(self, wording: sparse.csr_matrix, meanings: np.ndarray) -> np.ndarray:
        return unit(self.recipe.wording * unit(wording @ self._term_vectors) + self.recipe.own_meaning * meanings)

    @cached_property
    def _term_vectors(self) -> np.ndarray:
        return self.documents.T @ self.coefficients

    def _with_neighbours(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row drawn towards the course's nearest videos, and how near those are. A hub is near to many."""
        count = min(NEIGHBOURS, len(self.videos) // VIDEOS_PER_NEIGHBOUR)
        if not count:
            return rows, np.zeros(len(rows))
        cosines = rows @ self.videos.T
        nearest = np.argpartition(-cosines, count, axis=1)[:, :count]
        closeness = np.take_along_axis(cosines, nearest, axis=1)
        mean = unit((np.exp(closeness / NEIGHBOUR_TEMPERATURE)[:, None] @ self.videos[nearest])[:, 0])
        return unit(rows + self.recipe.neighbours * mean * rows.any(axis=1, keepdims=True)), closeness.mean(axis=1)


def _in_context(segments: np.ndarray, weight: float) -> np.ndarray:
    """Each segment takes in those around it, and reaches further where the subject stays the same."""
    passed_on = (weight / ALIKE_COSINE * (segments[1:] * segments[:-1]).sum(axis=1, keepdims=True)).clip(
        0, MOST_CONTEXT
    )
    widened, shares = segments.copy(), passed_on
    for distance in range(1, min(CONTEXT_REACH + 1, len(segments))):
        widened[distance:] += shares * segments[:-distance]
        widened[:-distance] += shares * segments[distance:]
        shares = shares[:-1] * passed_on[distance:]
    return unit(widened)
