"""How `venet-plus` embeds a video or an exercise, from what it has learned of the course.

An item has two kinds of features: the TF-IDF weights of its terms, and its *text vector*, which is the whitened sum of
the encoder's vectors for its title and its body. A ridge regression predicts a better text vector from the terms.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from venet.models.plus.reading import Item, Terms
from venet.vectors import blocks, exact_products, split_rows, summing, unit, unit_rows

VIDEO_TITLE, VIDEO_BODY, EXERCISE_TITLE, EXERCISE_BODY = range(4)
"""The kinds of text."""

ALIKE_COSINE = 0.4
MOST_CONTEXT = 0.85
CONTEXT_REACH = 4

MAX_NEIGHBOURS = 6
VIDEOS_PER_NEIGHBOUR = 20
NEIGHBOUR_TEMPERATURE = 0.1
SAME_COSINE = 0.999


@dataclass(frozen=True)
class Recipe:
    """How much each part of the model counts. A weight of 0 leaves that part out, which is how it is ablated.

    The weights were chosen by the mean over all the courses of benchmarks/README.md. Checkpoints store them by name.
    """

    speaks_tex: bool = True
    whitening: float = 0.45
    """The power to which the spread along each direction is evened out. 0.5 makes all equal."""
    wording: float = 1.0
    """The text vector that the ridge regression predicts from an item's terms."""
    own_meaning: float = 0.4
    """The item's own text vector, beside the predicted one."""
    ridge_penalty: float = 3.0
    title_in_wording: float = 0.35
    """The title's term weights, beside 1 for the body's."""
    body_in_meaning: float = 0.65
    """The body's vector, beside 1 for the title's."""
    links: float = 1.0
    siblings: float = 4.0
    """The other questions with the same title."""
    themes: float = 0.6
    """Latent semantic analysis (LSA) of the term weights, which needs no encoder."""
    neighbours_in_training: float = 0.7
    neighbours: float = 0.5
    wording_in_neighbours: float = 0.4
    """The cosine of the term weights, beside that of the embeddings, in finding the nearest videos."""
    hubness: float = 0.0
    best_segments: float = 0.0
    """This and `hubness` have no effect, but checkpoints hold them."""
    context: float = 0.5
    """The segments around a segment."""
    half_trust_items: int = 10
    """With this many videos and titles, what is learned from them counts as much as the plain encoder."""
    adapter: float = 0.7
    """The trained layers on the encoder, beside 1 for the regression and LSA together."""


@dataclass
class Featuriser:
    """Gives an item's term weights and whitened vectors, which are what the regression is learned from."""

    recipe: Recipe
    terms: Terms
    centres: np.ndarray
    """The mean vector of each kind of text. It is that kind's style, not its subject."""
    whitener: np.ndarray

    def term_counts(self, items: Sequence[Item]) -> sparse.csr_matrix:
        """A row for each item's title, and then for each of its parts."""
        texts = [text for item in items for text in (item.title, *item.parts)]
        return self.terms.counts(texts, [item.language for item in items for _ in range(1 + len(item.parts))])

    def term_weights(self, items: Sequence[Item], counts: sparse.csr_matrix) -> sparse.csr_matrix:
        """One row an item, from their `term_counts`."""
        rows = self.terms.weighted(summing([size for item in items for size in (1, len(item.parts))]) @ counts)
        rows.sort_indices()
        titles = rows[::2]
        bodies = rows[1::2]
        return self.recipe.title_in_wording * titles + bodies

    def titles_and_bodies(self, items: Sequence[Item], title_kind: int) -> tuple[np.ndarray, np.ndarray]:
        titles = self.whitened(np.stack([item.title_vector for item in items]), title_kind)
        bodies = self.whitened(np.stack([item.body_vector for item in items]), title_kind + 1)
        return titles, bodies

    def whitened(self, vectors: np.ndarray, kind: int) -> np.ndarray:
        # In single precision, a row's last digit would depend on the rows that are multiplied with it.
        turned = ((vectors - self.centres[kind]) @ self._exact_whitener).astype(np.float32)
        return unit(turned) * vectors.any(axis=-1, keepdims=True)

    @cached_property
    def _exact_whitener(self) -> np.ndarray:
        return self.whitener.astype(np.float64)


