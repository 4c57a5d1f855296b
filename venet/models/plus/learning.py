"""Learning a course's space: what its words mean, from its own titles and texts, and from its links."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from venet.models.content import Links
from venet.models.plus.neighbours import Neighbours
from venet.models.plus.reading import Item
from venet.models.plus.recipe import Recipe
from venet.models.plus.space import (
    EXERCISE_BODY,
    EXERCISE_TITLE,
    VIDEO_BODY,
    VIDEO_TITLE,
    Reader,
    Space,
    learned_part,
    with_adapted,
)
from venet.models.plus.terms import Terms
from venet.vectors import blocks, dot_products, unit

MAX_DOCUMENTS = 10_000
"""The regression holds a number for each pair of them. Of a larger course, it takes a sample."""
MAX_THEMES, DOCUMENTS_PER_THEME = 384, 8
NOISE_FLOOR = 0.3
"""Directions with less than this share of the mean spread are not blown up by whitening."""
WRONG_WEIGHT = 0.5
"""Two wrongly matched items are still alike, so a full step apart would take their own subject from both."""
_LEAST_TITLES_TO_ADAPT = 500
"""A smaller course cannot fill one step of the adapter's training."""
PRIOR_TEXTS = 10
"""The mean of very few texts is their subject, so it is shrunk as if this many more were zeros."""


