"""Learning a course's space: what its words mean, from its own titles and texts, and from its links."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from venet.evaluation.split import Links
from venet.models.plus.neighbours import Neighbours
from venet.models.plus.reading import Item
from venet.models.plus.recipe import Recipe
from venet.models.plus.space import EXERCISE_BODY, EXERCISE_TITLE, VIDEO_TITLE, Space
from venet.models.plus.terms import Terms
from venet.vectors import blocks, dot_products, unit

MAX_DOCUMENTS = 10_000
"""The regression holds a number for each pair of them. Of a larger course, it takes a sample."""
MAX_THEMES, DOCUMENTS_PER_THEME = 384, 8
NOISE_FLOOR = 0.3
"""Directions with less than this share of the mean spread are not blown up by whitening."""
WRONG_WEIGHT = 0.5
"""Two wrongly matched items are still alike, so a full step apart would take their own subject from both."""
PRIOR_TEXTS = 10
"""The mean of very few texts is their subject, so it is shrunk as if this many more were zeros."""


class Learner:
    """A document is a video, or all questions with one title. Videos come first."""

    def __init__(self, videos: Sequence[Item], exercises: Sequence[Item], recipe: Recipe, seed: int) -> None:
        by_title = defaultdict(list)
        for position, item in enumerate(exercises):
            by_title[item.title or position].append(position)
        self._video_count, self._groups = len(videos), list(by_title.values())
        self._titles = {title: row for row, title in enumerate(by_title) if isinstance(title, str)}
        self._group_of = {position: row for row, group in enumerate(self._groups) for position in group}
        members = [[exercises[position] for position in group] for group in self._groups]
        pooled = [*map(_pooled, members)]
        items = [*videos, *pooled]
        others = 1 + np.random.default_rng(seed).permutation(len(items) - 1)
        self._sample = np.sort([0, *others[: MAX_DOCUMENTS - 1]])  # it always holds a video

        sampled = [items[row] for row in self._sample]
        terms = Terms.of([" ".join([item.title, *item.parts]) for item in sampled], [item.language for item in sampled])
        trust = len(items) / (len(items) + recipe.half_trust_items)
        space = Space(recipe, terms, trust, *_whitening(videos, pooled, recipe.whitening), sparse.csr_matrix((0, 0)))
        self._wording = normalize(sparse.vstack([space.wording(items[rows]) for rows in blocks(len(items))], "csr"))
        self._space = replace(space, documents=self._wording[self._sample])
        self._meanings = np.vstack([space.meanings(videos, VIDEO_TITLE), space.meanings(pooled, EXERCISE_TITLE)])
        # Unlike questions under one title, such as "Homework", agree on little and lend each other little.
        bodies = (space.whitened(np.stack([item.body_vector for item in each]), EXERCISE_BODY) for each in members)
        self._agreement = np.array([np.square(each.mean(axis=0)).sum() for each in bodies])
        kernel = dot_products(self._space.documents)
        self._themes = _themes(kernel)
        kernel[np.diag_indices(len(kernel))] += recipe.ridge_penalty
        self._factor = linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)
        first = unit(self._fitted(self._meanings)[1][:, : self._meanings.shape[1]])
        nearby = self._neighbours(first).mean(first, self._wording, recipe)
        self._targets = unit(self._meanings + recipe.neighbours_in_training * nearby)

    def space(self, links: Links, wrong: Links) -> Space:
        """A document's words are taught to predict its meaning, its neighbours' and that of what it is linked to.

        What a reviewer has marked as wrong for it is taken away.
        """
        count, pulls = self._video_count, self._partners(links) - WRONG_WEIGHT * self._partners(wrong)
        space, places = self._fitted(unit(self._targets + self._space.recipe.links * pulls))
        space.neighbours, space.titles = self._neighbours(places), self._titles
        space.pooled = places[count:] * self._agreement[:, None]
        return space

    def _partners(self, links: Links) -> np.ndarray:
        """For each document, the direction of those that it is paired with."""
        count, partners = self._video_count, np.zeros_like(self._meanings)
        for video, group in sorted({(video, count + self._group_of[n]) for video, some in links.items() for n in some}):
            partners[video] += self._targets[group]
            partners[group] += self._targets[video]
        return unit(partners)

    def _neighbours(self, places: np.ndarray) -> Neighbours:
        videos = self._sample[self._sample < self._video_count]
        return Neighbours.among(places[videos], self._wording[videos])

    def _fitted(self, targets: np.ndarray) -> tuple[Space, np.ndarray]:
        """A space with this regression, and each document's learned vector in it."""
        coefficients = linalg.cho_solve(self._factor, targets[self._sample], check_finite=False)
        space = replace(self._space, coefficients=np.hstack([coefficients, self._themes]))
        return space, space.learned(self._wording, self._meanings)


def _pooled(questions: Sequence[Item]) -> Item:
    parts = [" ".join(question.parts) for question in questions]
    return questions[0]._replace(parts=parts, part_vectors=np.stack([each.body_vector for each in questions]))


def _whitening(videos: Sequence[Item], exercises: Sequence[Item], power: float) -> tuple[np.ndarray, np.ndarray]:
    """All of a course's texts are alike to the encoder. Whitening stretches the directions in which they differ."""
    centres, centred = [], []
    for items in (videos, exercises):
        for vectors in (
            np.stack([each.title_vector for each in items]),
            np.stack([each.body_vector for each in items]),
        ):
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
