"""Who watches a lecture, as a vector from its co-views, and predicted from content for one that nobody has watched."""

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from venet.recommend.profiles import Profiles
from venet.vectors import dot_products

FACTORS = 256
MAX_LECTURES = 8000
"""The regression holds a number for each pair of them. Of a larger site, it takes a sample."""
MEANING_WEIGHT, PENALTY = 0.4, 3.0


class Audiences:
    """Who watches each lecture. A query's row times a candidate's `draws` says how much they are watched together."""

    def __init__(self, profiles: Profiles, coviews: sparse.csr_matrix) -> None:
        strengths = coviews.copy()
        strengths.data = np.log1p(strengths.data) ** 2
        self.shares = normalize(strengths, "l1")
        """Each lecture's co-viewed lectures, summing to 1."""
        self.popularity = np.log1p(np.asarray(strengths.sum(axis=1)).ravel())
        watched, count = np.flatnonzero(self.popularity), min(FACTORS, coviews.shape[0])
        left, sizes, right = randomized_svd(normalize(strengths), count, n_iter=3, random_state=0)
        self.own = left * sizes
        self.of_neighbours = self.shares @ self.own
        excess = self.popularity - self.popularity[watched].mean()
        predicted = _predicted(profiles, watched, np.column_stack([self.own, right.T, excess]))
        self.predicted, self.draws = (np.ascontiguousarray(each) for each in np.hsplit(predicted[:, :-1], 2))
        self.predicted_popularity = predicted[:, -1].copy()


def _predicted(profiles: Profiles, watched: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Ridge regression from terms and meanings, solved over lectures since there are fewer of those than terms."""
    sample = np.sort(np.random.default_rng(0).permutation(watched)[:MAX_LECTURES])
    terms, meanings = profiles.all_terms[sample], profiles.meanings[sample]
    kernel = dot_products(terms)
    kernel += MEANING_WEIGHT * meanings @ meanings.T
    kernel[np.diag_indices(len(sample))] += PENALTY
    weights = linalg.cho_solve(linalg.cho_factor(kernel.T, overwrite_a=True), targets[sample])
    predicted = profiles.all_terms @ (terms.T @ weights)
    predicted += profiles.meanings @ (MEANING_WEIGHT * meanings.T @ weights)
    return predicted
