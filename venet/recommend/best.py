"""`best`: content, topics and predicted audiences, combined by a ranker trained on a simulated cold start."""

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier

from venet.recommend.base import LectureLibrary, Recommender, days_of, watched_with, without_coviews_of
from venet.recommend.profiles import Audiences, Profiles

SHORTLIST = 150
MIN_WATCHED_LECTURES = 200
MIN_EXAMPLES = 200
COLD_SHARE = 0.2
MAX_COLD_LECTURES = 2000
MAX_TRAINING_QUERIES = 3000
SETTLED_DAYS = 365
FIRST_DAYS = 7
HALF_CONFIDENCE_COVIEWS = 5
BLEND = {"words": 1.0, "text_vector": 1.0, "topics": 0.7, "authors": 0.2}
"""Without enough co-views to learn from."""
OTHER_LANGUAGE_LOSS = 0.5
_DIRECTIONS = {"other_language": -1, "query_popularity": 0}
"""The chance may only fall with the first, and go either way with the second. It rises with every other signal."""

CONTENT_IN_SHORTLIST = 0.03


class Best(Recommender):
    """Shortlists candidates by a cheap sum, then scores each by its chance of being watched with the query."""

    def __init__(self, library: LectureLibrary) -> None:
        super().__init__()
        profiles = Profiles(library)
        self._coviews = library.coviews
        self._ranker = _trained_ranker(profiles, library.coviews)
        self._signals = Signals(profiles, Audiences(profiles, library.coviews) if self._ranker else None)
        days = days_of(library.lectures) if self._ranker else None
        # A lecture gathers its co-views over time, fastest at first.
        self._exposure = np.ones(len(library.lectures), np.float32)
        if days is not None:
            self._exposure = np.sqrt(((days + FIRST_DAYS) / SETTLED_DAYS).clip(max=1))
        if library.coviews.nnz and not self._ranker:
            self.notes.append("best has too few co-views to learn from. It adds them to content and topics.")

    def scored(self, queries: np.ndarray, candidates: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        rough = self._signals.rough(queries, candidates)
        seen = self._coviews[queries]
        rough *= self._exposure[candidates]
        among = seen[:, candidates].tocoo()
        rough[among.row, among.col] += _confidence(among.data)
        related = _shortlist(rough, candidates, max(SHORTLIST, 2 * top))
        signals = self._signals.of_pairs(queries, related)
        if self._ranker:
            chances = self._ranker.predict_proba(_columns(signals))[:, 1].reshape(related.shape)
        else:
            weights = {name: weight for name, weight in BLEND.items() if name in signals}
            chances = np.average([signals[name].clip(0, 1) for name in weights], axis=0, weights=[*weights.values()])
            chances *= 1 - OTHER_LANGUAGE_LOSS * signals["other_language"]
        chances *= np.minimum(self._exposure[queries, None], self._exposure[related])
        return related, 1 - (1 - chances) * (1 - _confidence(_cells(seen, related)))


class Signals:
    """The similarities that `best` combines. One cheap sum picks a shortlist, and only that gets them all."""

    def __init__(self, profiles: Profiles, audiences: Audiences | None) -> None:
        self._profiles = profiles
        self._audiences = audiences
        self._candidates = np.empty(0)
        self._candidate_rows = np.empty(0)

    def rough(self, queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        profiles = self._profiles
        audiences = self._audiences
        sides = [(CONTENT_IN_SHORTLIST * profiles.concepts[queries] / 2, profiles.concepts)]
        if profiles.text_vectors is not profiles.concepts:
            sides.append((CONTENT_IN_SHORTLIST * profiles.text_vectors[queries], profiles.text_vectors))
        if audiences:
            as_query = audiences.own[queries] + audiences.predicted[queries] + audiences.of_neighbours[queries]
            sides.append((as_query, audiences.as_candidate))
        if candidates is not self._candidates:  # every block of queries has the same ones
            self._candidates = candidates
            self._candidate_rows = np.hstack([side[candidates] for _, side in sides])
        return np.hstack([side for side, _ in sides]) @ self._candidate_rows.T

    def of_pairs(self, queries: np.ndarray, related: np.ndarray) -> dict[str, np.ndarray]:
        """The signals by name. Each is shaped like `related`, which has a row for each query."""
        profiles = self._profiles
        audiences = self._audiences
        ours = self._profiles.languages[queries, None]
        found = {name: _sparse_dots(rows, queries, related) for name, rows in profiles.terms.items()}
        theirs = profiles.languages[related]
        found["other_language"] = ((ours != theirs) & (ours >= 0) & (theirs >= 0)).astype(np.float32)
        by_text = {"text_vector": profiles.text_vectors[queries]}
        if audiences:
            by_text["coviewed_text_vector"] = audiences.shares[queries] @ profiles.text_vectors
            as_query = {name: getattr(audiences, name)[queries] for name in ("own", "predicted", "of_neighbours")}
            found |= _dots(
                as_query | {"audience": np.sum([*as_query.values()], axis=0)}, audiences.as_candidate, related
            )
            found["candidate_popularity"] = audiences.predicted_popularity[related]
            found["query_popularity"] = np.broadcast_to(audiences.popularity[queries, None], related.shape)
        return found | _dots(by_text, profiles.text_vectors, related)


def _trained_ranker(profiles: Profiles, coviews: sparse.csr_matrix) -> HistGradientBoostingClassifier | None:
    """A ranker that has learned to find the co-views that some lectures lose, as if new. None with too few."""
    watched = np.random.default_rng(0).permutation(np.flatnonzero(coviews.getnnz(axis=1)))
    if len(watched) < MIN_WATCHED_LECTURES:
        return None
    cold, others = np.split(watched, [min(MAX_COLD_LECTURES, int(COLD_SHARE * len(watched)))])
    queries = watched_with(coviews, others, cold)[:MAX_TRAINING_QUERIES]
    left = without_coviews_of(coviews, cold)
    if not left.nnz or not len(queries):
        return None
    signals = Signals(profiles, Audiences(profiles, left))
    related = _shortlist(signals.rough(queries, cold), cold, SHORTLIST)
    found = signals.of_pairs(queries, related)
    is_coviewed = _cells(coviews[queries], related) > 0
    if min(is_coviewed.sum(), (~is_coviewed).sum()) < MIN_EXAMPLES:
        return None
    directions = [_DIRECTIONS.get(name, 1) for name in found]
    ranker = HistGradientBoostingClassifier(
        max_iter=100, max_leaf_nodes=15, monotonic_cst=directions, early_stopping=False, random_state=0
    )
    return ranker.fit(_columns(found), is_coviewed.ravel())


def _shortlist(rough: np.ndarray, candidates: np.ndarray, count: int) -> np.ndarray:
    """The best candidates of each row. Of those that tie at the cut, the lower positions get in."""
    count = min(count, len(candidates))
    chosen = []
    for row in rough:
        last = np.partition(row, -count)[-count]
        chosen.append(np.concatenate([np.flatnonzero(row > last), np.flatnonzero(row == last)])[:count])
    return candidates[np.stack(chosen)]


def _columns(signals: dict[str, np.ndarray]) -> np.ndarray:
    return np.column_stack([each.ravel() for each in signals.values()])


def _cells(rows: sparse.csr_matrix, columns: np.ndarray) -> np.ndarray:
    return rows[np.arange(len(columns))[:, None], columns].toarray()


def _confidence(coviews: np.ndarray) -> np.ndarray:
    return coviews / (coviews + HALF_CONFIDENCE_COVIEWS)


def _dots(queries: dict[str, np.ndarray], candidates: np.ndarray, related: np.ndarray) -> dict[str, np.ndarray]:
    stacked = np.stack(list(queries.values()), axis=1)
    dots = np.stack([rows @ candidates[chosen].T for rows, chosen in zip(stacked, related, strict=True)], axis=1)
    return dict(zip(queries, dots, strict=True))


def _sparse_dots(rows: sparse.csr_matrix, queries: np.ndarray, related: np.ndarray) -> np.ndarray:
    query_row = np.zeros(rows.shape[1], np.float32)
    dots = np.empty(related.shape, np.float32)
    for position, query in enumerate(queries):
        cells = slice(*rows.indptr[query : query + 2])
        query_row[rows.indices[cells]] = rows.data[cells]
        dots[position] = rows[related[position]] @ query_row
        query_row[rows.indices[cells]] = 0
    return dots
