"""The similarities that `best` combines. One cheap sum of them picks a shortlist, and only that gets them all."""

import numpy as np
from scipy import sparse

from venet.recommend.audiences import Audiences
from venet.recommend.profiles import Profiles

CONTENT_IN_SHORTLIST = 0.03


class Signals:
    """Measures in several ways how alike queries and candidates are."""

    def __init__(self, profiles: Profiles, audiences: Audiences | None) -> None:
        self._profiles, self._audiences = profiles, audiences
        self._candidates, self._candidate_rows = np.empty(0), np.empty(0)

    def rough(self, queries: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        profiles, audiences = self._profiles, self._audiences
        sides = [(CONTENT_IN_SHORTLIST * profiles.concepts[queries] / 2, profiles.concepts)]
        if profiles.meanings is not profiles.concepts:
            sides.append((CONTENT_IN_SHORTLIST * profiles.meanings[queries], profiles.meanings))
        if audiences:
            tastes = audiences.own[queries] + audiences.predicted[queries] + audiences.of_neighbours[queries]
            sides.append((tastes, audiences.draws))
        if candidates is not self._candidates:  # every block of queries has the same ones
            self._candidates, self._candidate_rows = candidates, np.hstack([side[candidates] for _, side in sides])
        return np.hstack([side for side, _ in sides]) @ self._candidate_rows.T

    def of_pairs(self, queries: np.ndarray, related: np.ndarray) -> dict[str, np.ndarray]:
        """Each is shaped like `related`, which has a row for each query."""
        profiles, audiences, ours = self._profiles, self._audiences, self._profiles.languages[queries, None]
        found = {name: _sparse_dots(rows, queries, related) for name, rows in profiles.terms.items()}
        theirs = profiles.languages[related]
        found["other_language"] = ((ours != theirs) & (ours >= 0) & (theirs >= 0)).astype(np.float32)
        meant = {"meaning": profiles.meanings[queries]}
        if audiences:
            meant["widened_meaning"] = audiences.shares[queries] @ profiles.meanings
            tastes = {name: getattr(audiences, name)[queries] for name in ("own", "predicted", "of_neighbours")}
            found |= _dots(tastes | {"audience": np.sum([*tastes.values()], axis=0)}, audiences.draws, related)
            found["candidate_popularity"] = audiences.predicted_popularity[related]
            found["query_popularity"] = np.broadcast_to(audiences.popularity[queries, None], related.shape)
        return found | _dots(meant, profiles.meanings, related)


def _dots(queries: dict[str, np.ndarray], candidates: np.ndarray, related: np.ndarray) -> dict[str, np.ndarray]:
    stacked = np.stack(list(queries.values()), axis=1)
    dots = np.stack([rows @ candidates[chosen].T for rows, chosen in zip(stacked, related, strict=True)], axis=1)
    return dict(zip(queries, dots, strict=True))


def _sparse_dots(rows: sparse.csr_matrix, queries: np.ndarray, related: np.ndarray) -> np.ndarray:
    query_row, dots = np.zeros(rows.shape[1], np.float32), np.empty(related.shape, np.float32)
    for place, query in enumerate(queries):
        cells = slice(*rows.indptr[query : query + 2])
        query_row[rows.indices[cells]] = rows.data[cells]
        dots[place] = rows[related[place]] @ query_row
        query_row[rows.indices[cells]] = 0
    return dots
