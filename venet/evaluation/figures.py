"""A figure with its 95% interval, by resampling the queries."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 1000


class Figure(NamedTuple):
    """One measured value, with the ends of its 95% interval."""

    metric: str
    value: float
    low: float
    high: float
    query_count: int


def bootstrap(metric: str, count: int, measure: Callable[[np.ndarray], float]) -> Figure:
    """`measure` takes the positions of some of `count` queries."""
    random = np.random.default_rng(0)
    low, high = np.percentile([measure(random.integers(count, size=count)) for _ in range(RESAMPLES)], [2.5, 97.5])
    value, low, high = (round(float(each), 4) for each in (measure(np.arange(count)), low, high))
    return Figure(metric, value, low, high, count)


def mean_figure(metric: str, values: ArrayLike) -> Figure:
    array = np.asarray(values)
    return bootstrap(metric, len(array), lambda chosen: array[chosen].mean())
