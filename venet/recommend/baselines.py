"""The challenge's baselines: each ranks by one distance, or by a sum of them."""

import math

import numpy as np
from scipy.stats import rankdata

from venet.recommend.base import MissingFieldsError, Recommender
from venet.recommend.distances import Distance, Distances
from venet.recommend.lectures import LectureLibrary
from venet.recommend.ridge import fit_by_sgd

_HYBRID = ("content", "category", "event", "author")
FEATURES = {
    "content": ("content",),
    "lsi": ("lsi",),
    "graph": ("category", "event"),
    "author": ("author",),
    "hybrid": _HYBRID,
    "temporal": (*_HYBRID, "time"),
    "weighted": (*_HYBRID, "time"),
}
SAMPLED_LECTURES, LEAST_SPREAD = 500, 0.01
PENALTY = 1.0
MAX_TRAINING_QUERIES, QUERIES_PER_BLOCK = 2000, 50


class Baseline(Recommender):
    """The Manhattan distance over its features, each in units of its own standard deviation."""

    def __init__(self, method: str, library: LectureLibrary) -> None:
        super().__init__()
        self.distances: dict[str, Distance] = {}
        offered, needs = Distances(library), {}
        for name in FEATURES[method]:
            try:
                self.distances[name] = getattr(offered, name)()
            except MissingFieldsError as error:
                needs[name] = str(error)
        if not self.distances:
            raise MissingFieldsError(f"The method {method} needs {'; or '.join(needs.values())}. The lake has none.")
        if method != "graph":  # either taxonomy is all that it needs
            self.notes = [f"{method} leaves out {name}, which needs {fields}." for name, fields in needs.items()]
        sample = np.random.default_rng(0).permutation(len(library.lectures))[:SAMPLED_LECTURES]
        is_pair = sample[:, None] != sample
        spreads = [np.std(each(sample, sample)[is_pair]) if is_pair.any() else 0 for each in self.distances.values()]
        self.weights = 1 / np.clip(spreads, LEAST_SPREAD, None)

    def scored(self, queries: np.ndarray, candidates: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        return candidates[None], (1 - self._weighted_sum(queries, candidates) / self.weights.sum()).clip(0, 1)

    def _weighted_sum(self, queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        total = np.zeros((len(queries), len(candidates)))
        for weight, distance in zip(self.weights, self.distances.values(), strict=True):
            total += weight * distance(queries, candidates)
        return total


class Weighted(Baseline):
    """A weighted sum of the distances predicts the logarithm of a pair's rank by co-views."""

    def __init__(self, library: LectureLibrary) -> None:
        if not library.coviews.nnz:
            raise MissingFieldsError("The method weighted needs a coviews table to learn from. The lake has none.")
        super().__init__("weighted", library)
        self.weights, self.intercept = fit_by_sgd(*self.examples(library), PENALTY)

    def examples(self, library: LectureLibrary) -> tuple[np.ndarray, np.ndarray]:
        """A query's co-viewed lectures, and as many of the others, which all tie for the last rank."""
        random, watched = np.random.default_rng(0), np.flatnonzero(library.coviews.getnnz(axis=1))
        chosen = random.permutation(watched)[:MAX_TRAINING_QUERIES]
        features, targets = [], []
        for queries in np.array_split(chosen, math.ceil(len(chosen) / QUERIES_PER_BLOCK)):
            distances = np.stack([distance(queries, watched) for distance in self.distances.values()], axis=2)
            coviews = library.coviews[queries][:, watched].toarray()
            for query, row, counts in zip(queries, distances, coviews, strict=True):
                seen, others = np.flatnonzero(counts), np.flatnonzero((counts == 0) & (watched != query))
                drawn = random.permutation(others)[: len(seen)]
                last_rank = len(seen) + (1 + len(others)) / 2
                features.append(row[[*seen, *drawn]])
                targets.append(np.log([*rankdata(-counts[seen]), *np.full(len(drawn), last_rank)]))
        return np.vstack(features).astype(np.float64), np.concatenate(targets)

    def scored(self, queries: np.ndarray, candidates: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """The predicted logarithm, turned so that its least possible value scores 1 and its greatest 0."""
        least, span = self.weights.clip(max=0).sum(), max(np.abs(self.weights).sum(), 1e-9)
        return candidates[None], (1 - (self._weighted_sum(queries, candidates) - least) / span).clip(0, 1)
