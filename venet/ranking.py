"""The pairs in the top K of either side of a score matrix, with exact ranks, without holding the matrix."""

from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

DECIMALS = 6
_STEPS = 10**DECIMALS
_ROW_SPACE = 2**32
CELLS_PER_BLOCK = 2_000_000


class RankedRow(NamedTuple):
    """One row's kept pairs, best first."""

    row: int
    columns: np.ndarray
    scores: np.ndarray
    ranks_in_row: np.ndarray
    ranks_in_column: np.ndarray


def rounded(scores: np.ndarray) -> np.ndarray:
    return np.round(scores.astype(np.float64), DECIMALS)


class Ranking:
    """Takes the matrix some rows at a time, and spools it to a file at 4 bytes a pair.

    Ranks follow the rounded scores, which are the ones that users see. A tie goes to the lower index.
    """

    def __init__(self, column_count: int, top: int, spool: IO[bytes]) -> None:
        self._column_count, self._top, self._spool = column_count, top, spool
        self._row_count = 0
        self._column_best = np.empty((0, column_count), np.int64)
        self._row_best: list[np.ndarray] = []

    def add_rows(self, scores: np.ndarray) -> None:
        if not np.isfinite(scores).all():
            raise ValueError("the model gave scores that are not numbers")
        steps = np.rint(scores.astype(np.float64) * _STEPS).astype(np.int32)
        self._spool.write(steps.tobytes())
        keys = _column_keys(steps, self._row_count)
        self._column_best = np.sort(np.vstack([self._column_best, keys]), axis=0)[-self._top :]
        self._row_best.append(np.argsort(-steps, axis=1, kind="stable")[:, : self._top].copy())
        self._row_count += len(steps)

    def kept(self) -> Iterator[RankedRow]:
        row_best = np.vstack(self._row_best)
        row_best_ranks = self._column_ranks(row_best)
        for first, steps in self._blocks():
            for row, (row_steps, keys) in enumerate(zip(steps, _column_keys(steps, first), strict=True), first):
                column_ranks = np.zeros(self._column_count, np.int32)
                leading = np.flatnonzero(keys >= self._column_best[0])
                column_ranks[leading] = (self._column_best[:, leading] >= keys[leading]).sum(axis=0)
                column_ranks[row_best[row]] = row_best_ranks[row]
                order = np.argsort(-row_steps, kind="stable")
                places = np.flatnonzero(column_ranks[order])
                columns = order[places]
                yield RankedRow(row, columns, row_steps[columns] / _STEPS, places + 1, column_ranks[columns])

    def _column_ranks(self, columns: np.ndarray) -> np.ndarray:
        """For each row, its rank within each of its given columns, however far down that is."""
        own_keys = np.vstack(
            [
                np.take_along_axis(_column_keys(steps, first), columns[first : first + len(steps)], axis=1)
                for first, steps in self._blocks()
            ]
        )
        ranks = np.zeros(columns.shape, np.int32)
        for first, steps in self._blocks():
            for keys in _column_keys(steps, first):
                ranks += keys[columns] >= own_keys
        return ranks

    def _blocks(self) -> Iterator[tuple[int, np.ndarray]]:
        rows_per_block = max(1, CELLS_PER_BLOCK // self._column_count)
        self._spool.seek(0)
        for first in range(0, self._row_count, rows_per_block):
            content = self._spool.read(4 * rows_per_block * self._column_count)
            yield first, np.frombuffer(content, np.int32).reshape(-1, self._column_count)


def _column_keys(steps: np.ndarray, first_row: int) -> np.ndarray:
    """One number a cell that orders its column, ties included: a larger key is a better rank."""
    return steps.astype(np.int64) * _ROW_SPACE - np.arange(first_row, first_row + len(steps))[:, None]
