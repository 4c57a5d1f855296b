"""Least squares with Tikhonov regularisation, by stochastic gradient descent."""

import numpy as np

BATCH_SIZE, STEPS = 256, 20_000


def fit_by_sgd(features: np.ndarray, targets: np.ndarray, penalty: float, seed: int = 0) -> tuple[np.ndarray, float]:
    """The weights and the intercept that minimise (|Xw + b - y|² + penalty |w|²) / 2m.

    The columns are centred and scaled, so that one step size suits all. The later steps are averaged, which removes
    the noise of the batches.
    """
    count, random = len(features), np.random.default_rng(seed)
    scales = np.sqrt(features.var(axis=0) + penalty / count).clip(1e-9)
    rows, wanted = (features - features.mean(axis=0)) / scales, targets - targets.mean()
    shrinking, step_size = penalty / count / scales**2, 0.5 / features.shape[1]
    weights, total = np.zeros((2, features.shape[1]))
    for step in range(STEPS):
        batch = random.integers(count, size=BATCH_SIZE)
        errors = rows[batch] @ weights - wanted[batch]
        weights -= step_size * (errors @ rows[batch] / BATCH_SIZE + shrinking * weights)
        if step >= STEPS // 2:
            total += weights
    found = total / (STEPS - STEPS // 2) / scales
    return found, float(targets.mean() - features.mean(axis=0) @ found)
