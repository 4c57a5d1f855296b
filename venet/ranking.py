"""The pairs in the top K of either side of a score matrix, with exact ranks, without holding the matrix."""

from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from venet.errors import VenetError

DECIMALS = 6
_STEPS = 10**DECIMALS
_PLACES = 2**32
RUNS_PER_KEPT_CELL = 8
_NO_KEY = np.iinfo(np.int64).min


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
        self._column_best = np.full((column_count, top), _NO_KEY)
        """Each column's best keys, in rising order."""
        self._row_best: list[np.ndarray] = []
        self._row_best_steps: list[np.ndarray] = []

    def add_rows(self, scores: np.ndarray) -> None:
        if not np.isfinite(scores).all():
            raise VenetError(
                "The model gave scores that are not numbers. Train it again with `venet refresh --retrain`."
            )
        steps = np.rint(np.multiply(scores, _STEPS, dtype=np.float64)).astype(np.int32, order="C")
        self._spool.write(steps.data)
        rows = np.arange(self._row_count, self._row_count + len(steps))
        beaten = np.flatnonzero(_keys(steps.max(axis=0), rows[0]) > self._column_best[:, 0])
        keys = np.hstack([self._column_best[beaten], _keys(steps[:, beaten].T, rows)])
        self._column_best[beaten] = np.sort(keys)[:, -self._top :]
        count = min(self._top, self._column_count)
        # At least `count` cells reach the `count`th highest of these peaks, so the row's best are among those.
        runs = np.arange(0, self._column_count, max(1, self._column_count // (RUNS_PER_KEPT_CELL * count)))
        for row_steps, peaks in zip(steps, np.sort(np.maximum.reduceat(steps, runs, axis=1)), strict=True):
            best = -_keys_from(row_steps, peaks[-count])[-count:] % _PLACES
            self._row_best.append(best)
            self._row_best_steps.append(row_steps[best])
        self._row_count += len(steps)

    def kept(self) -> Iterator[RankedRow]:
        row_best_ranks, floor = self._row_best_ranks(), self._column_best[:, 0].copy()
        floor_steps = (floor // _PLACES).astype(np.int32)
        for row, steps in enumerate(self._rows()):
            near = np.flatnonzero(steps >= floor_steps)
            leading = near[_keys(steps[near], row) >= floor[near]]
            leading_ranks = (self._column_best[leading] >= _keys(steps[leading, None], row)).sum(axis=1)
            columns, firsts = np.unique(np.concatenate([self._row_best[row], leading]), return_index=True)
            column_ranks = np.concatenate([row_best_ranks[row], leading_ranks])[firsts]
            keys, rivals = _keys(steps[columns], columns), _keys_from(steps, steps[columns].min())
            order, places = np.argsort(-keys), len(rivals) - np.searchsorted(rivals, keys)
            yield RankedRow(row, columns[order], steps[columns[order]] / _STEPS, places[order], column_ranks[order])

    def _row_best_ranks(self) -> np.ndarray:
        """For each row, its rank within each of its best columns, however far down that is."""
        columns, to_reach = np.stack(self._row_best), np.stack(self._row_best_steps)
        ranks = np.zeros(columns.shape, np.int32)
        for row, steps in enumerate(self._rows()):
            ranks += steps.take(columns) >= to_reach
            to_reach[row] += 1  # later rows lose a tie with this one
        return ranks

    def _rows(self) -> Iterator[np.ndarray]:
        self._spool.seek(0)
        for _ in range(self._row_count):
            yield np.frombuffer(self._spool.read(4 * self._column_count), np.int32)


def _keys_from(steps: np.ndarray, least: np.integer) -> np.ndarray:
    """The keys of a row's cells that reach this, in rising order. As a rule they are few, so sorting them is quick."""
    places = np.flatnonzero(steps >= least)
    return np.sort(_keys(steps[places], places))


def _keys(steps: np.ndarray, places: np.ndarray | int) -> np.ndarray:
    """One number a cell that orders it among others, ties included: a larger key is a better rank."""
    return np.multiply(steps, _PLACES, dtype=np.int64) - places
