"""From a similarity to the chance that a pair is linked (Platt scaling)."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

MIN_VIDEOS = 30
SLOPE_RANGE = (4.0, 20.0)
"""Any steeper, and weak pairs would all round to 0 and lose their order."""


class Calibration(NamedTuple):
    """A logistic curve from similarity to chance. The default serves a course with too few links to fit its own."""

    slope: float = 10.0
    midpoint: float = 0.45

    @classmethod
    def of(cls, similarities: np.ndarray, is_linked: np.ndarray) -> Self:
        """The fitted curve. Both are shaped (videos, skills), from a model that has not seen the links."""
        if len(similarities) < MIN_VIDEOS or is_linked.all():
            return cls()
        fitted = LogisticRegression(C=100, tol=1e-8).fit(similarities.reshape(-1, 1).astype(float), is_linked.ravel())
        slope = fitted.coef_.item()
        if slope < SLOPE_RANGE[0]:  # the links have little to do with the content
            return cls()
        return cls(round(min(slope, SLOPE_RANGE[1]), 4), round(-fitted.intercept_.item() / slope, 4))

    def chances(self, similarities: np.ndarray) -> np.ndarray:
        return expit(self.slope * (similarities - self.midpoint))
