"""The best cells of each row and column of a score matrix that is too large to keep."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from venet.ranking import NO_KEY, STEPS, RankedRow, order_keys, to_steps

CELLS_PER_PRUNING = 3_000_000


class Cells(NamedTuple):
    """Some cells of a matrix. A score is a whole number of steps, as in `Ranking`."""

    rows: np.ndarray
    columns: np.ndarray
    steps: np.ndarray

    def where(self, chosen: np.ndarray) -> Self:
        return type(self)(*(each[chosen] for each in self))


NO_CELLS = Cells(*np.empty((3, 0), np.int32))


class BestPairs:
    """Keeps a cell if it is among the `depth` best of its row or of its column. Cells may come in any order, once each.

    A tie goes to the lower index.
    """

    def __init__(self, shape: tuple[int, int], depth: int, known: Cells = NO_CELLS) -> None:
        self._shape, self._depth = shape, depth
        self._row_floors, self._column_floors = (np.full(count, NO_KEY) for count in shape)
        """The key that a cell has to beat to be among the best of its row, or of its column."""
        self._kept, self._waiting = NO_CELLS, [known]
        self._waiting_count = 0
        self._prune()

    def add_block(self, rows: np.ndarray, columns: np.ndarray, scores: np.ndarray) -> None:
        """`scores` lie in 0..1, and are shaped (rows, columns)."""
        steps = to_steps(scores)
        for_row, for_column = order_keys(steps, columns), order_keys(steps, rows[:, None])
        is_wanted = _leads(for_row, self._row_floors[rows], self._depth)
        is_wanted |= _leads(for_column.T, self._column_floors[columns], self._depth).T
        in_rows, in_columns = np.nonzero(is_wanted)
        self.add(Cells(rows[in_rows].astype(np.int32), columns[in_columns].astype(np.int32), steps[is_wanted]))

    def add(self, cells: Cells) -> None:
        self._waiting.append(cells)
        self._waiting_count += len(cells.rows)
        if self._waiting_count >= CELLS_PER_PRUNING:
            self._prune()

    def cells(self) -> Cells:
        self._prune()
        return self._kept

    def ranked(self, top: int) -> Iterator[RankedRow]:
        """The cells in the top of either side. A rank past `top` counts only those cells."""
        cells = self.cells()
        cells = cells.where(np.minimum(*ranks_of(cells, self._shape)) <= top)
        in_row, in_column = ranks_of(cells, self._shape)
        order = np.lexsort([in_row, cells.rows])
        ends = np.bincount(cells.rows, minlength=self._shape[0]).cumsum()
        for row, own in enumerate(np.split(order, ends[:-1])):
            yield RankedRow(row, cells.columns[own], cells.steps[own] / STEPS, in_row[own], in_column[own])

    def _prune(self) -> None:
        if not self._waiting:
            return
        cells = Cells(*map(np.concatenate, zip(self._kept, *self._waiting, strict=True)))
        self._waiting, self._waiting_count = [], 0
        in_row, in_column = ranks_of(cells, self._shape)
        self._kept = cells.where(np.minimum(in_row, in_column) <= self._depth)
        last = cells.where(in_row == self._depth)
        self._row_floors[last.rows] = order_keys(last.steps, last.columns)
        last = cells.where(in_column == self._depth)
        self._column_floors[last.columns] = order_keys(last.steps, last.rows)


def ranks_of(cells: Cells, shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's place, from 1, among those of its row and among those of its column."""
    row_count, column_count = shape
    return (
        _ranks_in_lines(cells.rows, cells.steps, cells.columns, column_count),
        _ranks_in_lines(cells.columns, cells.steps, cells.rows, row_count),
    )


def _ranks_in_lines(lines: np.ndarray, steps: np.ndarray, places: np.ndarray, line_length: int) -> np.ndarray:
    """One number orders the cells by line, then by falling score, then by place. That sorts fastest."""
    steps_down = STEPS - steps
    order = np.argsort((lines.astype(np.int64) * (STEPS + 1) + steps_down) * line_length + places)
    counts = np.bincount(lines)
    line_starts = counts.cumsum() - counts
    ranks = np.empty(len(lines), np.int32)
    ranks[order] = np.arange(1, len(lines) + 1) - np.repeat(line_starts, counts)
    return ranks


def _leads(keys: np.ndarray, floors: np.ndarray, depth: int) -> np.ndarray:
    """Which cells beat their line's floor, and are among its `depth` best in this block. A line is a row of `keys`."""
    leads = keys > floors[:, None]
    crowded = np.flatnonzero(np.count_nonzero(leads, axis=1) > depth)
    if len(crowded):
        leads[crowded] = keys[crowded] >= np.partition(keys[crowded], -depth)[:, -depth, None]
    return leads
