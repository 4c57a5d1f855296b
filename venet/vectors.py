"""Small helpers for rows of numbers."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Zeros stay zeros."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
