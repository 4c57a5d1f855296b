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
from venet.neural.devices import exact_products
from venet.vectors import summing, unit

ALIKE_COSINE, MOST_CONTEXT, CONTEXT_REACH = 0.4, 0.85, 4
VIDEO_TITLE, VIDEO_BODY, EXERCISE_TITLE, EXERCISE_BODY = range(4)
_NO_NEIGHBOURS = Neighbours.among(np.empty(0), sparse.csr_matrix((0, 0)))


@dataclass
class Reader:
    """Gives an item's wording and its meaning, which are what the regression is learned from."""

    recipe: Recipe
    terms: Terms
    trust: float
    """How much the learned part counts, from 0 to 1."""
    centres: np.ndarray
    """The mean vector of each kind of text. It is that kind's style, not its subject."""
    whitener: np.ndarray

    def wording(self, items: Sequence[Item]) -> sparse.csr_matrix:
        return self._wording(self._counts(items), items)

    def meanings(self, items: Sequence[Item], title_kind: int) -> np.ndarray:
        titles, bodies = self._titles_and_bodies(items, title_kind)
        return unit(titles + self.recipe.body_in_meaning * bodies)

    def _titles_and_bodies(self, items: Sequence[Item], title_kind: int) -> tuple[np.ndarray, np.ndarray]:
        titles = self.whitened(np.stack([item.title_vector for item in items]), title_kind)
        return titles, self.whitened(np.stack([item.body_vector for item in items]), title_kind + 1)

    def whitened(self, vectors: np.ndarray, kind: int) -> np.ndarray:
        # In single precision, a row's last digit would depend on the rows that are multiplied with it.
        turned = ((vectors - self.centres[kind]) @ self._exact_whitener).astype(np.float32)
        return unit(turned) * vectors.any(axis=-1, keepdims=True)

    def _counts(self, items: Sequence[Item]) -> sparse.csr_matrix:
        """A row for each item's title, and then for each of its parts."""
        texts = [text for item in items for text in (item.title, *item.parts)]
        return self.terms.counts(texts, [item.language for item in items for _ in range(1 + len(item.parts))])

    def _wording(self, counts: sparse.csr_matrix, items: Sequence[Item]) -> sparse.csr_matrix:
        """One row an item, from the counts of its title and of each part of its body."""
        rows = self.terms.weighted(summing([size for item in items for size in (1, len(item.parts))]) @ counts)
        rows.sort_indices()
        titles, bodies = rows[::2], rows[1::2]
        return self.recipe.title_in_wording * titles + bodies

    @cached_property
    def _exact_whitener(self) -> np.ndarray:
        return self.whitener.astype(np.float64)


@dataclass
class Space(Reader):
    """Gives each item a place: its learned vector, then the encoder's, adapted or plain.

    A dot product is a similarity.
    """

    documents: sparse.csr_matrix
    coefficients: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The regression and then the themes, by document. That is far smaller than a weight for each term."""
    neighbours: Neighbours = _NO_NEIGHBOURS
    titles: dict[str, int] = field(default_factory=dict)
    pooled: np.ndarray = field(default_factory=lambda: np.empty(0))
    """For each exercise title, what its questions have in common."""
    adapter: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The layer for titles and the one for bodies. A small course has none."""

    def place_video(self, item: Item, segment_count: int) -> np.ndarray:
        """One row for the whole video, then one a segment."""
        counts = self._counts([item])
        segment_counts, segment_vectors = counts[1 : 1 + segment_count], item.part_vectors[:segment_count]
        wording = sparse.vstack([self._wording(counts, [item]), self.terms.weighted(segment_counts)], "csr")
        title, body = self._titles_and_bodies([item], VIDEO_TITLE)
        segments = self.whitened(segment_vectors, VIDEO_BODY)
        meanings = np.vstack([unit(title + self.recipe.body_in_meaning * body), segments])
        titles, bodies = np.vstack([title, np.zeros_like(segments)]), np.vstack([body, segments])
        learned = with_adapted(self.learned(wording, meanings), titles, bodies, self.adapter, self.recipe)
        learned[1:] = _in_context(learned[1:], self.recipe.context)
        learned = self._with_neighbours(learned, wording)
        if self.adapter.size:
            return learned.astype(np.float32)
        plain = np.vstack([unit(item.title_vector + item.body_vector), segment_vectors])
        return np.hstack([self.trust * learned, (1 - self.trust) * plain], dtype=np.float32)

    def place_exercises(self, items: Sequence[Item]) -> np.ndarray:
        wording = self.wording(items)
        titles, bodies = self._titles_and_bodies(items, EXERCISE_TITLE)
        meanings = unit(titles + self.recipe.body_in_meaning * bodies)
        own = with_adapted(self.learned(wording, meanings), titles, bodies, self.adapter, self.recipe)
        for row, item in zip(own, items, strict=True):
            if item.title in self.titles:
                row += self.recipe.siblings * self.pooled[self.titles[item.title]]
        learned = self._with_neighbours(unit(own), wording)
        if self.adapter.size:
            return learned.astype(np.float32)
        plain = np.stack([unit(item.title_vector + item.body_vector) for item in items])
        return np.hstack([learned, plain], dtype=np.float32)

    def learned(self, wording: sparse.csr_matrix, meanings: np.ndarray) -> np.ndarray:
        return learned_part(wording @ self._term_vectors, meanings, self.recipe)

    @cached_property
    def _term_vectors(self) -> np.ndarray:
        return self.documents.T @ self.coefficients

    def _with_neighbours(self, places: np.ndarray, wording: sparse.csr_matrix) -> np.ndarray:
        return unit(places + self.recipe.neighbours * self.neighbours.mean(places, normalize(wording), self.recipe))


def learned_part(from_words: np.ndarray, meanings: np.ndarray, recipe: Recipe) -> np.ndarray:
    """`from_words` is the meaning that the regression predicts, and then the themes."""
    predicted, themes = np.hsplit(from_words, [meanings.shape[1]])
    meant = unit(recipe.wording * unit(predicted) + recipe.own_meaning * meanings)
    return unit(np.hstack([meant, recipe.themes * unit(themes)]))


def with_adapted(
    learned: np.ndarray, titles: np.ndarray, bodies: np.ndarray, adapter: np.ndarray, recipe: Recipe
) -> np.ndarray:
    if not adapter.size:
        return learned
    for_titles, for_bodies = adapter
    titles, bodies = unit(exact_products(titles, for_titles.T)), unit(exact_products(bodies, for_bodies.T))
    return unit(np.hstack([learned, recipe.adapter * unit(titles + recipe.body_in_meaning * bodies)]))


def _in_context(segments: np.ndarray, weight: float) -> np.ndarray:
    """Each segment takes in those around it, and reaches further where the subject stays the same."""
    cosines_with_next = (segments[1:] * segments[:-1]).sum(axis=1, keepdims=True)
    passed_on = (weight / ALIKE_COSINE * cosines_with_next).clip(0, MOST_CONTEXT)
    widened, shares = segments.copy(), passed_on
    for distance in range(1, min(CONTEXT_REACH + 1, len(segments))):
        widened[distance:] += shares * segments[:-distance]
        widened[:-distance] += shares * segments[distance:]
        shares = shares[:-1] * passed_on[distance:]
    return unit(widened)
