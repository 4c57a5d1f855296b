"""The challenge's baselines: each ranks by one distance, or by a sum of them."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.stats import rankdata

from venet.recommend.base import LectureLibrary, MissingFieldsError, Recommender, days_of
from venet.recommend.profiles import concepts, word_rows
from venet.vectors import unit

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
SAMPLED_LECTURES = 500
LEAST_SPREAD = 0.01
PENALTY = 1.0
MAX_TRAINING_QUERIES = 2000
QUERIES_PER_BLOCK = 50

MAX_CONCEPTS = 300
LECTURES_PER_CONCEPT = 2
TOPICS_PER_SEARCH = 256
EVENT_KINDS = ("event", "conference", "workshop")

Distance = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""From queries and candidates to a matrix."""

SGD_BATCH_SIZE = 256
SGD_STEPS = 20_000


class Baseline(Recommender):
    """The Manhattan distance over its features, each in units of its own standard deviation."""

    def __init__(self, method: str, library: LectureLibrary) -> None:
        super().__init__()
        self.distances: dict[str, Distance] = {}
        offered = Distances(library)
        needs = {}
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
        random = np.random.default_rng(0)
        watched = np.flatnonzero(library.coviews.getnnz(axis=1))
        chosen = random.permutation(watched)[:MAX_TRAINING_QUERIES]
        features = []
        targets = []
        for queries in np.array_split(chosen, math.ceil(len(chosen) / QUERIES_PER_BLOCK)):
            distances = np.stack([distance(queries, watched) for distance in self.distances.values()], axis=2)
            coviews = library.coviews[queries][:, watched].toarray()
            for query, row, counts in zip(queries, distances, coviews, strict=True):
                seen = np.flatnonzero(counts)
                others = np.flatnonzero((counts == 0) & (watched != query))
                drawn = random.permutation(others)[: len(seen)]
                last_rank = len(seen) + (1 + len(others)) / 2
                features.append(row[[*seen, *drawn]])
                targets.append(np.log([*rankdata(-counts[seen]), *np.full(len(drawn), last_rank)]))
        return np.vstack(features).astype(np.float64), np.concatenate(targets)

    def scored(self, queries: np.ndarray, candidates: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """The predicted logarithm, turned so that its least possible value scores 1 and its greatest 0."""
        least = self.weights.clip(max=0).sum()
        span = max(np.abs(self.weights).sum(), 1e-9)
        return candidates[None], (1 - (self._weighted_sum(queries, candidates) - least) / span).clip(0, 1)


class Distances:
    """Makes a library's distances. Each lies in 0..1, and is 1 where a lecture lacks what it needs.

    Each method raises MissingFieldsError when no lecture has its fields.
    """

    def __init__(self, library: LectureLibrary) -> None:
        self._library = library
        self._lectures = library.lectures

    def content(self) -> Distance:
        rows = self._words
        return lambda queries, candidates: 1 - (rows[candidates] @ rows[queries].T).toarray().T.clip(0, 1)

    def lsi(self) -> Distance:
        count = min(MAX_CONCEPTS, 1 + len(self._lectures) // LECTURES_PER_CONCEPT)
        directions, strengths = concepts(self._words, count)
        rows = unit(directions * strengths)
        return lambda queries, candidates: (1 - (rows[queries] @ rows[candidates].T).clip(-1, 1)) / 2

    def category(self) -> Distance:
        return self._taxonomy(False, "topic_ids of videos, with a topics table for their parents")

    def event(self) -> Distance:
        return self._taxonomy(True, f"topic_ids of videos that name topics whose kind is {' or '.join(EVENT_KINDS)}")

    def author(self) -> Distance:
        """An author is the logarithms of their average and total views. A lecture is the mean of its authors."""
        views = defaultdict(list)
        for each in self._lectures:
            for author in set(each.authors) if each.views is not None else ():
                views[author].append(each.views or 0)
        if not views:
            raise MissingFieldsError("authors and views of videos")
        authors = {name: np.log1p([sum(counts) / len(counts), sum(counts)]) for name, counts in views.items()}
        known = ([authors[name] for name in each.authors if name in authors] for each in self._lectures)
        points = np.array([np.mean(rows, axis=0) if rows else [np.nan, np.nan] for rows in known])
        points = (points / np.ptp([*authors.values()], axis=0).clip(1e-9)).T

        def distance(queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
            by_average, by_total = (abs(axis[queries, None] - axis[candidates]) for axis in points)
            return np.nan_to_num((by_average + by_total) / 2, nan=1)

        return distance

    def time(self) -> Distance:
        """The share of the site's life for which the two were not both on it."""
        if (days := days_of(self._lectures)) is None:
            raise MissingFieldsError("published dates of videos")
        shares = (days / max(days[np.isfinite(days)].max(), 1)).clip(max=1)
        return lambda queries, candidates: 1 - np.minimum(shares[queries, None], shares[candidates])

    @cached_property
    def _words(self) -> sparse.csr_matrix:
        rows = word_rows(self._library)
        if not rows.nnz:
            raise MissingFieldsError("titles, descriptions, slide_titles or captions of videos")
        return rows

    def _taxonomy(self, of_events: bool, needs: str) -> Distance:
        topics = self._library.topics

        def belongs(topic_id: str) -> bool:
            kind = (topics[topic_id].kind or "").lower() if topic_id in topics else ""
            return any(word in kind for word in EVENT_KINDS) == of_events

        filed = [[*filter(belongs, each.topic_ids)] for each in self._lectures]
        if not any(filed):
            raise MissingFieldsError(needs)
        return _Taxonomy([(child, each.parent_id) for child, each in topics.items() if each.parent_id], filed)


class _Taxonomy:
    """The shortest undirected path between any topic of one lecture and any topic of the other."""

    def __init__(self, edges: list[tuple[str, str]], filed: list[list[str]]) -> None:
        names = {name for group in (*edges, *filed) for name in group}
        nodes = {name: number for number, name in enumerate(sorted(names))}
        children, parents = np.array([[nodes[name] for name in edge] for edge in edges], np.int32).reshape(-1, 2).T
        # The extra node has no edges. Lectures without topics lie there.
        self._nowhere = len(nodes)
        self._graph = sparse.csr_matrix((np.ones(len(edges)), (children, parents)), (len(nodes) + 1,) * 2)
        self._filed = [[nodes[name] for name in names] or [self._nowhere] for names in filed]
        _, trees = csgraph.connected_components(self._graph, directed=False)
        _, starts = np.unique(trees, return_index=True)
        reach = csgraph.dijkstra(self._graph, directed=False, indices=starts, unweighted=True, min_only=True).max()
        self._beyond_any_path = 2 * reach + 1

    def __call__(self, queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        ours, owners = self._topics_of(queries)
        theirs, their_owners = self._topics_of(candidates)
        _, starts = np.unique(their_owners, return_index=True)
        nearest = np.full((len(queries), len(candidates)), np.inf, np.float32)
        for first in range(0, len(ours), TOPICS_PER_SEARCH):
            some = slice(first, first + TOPICS_PER_SEARCH)
            paths = csgraph.johnson(self._graph, directed=False, indices=ours[some], unweighted=True)
            paths[:, self._nowhere] = np.inf
            for owner, row in zip(owners[some], np.minimum.reduceat(paths[:, theirs], starts, axis=1), strict=True):
                np.minimum(nearest[owner], row, out=nearest[owner])
        return (nearest / self._beyond_any_path).clip(max=1)

    def _topics_of(self, lectures: np.ndarray) -> np.ndarray:
        """Two rows: each topic, and which of these lectures it is of."""
        return np.array([(topic, position) for position, each in enumerate(lectures) for topic in self._filed[each]]).T


def fit_by_sgd(features: np.ndarray, targets: np.ndarray, penalty: float) -> tuple[np.ndarray, float]:
    """Ridge regression: the weights and the intercept that minimise (|Xw + b - y|² + penalty |w|²) / 2m.

    The columns are centred and scaled, so that one step size suits all. The later steps are averaged, which removes
    the noise of the batches.
    """
    count = len(features)
    random = np.random.default_rng(0)
    scales = np.sqrt(features.var(axis=0) + penalty / count).clip(1e-9)
    rows = (features - features.mean(axis=0)) / scales
    wanted = targets - targets.mean()
    shrinking = penalty / count / scales**2
    step_size = 0.5 / features.shape[1]
    weights, total = np.zeros((2, features.shape[1]))
    for step in range(SGD_STEPS):
        batch = random.integers(count, size=SGD_BATCH_SIZE)
        errors = rows[batch] @ weights - wanted[batch]
        weights -= step_size * (errors @ rows[batch] / SGD_BATCH_SIZE + shrinking * weights)
        if step >= SGD_STEPS // 2:
            total += weights
    found = total / (SGD_STEPS - SGD_STEPS // 2) / scales
    return found, float(targets.mean() - features.mean(axis=0) @ found)
