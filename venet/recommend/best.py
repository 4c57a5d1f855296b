"""`best`: content, topics and predicted audiences, combined by a ranker trained on a simulated cold start."""

import numpy as np
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier

from venet.recommend.audiences import Audiences
from venet.recommend.base import Recommender
from venet.recommend.lectures import LectureLibrary, days_of, watched_with, without_coviews_of
from venet.recommend.profiles import Profiles
from venet.recommend.signals import Signals

SHORTLIST = 150
MIN_WATCHED_LECTURES, MIN_EXAMPLES = 200, 200
COLD_SHARE, MAX_COLD_LECTURES, MAX_TRAINING_QUERIES = 0.2, 2000, 3000
SETTLED_DAYS, FIRST_DAYS = 365, 7
HALF_SURE_COVIEWS = 5
BLEND = {"words": 1.0, "meaning": 1.0, "topics": 0.7, "authors": 0.2}
"""Without enough co-views to learn from."""
OTHER_LANGUAGE_LOSS = 0.5
_DIRECTIONS = {"other_language": -1, "query_popularity": 0}
"""The chance may only fall with the first, and go either way with the second. It rises with every other signal."""


class Best(Recommender):
    """Shortlists candidates by a cheap sum, then scores each by its chance of being watched with the query."""

    def __init__(self, library: LectureLibrary) -> None:
        super().__init__()
        profiles, self._coviews = Profiles(library), library.coviews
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
        rough, seen = self._signals.rough(queries, candidates), self._coviews[queries]
        rough *= self._exposure[candidates]
        among = seen[:, candidates].tocoo()
        rough[among.row, among.col] += _sureness(among.data)
        related = _shortlist(rough, candidates, max(SHORTLIST, 2 * top))
        signals = self._signals.of_pairs(queries, related)
        if self._ranker:
            chances = self._ranker.predict_proba(_columns(signals))[:, 1].reshape(related.shape)
        else:
            weights = {name: weight for name, weight in BLEND.items() if name in signals}
            chances = np.average([signals[name].clip(0, 1) for name in weights], axis=0, weights=[*weights.values()])
            chances *= 1 - OTHER_LANGUAGE_LOSS * signals["other_language"]
        chances *= np.minimum(self._exposure[queries, None], self._exposure[related])
        return related, 1 - (1 - chances) * (1 - _sureness(_cells(seen, related)))


def _trained_ranker(profiles: Profiles, coviews: sparse.csr_matrix) -> HistGradientBoostingClassifier | None:
    """Some lectures lose their co-views, as if they were new. The ranker learns to find those pairs again."""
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
    found, is_coviewed = signals.of_pairs(queries, related), _cells(coviews[queries], related) > 0
    if min(is_coviewed.sum(), (~is_coviewed).sum()) < MIN_EXAMPLES:
        return None
    directions = [_DIRECTIONS.get(name, 1) for name in found]
    ranker = HistGradientBoostingClassifier(
        max_iter=100, max_leaf_nodes=15, monotonic_cst=directions, early_stopping=False, random_state=0
    )
    return ranker.fit(_columns(found), is_coviewed.ravel())


def _shortlist(rough: np.ndarray, candidates: np.ndarray, count: int) -> np.ndarray:
    """Of those that tie for the last place, the lower positions get in."""
    count, chosen = min(count, len(candidates)), []
    for row in rough:
        last = np.partition(row, -count)[-count]
        chosen.append(np.concatenate([np.flatnonzero(row > last), np.flatnonzero(row == last)])[:count])
    return candidates[np.stack(chosen)]


def _columns(signals: dict[str, np.ndarray]) -> np.ndarray:
    return np.column_stack([each.ravel() for each in signals.values()])


def _cells(rows: sparse.csr_matrix, columns: np.ndarray) -> np.ndarray:
    return rows[np.arange(len(columns))[:, None], columns].toarray()


def _sureness(coviews: np.ndarray) -> np.ndarray:
    return coviews / (coviews + HALF_SURE_COVIEWS)