class Learner:
    """Learns a space from documents. A document is a video, or all questions with one title. Videos come first."""

    def __init__(
        self, videos: Sequence[Item], exercises: Sequence[Item], recipe: Recipe, seed: int, device: str = "cpu"
    ) -> None:
        by_title = defaultdict(list)
        for position, item in enumerate(exercises):
            by_title[item.title or position].append(position)  # a question without a title stands alone
        groups = [[exercises[position] for position in positions] for positions in by_title.values()]
        self._titles = {title: group for group, title in enumerate(by_title) if isinstance(title, str)}
        self._group_of = {position: group for group, each in enumerate(by_title.values()) for position in each}
        self._recipe, self._video_count, self._seed, self._device = recipe, len(videos), seed, device

        pooled = [_pooled(questions) for questions in groups]
        documents = [*videos, *pooled]
        self._sample = _sample(len(documents), seed)
        terms = Terms._of_items(documents[row] for row in self._sample)
        trust = len(documents) / (len(documents) + recipe.half_trust_items)
        reader = self._reader = Reader(recipe, terms, trust, *_whitening(videos, pooled, recipe.whitening))
        wordings = [reader.wording(documents[rows]) for rows in blocks(len(documents))]
        self._wording = normalize(sparse.vstack(wordings, "csr"))
        sides = reader._titles_and_bodies(videos, VIDEO_TITLE), reader._titles_and_bodies(pooled, EXERCISE_TITLE)
        self._title_vectors, self._body_vectors = map(np.vstack, zip(*sides, strict=True))
        self._meanings = unit(self._title_vectors + recipe.body_in_meaning * self._body_vectors)
        self._documents = documents
        self._agreement = np.array([_agreement(questions, reader) for questions in groups])

        self._sampled_wording = self._wording[self._sample]
        kernel = dot_products(self._sampled_wording)
        self._themes = _themes(kernel)
        kernel[np.diag_indices(len(kernel))] += recipe.ridge_penalty
        self._factor = linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)
        self._targets = self._meanings_with_neighbours()

    def space(self, links: Links, wrong: Links) -> Space:
        """A document's words are taught to predict its meaning, its neighbours' and that of what it is linked to.

        What a reviewer has marked as wrong for it is taken away.
        """
        pulls = self._partners(links) - WRONG_WEIGHT * self._partners(wrong)
        coefficients, places = self._fitted(unit(self._targets + self._recipe.links * pulls))
        reader, adapter = self._reader, self._adapter(links, wrong)
        places = with_adapted(places, self._title_vectors, self._body_vectors, adapter, self._recipe)
        return Space(
            *(reader.recipe, reader.terms, reader.trust, reader.centres, reader.whitener),
            documents=self._sampled_wording,
            coefficients=coefficients,
            neighbours=self._neighbours(places),
            titles=self._titles,
            pooled=places[self._video_count :] * self._agreement[:, None],
            adapter=adapter,
        )

    def _adapter(self, links: Links, wrong: Links) -> np.ndarray:
        if not self._recipe.adapter or self._title_vectors.any(axis=1).sum() < _LEAST_TITLES_TO_ADAPT:
            return np.empty(0, np.float32)
        from venet.models.plus.adapter import Texts, train_adapter  # a small course does without torch

        parts = [
            self._reader.whitened(item.part_vectors, VIDEO_BODY if row < self._video_count else EXERCISE_BODY)
            for row, item in enumerate(self._documents)
        ]
        texts = Texts(self._title_vectors, self._body_vectors, [each.astype(np.float16) for each in parts])
        links, wrong = (self._between_documents(each if self._recipe.links else {}) for each in (links, wrong))
        return train_adapter(texts, links, wrong, self._recipe.body_in_meaning, self._seed, self._device)

    def _between_documents(self, links: Links) -> Links:
        return {
            video: sorted({self._video_count + self._group_of[exercise] for exercise in exercises})
            for video, exercises in sorted(links.items())
        }

    def _meanings_with_neighbours(self) -> np.ndarray:
        """A first regression, on each document's own meaning, finds its neighbours."""
        _, places = self._fitted(self._meanings)
        without_themes = unit(places[:, : self._meanings.shape[1]])
        nearby = self._neighbours(without_themes).mean(without_themes, self._wording, self._recipe)
        return unit(self._meanings + self._recipe.neighbours_in_training * nearby)

    def _partners(self, links: Links) -> np.ndarray:
        """For each document, the direction of those that it is paired with."""
        partners = np.zeros_like(self._meanings)
        for video, documents in self._between_documents(links).items():
            for document in documents:
                partners[video] += self._targets[document]
                partners[document] += self._targets[video]
        return unit(partners)

    def _neighbours(self, places: np.ndarray) -> Neighbours:
        videos = self._sample[self._sample < self._video_count]
        return Neighbours.among(places[videos], self._wording[videos])

    def _fitted(self, targets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The coefficients of a space that predicts these, and each document's learned vector in it."""
        regression = linalg.cho_solve(self._factor, targets[self._sample], check_finite=False)
        coefficients = np.hstack([regression, self._themes])
        term_vectors = self._sampled_wording.T @ coefficients
        return coefficients, learned_part(self._wording @ term_vectors, self._meanings, self._recipe)


def _sample(count: int, seed: int) -> np.ndarray:
    """The documents that the regression is solved over. The first is always one, so that it holds a video."""
    others = 1 + np.random.default_rng(seed).permutation(count - 1)
    return np.sort([0, *others[: MAX_DOCUMENTS - 1]])


def _agreement(questions: Sequence[Item], reader: Reader) -> float:
    """Unlike questions under one title, such as "Homework", agree on little and lend each other little."""
    bodies = reader.whitened(np.stack([each.body_vector for each in questions]), EXERCISE_BODY)
    return np.square(bodies.mean(axis=0)).sum()


def _pooled(questions: Sequence[Item]) -> Item:
    parts = [" ".join(question.parts) for question in questions]
    return questions[0]._replace(parts=parts, part_vectors=np.stack([each.body_vector for each in questions]))


def _whitening(videos: Sequence[Item], exercises: Sequence[Item], power: float) -> tuple[np.ndarray, np.ndarray]:
    """All of a course's texts are alike to the encoder. Whitening stretches the directions in which they differ."""
    centres, centred = [], []
    for items in (videos, exercises):
        titles, bodies = [each.title_vector for each in items], [each.body_vector for each in items]
        for vectors in (np.stack(titles), np.stack(bodies)):
            present = vectors[vectors.any(axis=1)]
            centres.append(present.sum(axis=0) / (len(present) + PRIOR_TEXTS))
            centred.append(unit(present - centres[-1]))
    rows = np.vstack(centred).astype(np.float64)
    spreads, directions = np.linalg.eigh(rows.T @ rows)
    scales = (spreads / max(spreads.mean(), 1e-9) + NOISE_FLOOR) ** -power
    return np.stack(centres), ((directions * scales) @ directions.T).astype(np.float32)


def _themes(kernel: np.ndarray) -> np.ndarray:
    """The main directions of the wording, each scaled to count the same."""
    count = min(MAX_THEMES, 1 + len(kernel) // DOCUMENTS_PER_THEME)
    directions, strengths, _ = randomized_svd(kernel, count, n_iter=3, random_state=0)
    return directions * (strengths > 1e-3) / strengths.clip(1e-3)
