"""The course's own space of meanings, and how an item is placed in it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from venet.models.plus.neighbours import Neighbours
from venet.models.plus.reading import Item
from venet.models.plus.recipe import Recipe
from venet.models.plus.terms import Terms
from venet.vectors import summing, unit

ALIKE_COSINE, MOST_CONTEXT, CONTEXT_REACH = 0.4, 0.85, 4
VIDEO_TITLE, VIDEO_BODY, EXERCISE_TITLE, EXERCISE_BODY = range(4)


@dataclass
class Space:
    """A place is the learned vector, then the plain encoder's. The dot product of two is their similarity."""

    recipe: Recipe
    terms: Terms
    trust: float
    """How much the learned part counts, from 0 to 1."""
    centres: np.ndarray
    """The mean vector of each kind of text. It is that kind's style, not its subject."""
    whitener: np.ndarray
    documents: sparse.csr_matrix
    coefficients: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The regression and then the themes, by document. That is far smaller than a weight for each term."""
    neighbours: Neighbours | None = None
    titles: dict[str, int] = field(default_factory=dict)
    pooled: np.ndarray = field(default_factory=lambda: np.empty(0))
    """For each exercise title, what its questions have in common."""

    def place_video(self, item: Item, segment_count: int) -> np.ndarray:
        """One row for the whole video, then one a segment."""
        counts = self._counts([item])
        wording = sparse.vstack(
            [self._wording(counts, [item]), self.terms.weighted(counts[1 : 1 + segment_count])], "csr"
        )
        said = item.part_vectors[:segment_count]
        learned = self.learned(
            wording, np.vstack([self.meanings([item], VIDEO_TITLE), self.whitened(said, VIDEO_BODY)])
        )
        learned[1:] = _in_context(learned[1:], self.recipe.context)
        learned = self._with_neighbours(learned, wording)
        plain = np.vstack([unit(item.title_vector + item.body_vector), said])
        return np.hstack([self.trust * learned, (1 - self.trust) * plain], dtype=np.float32)

    def place_exercises(self, items: Sequence[Item]) -> np.ndarray:
        wording = self.wording(items)
        own = self.learned(wording, self.meanings(items, EXERCISE_TITLE))
        for row, item in zip(own, items, strict=True):
            if item.title in self.titles:
                row += self.recipe.siblings * self.pooled[self.titles[item.title]]
        plain = np.stack([unit(item.title_vector + item.body_vector) for item in items])
        return np.hstack([self._with_neighbours(unit(own), wording), plain], dtype=np.float32)

    def wording(self, items: Sequence[Item]) -> sparse.csr_matrix:
        return self._wording(self._counts(items), items)

    def meanings(self, items: Sequence[Item], title_kind: int) -> np.ndarray:
        titles = self.whitened(np.stack([item.title_vector for item in items]), title_kind)
        bodies = self.whitened(np.stack([item.body_vector for item in items]), title_kind + 1)
        return unit(titles + self.recipe.body_in_meaning * bodies)

    def whitened(self, vectors: np.ndarray, kind: int) -> np.ndarray:
        # In single precision, a row's last digit would depend on the rows that are multiplied with it.
        turned = ((vectors - self.centres[kind]) @ self._exact_whitener).astype(np.float32)
        return unit(turned) * vectors.any(axis=-1, keepdims=True)

    def learned(self, wording: sparse.csr_matrix, meanings: np.ndarray) -> np.ndarray:
        predicted, themes = np.hsplit(wording @ self._term_vectors, [meanings.shape[1]])
        meant = unit(self.recipe.wording * unit(predicted) + self.recipe.own_meaning * meanings)
        return unit(np.hstack([meant, self.recipe.themes * unit(themes)]))

    def _counts(self, items: Sequence[Item]) -> sparse.csr_matrix:
        """A row for each item's title, and then for each of its parts."""
        texts = [text for item in items for text in (item.title, *item.parts)]
        return self.terms.counts(texts, [item.language for item in items for _ in range(1 + len(item.parts))])

    def _wording(self, counts: sparse.csr_matrix, items: Sequence[Item]) -> sparse.csr_matrix:
        """One row an item, from the counts of its title and of each part of its body."""
        rows = self.terms.weighted(summing([size for item in items for size in (1, len(item.parts))]) @ counts)
        rows.sort_indices()
        return self.recipe.title_in_wording * rows[::2] + rows[1::2]

    @cached_property
    def _exact_whitener(self) -> np.ndarray:
        return self.whitener.astype(np.float64)

    @cached_property
    def _term_vectors(self) -> np.ndarray:
        return self.documents.T @ self.coefficients

    def _with_neighbours(self, places: np.ndarray, wording: sparse.csr_matrix) -> np.ndarray:
        assert self.neighbours is not None
        return unit(places + self.recipe.neighbours * self.neighbours.mean(places, normalize(wording), self.recipe))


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
