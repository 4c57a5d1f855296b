"""Measures of ranking quality, and a figure's 95% interval by resampling the queries."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

TOP = 10
MARP_CUTOFFS = (5, 10, 15, 20, 25, 30)
DISCOUNTS = 1 / np.log2(np.arange(TOP) + 2)

RESAMPLES = 1000


def auc(similar: np.ndarray, dissimilar: np.ndarray) -> float:
    """Equation 6 of the paper: how often a similar pair outscores a dissimilar one. A tie counts half.

    scikit-learn's differs in the last digit, and the `metrics` table holds this figure unrounded.
    """
    ordered = np.sort(dissimilar)
    beaten = np.searchsorted(ordered, similar, side="left")
    beaten_or_tied = np.searchsorted(ordered, similar, side="right")
    return float((beaten + beaten_or_tied).mean() / 2 / len(ordered))


def ndcg(scores: np.ndarray, grades: np.ndarray) -> float:
    """Equation 7, at 10. Tied items share their gains, so a model that gives one score to all gains nothing by it.

    Several rows of scores give their mean.
    """
    from sklearn.metrics import ndcg_score  # slow to load, and most commands measure nothing

    if len(grades) == 1:  # scikit-learn refuses to rank one item
        return 1.0
    rankings = np.atleast_2d(scores)
    gains = np.broadcast_to(2.0**grades - 1, rankings.shape)
    return float(ndcg_score(gains, rankings, k=TOP))


def ranking_quality(scores: np.ndarray, relevant: Sequence[int]) -> tuple[float, float, float]:
    """NDCG@10, recall@10 and reciprocal rank. Tied items count as if they came in random order."""
    is_relevant = np.zeros(len(scores))
    is_relevant[list(relevant)] = 1
    _, tie_of, tie_sizes = np.unique(-scores, return_inverse=True, return_counts=True)
    relevant_in_tie = np.bincount(tie_of, is_relevant)
    chance_at_rank = np.repeat(relevant_in_tie / tie_sizes, tie_sizes)[:TOP]
    gain = chance_at_rank @ DISCOUNTS[: len(chance_at_rank)]
    best_gain = DISCOUNTS[: int(is_relevant.sum())].sum()

    best_tie = np.flatnonzero(relevant_in_tie)[0]
    positions = np.arange(tie_sizes[best_tie])
    chance_if_none_before = np.minimum(1, relevant_in_tie[best_tie] / (len(positions) - positions))
    chance_of_none_before = np.cumprod([1, *(1 - chance_if_none_before[:-1])])
    ranks = 1 + tie_sizes[:best_tie].sum() + positions
    reciprocal_rank = (chance_of_none_before * chance_if_none_before / ranks).sum()
    return gain / best_gain, chance_at_rank.sum() / is_relevant.sum(), reciprocal_rank


def average_r_precision(recommended: Sequence[int], counts: Mapping[int, float]) -> float:
    """One query's part of MARp. An answer that ties with the last one inside a cut-off is relevant too."""
    in_order = sorted(counts.values(), reverse=True)
    precisions = []
    for cutoff in MARP_CUTOFFS:
        wanted = min(cutoff, len(in_order))
        found = sum(counts.get(each, -1) >= in_order[wanted - 1] for each in recommended[:cutoff])
        precisions.append(found / wanted)
    return float(np.mean(precisions))


class Figure(NamedTuple):
    """One measured value, with the ends of its 95% interval."""

    metric: str
    value: float
    low: float
    high: float
    query_count: int


def bootstrap(metric: str, count: int, measure: Callable[[np.ndarray], float]) -> Figure:
    """A measure with its interval. `measure` takes the positions of some of `count` queries."""
    random = np.random.default_rng(0)
    low, high = np.percentile([measure(random.integers(count, size=count)) for _ in range(RESAMPLES)], [2.5, 97.5])
    value, low, high = (round(float(each), 4) for each in (measure(np.arange(count)), low, high))
    return Figure(metric, value, low, high, count)


def mean_figure(metric: str, values: ArrayLike) -> Figure:
    array = np.asarray(values)
    return bootstrap(metric, len(array), lambda chosen: array[chosen].mean())
