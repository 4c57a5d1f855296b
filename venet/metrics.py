"""Measures of ranking quality."""

import numpy as np


def auc(similar: np.ndarray, dissimilar: np.ndarray) -> float:
    """Equation 6 of the paper: how often a similar pair outscores a dissimilar one. A tie counts half."""
    ordered = np.sort(dissimilar)
    beaten = np.searchsorted(ordered, similar, side="left") + np.searchsorted(ordered, similar, side="right")
    return float(beaten.mean() / 2 / len(ordered))
