"""The pairs in the top K of either side of a score matrix, with exact ranks, without holding the matrix."""

from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np

from venet.errors import VenetError

DECIMALS = 6
STEPS = 10**DECIMALS
_PLACES = 2**32
RUNS_PER_KEPT_CELL = 8
NO_KEY = np.iinfo(np.int64).min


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
    """Ranks a score matrix that comes some rows at a time, and spools it to a file at 4 bytes a pair.

    Ranks follow the rounded scores, which are the ones that users see. A tie goes to the lower index.
    A score is held as a whole number of steps, and is ordered by its key: see `to_steps` and `order_keys`.
    """

    def __init__(self, column_count: int, top: int, spool: IO[bytes]) -> None:
        self._column_count, self._top, self._spool = column_count, top, spool
        self._row_count = 0
        self._column_best = np.full((column_count, top), NO_KEY)
        """Each column's best keys, in rising order."""
        self._row_best: list[np.ndarray] = []
        self._row_best_steps: list[np.ndarray] = []

    def add_rows(self, scores: np.ndarray) -> None:
        require_finite(scores)
        steps = to_steps(scores)
        self._spool.write(steps.data)
        self._keep_best_of_columns(steps)
        self._keep_best_of_rows(steps)
        self._row_count += len(steps)

    def kept(self) -> Iterator[RankedRow]:
        row_best_ranks = self._row_best_ranks()
        floor = self._column_best[:, 0].copy()  # the key that a cell needs to be among its column's best
        floor_steps = (floor // _PLACES).astype(np.int32)
        for row, steps in enumerate(self._rows()):
            near = np.flatnonzero(steps >= floor_steps)
            leading = near[
                order_keys(steps[near], row) >= floor[near]
            ]  # the columns that have this row among their best
            leading_ranks = (self._column_best[leading] >= order_keys(steps[leading, None], row)).sum(axis=1)
            columns, firsts = np.unique(np.concatenate([self._row_best[row], leading]), return_index=True)
            ranks_in_column = np.concatenate([row_best_ranks[row], leading_ranks])[firsts]
            rivals = _keys_from(steps, steps[columns].min())
            ranks_in_row = len(rivals) - np.searchsorted(rivals, order_keys(steps[columns], columns))
            order = np.argsort(ranks_in_row)
            scores = steps[columns] / STEPS
            yield RankedRow(row, columns[order], scores[order], ranks_in_row[order], ranks_in_column[order])

    def _keep_best_of_columns(self, steps: np.ndarray) -> None:
        rows = np.arange(self._row_count, self._row_count + len(steps))
        beaten = np.flatnonzero(order_keys(steps.max(axis=0), rows[0]) > self._column_best[:, 0])
        keys = np.hstack([self._column_best[beaten], order_keys(steps[:, beaten].T, rows)])
        self._column_best[beaten] = np.sort(keys)[:, -self._top :]

    def _keep_best_of_rows(self, steps: np.ndarray) -> None:
        """Each run of columns has a peak. At least `count` cells reach the `count`th highest, so the best do too."""
        count = min(self._top, self._column_count)
        run_length = max(1, self._column_count // (RUNS_PER_KEPT_CELL * count))
        peaks = np.maximum.reduceat(steps, np.arange(0, self._column_count, run_length), axis=1)
        for row_steps, least in zip(steps, np.sort(peaks)[:, -count], strict=True):
            _, best = steps_and_places(_keys_from(row_steps, least)[-count:])
            self._row_best.append(best)
            self._row_best_steps.append(row_steps[best])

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


def require_finite(scores: np.ndarray) -> None:
    if not np.isfinite(scores).all():
        raise VenetError("The model gave scores that are not numbers. Train it again with `venet refresh --retrain`.")


def to_steps(scores: np.ndarray) -> np.ndarray:
    return np.rint(np.multiply(scores, STEPS, dtype=np.float64)).astype(np.int32, order="C")


def _keys_from(steps: np.ndarray, least: np.integer) -> np.ndarray:
    """The keys of a row's cells that reach this, in rising order. As a rule they are few, so sorting them is quick."""
    places = np.flatnonzero(steps >= least)
    return np.sort(order_keys(steps[places], places))


def order_keys(steps: np.ndarray, places: np.ndarray | int) -> np.ndarray:
    """One number a cell that orders it among others, ties included: a larger key is a better rank."""
    return np.multiply(steps, _PLACES, dtype=np.int64) - places


def steps_and_places(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The way back from `order_keys`."""
    negated_steps, places = np.divmod(-keys, _PLACES)
    return -negated_steps, places
