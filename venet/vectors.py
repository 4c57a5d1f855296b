"""Small helpers for rows of numbers."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

ROWS_PER_BLOCK = 500
ROWS_PER_CONVERSION = 512
"""So many stay in the processor's cache."""


def unit(vectors: np.ndarray) -> np.ndarray:
    """Each row scaled to length 1. Zeros stay zeros."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


def unit_rows(rows: sparse.csr_matrix) -> sparse.csr_matrix:
    """The same for a sparse matrix. scikit-learn has that too, but takes longer to import than a search may take."""
    owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
    lengths = np.sqrt(np.bincount(owners, rows.data**2, rows.shape[0]))
    scaled = rows.copy()
    scaled.data /= np.maximum(lengths, 1e-9)[owners]
    return scaled


def summing(sizes: Sequence[int]) -> sparse.csr_matrix:
    """The matrix that adds up runs of rows of these sizes."""
    ends = np.cumsum([0, *sizes])
    return sparse.csr_matrix((np.ones(ends[-1], np.float32), np.arange(ends[-1]), ends), (len(sizes), ends[-1]))


def averaging(groups: np.ndarray) -> sparse.csr_array:
    """The matrix that, from the right, gives the mean of each group of columns. Groups are numbered from 0."""
    return sparse.csr_array((1 / np.bincount(groups)[groups], (np.arange(len(groups)), groups)))


def stacked(blocks: Sequence[Any]) -> Any:
    """Blocks of rows, all dense or all sparse, as one."""
    return sparse.vstack(blocks, format="csr") if sparse.issparse(blocks[0]) else np.concatenate(blocks)


def split_rows(rows: np.ndarray, sizes: Sequence[int]) -> list[np.ndarray]:
    """The rows cut into runs of these sizes."""
    return np.split(rows, np.cumsum(sizes)[:-1])


def runs(firsts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The positions within runs of these sizes that start at `firsts`, one run after the other."""
    return np.arange(sizes.sum()) + (firsts + sizes - sizes.cumsum()).repeat(sizes)


def blocks(count: int) -> Iterator[slice]:
    return (slice(first, first + ROWS_PER_BLOCK) for first in range(0, count, ROWS_PER_BLOCK))


def exact_products(rows: Any, others: Any) -> np.ndarray:
    """The dot product of each row with each of the others. Both are dense, or both sparse.

    It is summed in double precision. In single, its last digit would depend on which other rows are multiplied with it.
    """
    exact_rows = rows.astype(np.float64)
    if sparse.issparse(rows):
        return (exact_rows @ others.astype(np.float64).T).toarray().astype(np.float32)
    parts = np.array_split(others, 1 + len(others) // ROWS_PER_CONVERSION)
    return np.hstack([exact_rows @ part.astype(np.float64).T for part in parts], dtype=np.float32)


def dot_products(rows: sparse.csr_matrix) -> np.ndarray:
    """The dot product of every pair of rows. It is made a block at a time, since the result is dense."""
    count = rows.shape[0]
    columns = rows.T.tocsr()
    products = np.empty((count, count), np.float32)
    for some in blocks(count):
        products[some] = (rows[some] @ columns).toarray()
    return products