class Neighbours:
    """Finds an item's nearest videos. A lesson has several, and a link that holds for one as a rule holds for all."""

    def __init__(self, videos: np.ndarray, term_weights: sparse.csr_matrix) -> None:
        self.videos = videos
        self._weights_by_term = term_weights.T.tocsr()

    def mean(self, embeddings: np.ndarray, term_weights: sparse.csr_matrix, recipe: Recipe) -> np.ndarray:
        """For each embedding, the weighted mean of its nearest videos. In a very small course there are none."""
        count = min(MAX_NEIGHBOURS, len(self.videos) // VIDEOS_PER_NEIGHBOUR)
        means = np.zeros_like(embeddings)
        if not count:
            return means
        for rows in blocks(len(embeddings)):
            cosines = embeddings[rows] @ self.videos.T
            bonuses = recipe.wording_in_neighbours * (term_weights[rows] @ self._weights_by_term).toarray()
            similarities = cosines + bonuses
            similarities[cosines > SAME_COSINE] = -2  # a video is not its own neighbour
            nearest = np.sort(np.argpartition(-similarities, count, axis=1)[:, :count])
            # Taken again one by one, since the last digit of a matrix product depends on the other rows.
            chosen = self.videos[nearest]
            exact = (chosen * embeddings[rows, None]).sum(axis=2)
            exact = np.where(exact > SAME_COSINE, -2, exact + np.take_along_axis(bonuses, nearest, axis=1))
            weights = np.exp(exact / NEIGHBOUR_TEMPERATURE)
            means[rows] = unit((weights[:, :, None] * chosen).sum(axis=1))
        return means * embeddings.any(axis=1, keepdims=True)


class TermVectors:
    """What each term adds to an item's vector. A term's is worked out when it first comes, since a query has few."""

    def __init__(self, documents: sparse.csr_matrix, coefficients: np.ndarray) -> None:
        self._documents_by_term = documents.T.tocsr()
        self._coefficients = np.ascontiguousarray(coefficients)
        term_count = documents.shape[1]
        self._vectors = np.empty((term_count, coefficients.shape[1]), np.result_type(documents.dtype, coefficients))
        """Filled from the top, so that the system supplies only the memory that is used."""
        self._rows = np.full(term_count, -1, np.int32)
        self._filling = threading.Lock()

    def summed(self, term_weights: sparse.csr_matrix) -> np.ndarray:
        terms = term_weights.indices
        with self._filling:
            if len(new := np.unique(terms[self._rows[terms] < 0])):
                rows = self._rows.max() + 1 + np.arange(len(new))
                self._vectors[rows] = self._documents_by_term[new] @ self._coefficients
                self._rows[new] = rows
        by_row = sparse.csr_matrix((term_weights.data, self._rows[terms], term_weights.indptr), term_weights.shape)
        return by_row @ self._vectors


@dataclass
class Embedder:
    """Gives each item an embedding: its learned vector, then the encoder's, adapted or plain.

    The dot product of two embeddings is their similarity.
    """

    features: Featuriser
    learned_share: float
    """How much the learned vector counts beside the plain encoder's, from 0 to 1."""
    documents: sparse.csr_matrix
    """The term weights that the regression was solved over."""
    coefficients: np.ndarray
    """The regression and then LSA, by document. That is far smaller than a weight for each term."""
    neighbours: Neighbours
    titles: dict[str, int]
    """The row of `pooled` for each exercise title."""
    pooled: np.ndarray
    """What the questions with one title have in common."""
    adapter: np.ndarray
    """The layer for titles and the one for bodies. For a small course it is empty."""

    @property
    def recipe(self) -> Recipe:
        return self.features.recipe

    def embed_videos(self, items: Sequence[Item], segment_counts: Sequence[int]) -> list[np.ndarray]:
        """For each video, one row for the whole of it, then one a segment."""
        features = self.features
        counts = features.term_counts(items)
        first_parts = 1 + np.cumsum([0, *(1 + len(item.parts) for item in items[:-1])])
        segment_rows = [first + np.arange(count) for first, count in zip(first_parts, segment_counts, strict=True)]
        segment_weights = features.terms.weighted(counts[np.concatenate(segment_rows)])
        # The rows are first those of the whole videos, and then all segments.
        term_weights = sparse.vstack([features.term_weights(items, counts), segment_weights], "csr")

        segment_vectors = np.vstack([item.part_vectors[:n] for item, n in zip(items, segment_counts, strict=True)])
        titles, bodies = features.titles_and_bodies(items, VIDEO_TITLE)
        segments = features.whitened(segment_vectors, VIDEO_BODY)
        text_vectors = np.vstack([title_plus_body(titles, bodies, self.recipe), segments])
        titles = np.vstack([titles, np.zeros_like(segments)])
        bodies = np.vstack([bodies, segments])

        learned = self._learned(term_weights, text_vectors, titles, bodies)
        for own in split_rows(learned[len(items) :], segment_counts):
            own[:] = _in_context(own, self.recipe.context)
        rows = self._with_neighbours(learned, term_weights)
        if not self.adapter.size:
            plain = np.vstack([*(unit(item.title_vector + item.body_vector) for item in items), segment_vectors])
            rows = np.hstack([self.learned_share * rows, (1 - self.learned_share) * plain])
        by_video = zip(rows, split_rows(rows[len(items) :], segment_counts), strict=False)
        return [np.vstack([whole, own], dtype=np.float32) for whole, own in by_video]

    def embed_exercises(self, items: Sequence[Item]) -> np.ndarray:
        term_weights = self.features.term_weights(items, self.features.term_counts(items))
        titles, bodies = self.features.titles_and_bodies(items, EXERCISE_TITLE)
        own = self._learned(term_weights, title_plus_body(titles, bodies, self.recipe), titles, bodies)
        for row, item in zip(own, items, strict=True):
            if item.title in self.titles:
                row += self.recipe.siblings * self.pooled[self.titles[item.title]]
        learned = self._with_neighbours(unit(own), term_weights)
        if self.adapter.size:
            return learned.astype(np.float32)
        plain = np.stack([unit(item.title_vector + item.body_vector) for item in items])
        return np.hstack([learned, plain], dtype=np.float32)

    def _learned(
        self, term_weights: sparse.csr_matrix, text_vectors: np.ndarray, titles: np.ndarray, bodies: np.ndarray
    ) -> np.ndarray:
        learned = learned_vectors(self._term_vectors.summed(term_weights), text_vectors, self.recipe)
        return with_adapted(learned, titles, bodies, self.adapter, self.recipe)

    def _with_neighbours(self, embeddings: np.ndarray, term_weights: sparse.csr_matrix) -> np.ndarray:
        nearby = self.neighbours.mean(embeddings, unit_rows(term_weights), self.recipe)
        return unit(embeddings + self.recipe.neighbours * nearby)

    @cached_property
    def _term_vectors(self) -> TermVectors:
        return TermVectors(self.documents, self.coefficients)


def title_plus_body(titles: np.ndarray, bodies: np.ndarray, recipe: Recipe) -> np.ndarray:
    return unit(titles + recipe.body_in_meaning * bodies)


def learned_vectors(from_terms: np.ndarray, text_vectors: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Blends the text vectors with `from_terms`, which holds the regression's prediction of them and then LSA."""
    predicted, lsa = np.hsplit(from_terms, [text_vectors.shape[1]])
    blended = unit(recipe.wording * unit(predicted) + recipe.own_meaning * text_vectors)
    return unit(np.hstack([blended, recipe.themes * unit(lsa)]))


def with_adapted(
    learned: np.ndarray, titles: np.ndarray, bodies: np.ndarray, adapter: np.ndarray, recipe: Recipe
) -> np.ndarray:
    """The learned vectors, followed by the adapter's if there is one."""
    if not adapter.size:
        return learned
    for_titles, for_bodies = adapter
    titles = unit(exact_products(titles, for_titles.T))
    bodies = unit(exact_products(bodies, for_bodies.T))
    return unit(np.hstack([learned, recipe.adapter * title_plus_body(titles, bodies, recipe)]))


def _in_context(segments: np.ndarray, weight: float) -> np.ndarray:
    """Each segment takes in those around it, and reaches further where the subject stays the same."""
    cosines_with_next = (segments[1:] * segments[:-1]).sum(axis=1, keepdims=True)
    passed_on = (weight / ALIKE_COSINE * cosines_with_next).clip(0, MOST_CONTEXT)
    widened = segments.copy()
    shares = passed_on
    for distance in range(1, min(CONTEXT_REACH + 1, len(segments))):
        widened[distance:] += shares * segments[:-distance]
        widened[:-distance] += shares * segments[distance:]
        shares = shares[:-1] * passed_on[distance:]
    return unit(widened)
