"""The best cells of a score matrix: of each row, or of each row and each column. A *line* is a row or a column.

Scores are compared as users see them, to six decimals, and a tie goes to the lower position. So a score is held as a
whole number of *steps*, and one *key* orders a cell by its steps and then by its position.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from venet.vectors import blocks

STEPS = 1_000_000
CELLS_PER_PRUNING = 3_000_000

_POSITIONS = 2**32
_NO_KEY = np.iinfo(np.int64).min


def to_steps(scores: np.ndarray) -> np.ndarray:
    return np.rint(np.multiply(scores, STEPS, dtype=np.float64)).astype(np.int32)


def rounded(scores: np.ndarray) -> np.ndarray:
    return to_steps(scores) / STEPS


def top_k(scores: np.ndarray, count: int, positions: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The positions and the scores of each row's best cells, best first. A cell's position is by default its column."""
    keys = _keys(to_steps(scores), np.arange(scores.shape[1]) if positions is None else positions)
    best_first = np.sort(_best_keys(keys, count))[:, ::-1]
    negated_steps, best = np.divmod(-best_first, _POSITIONS)
    return best, -negated_steps / STEPS


class Cells(NamedTuple):
    """Some cells of a matrix."""

    rows: np.ndarray
    columns: np.ndarray
    steps: np.ndarray

    def where(self, chosen: np.ndarray) -> Self:
        return type(self)(*(each[chosen] for each in self))


NO_CELLS = Cells(*np.empty((3, 0), np.int32))


class RankedRow(NamedTuple):
    """One row's cells that are among the best of that row or of their column, best first."""

    row: int
    columns: np.ndarray
    scores: np.ndarray
    ranks_in_row: np.ndarray
    ranks_in_column: np.ndarray


class RankedPairs(NamedTuple):
    """The cells of several ranked rows, one row after the other."""

    rows: np.ndarray
    columns: np.ndarray
    scores: np.ndarray
    ranks_in_row: np.ndarray
    ranks_in_column: np.ndarray

    @classmethod
    def of(cls, ranked: Sequence[RankedRow]) -> Self:
        rows, columns, *others = zip(*ranked, strict=True)
        return cls(np.repeat(rows, [*map(len, columns)]), *map(np.concatenate, (columns, *others)))


class BestPairs:
    """Keeps a cell while it is among the `depth` best of its row or its column. Cells come in any order, once each."""

    def __init__(self, shape: tuple[int, int], depth: int, known: Cells = NO_CELLS) -> None:
        self._shape = shape
        self._depth = depth
        self._row_floors, self._column_floors = (np.full(count, _NO_KEY) for count in shape)
        """The key that a cell has to beat to be among the best of its row, or of its column."""
        self._kept = NO_CELLS
        self._waiting = [known]
        self._waiting_count = 0
        self._prune()

    def add_block(self, rows: np.ndarray, columns: np.ndarray, steps: np.ndarray) -> None:
        """`steps` is shaped (rows, columns)."""
        leads_row = self._leads(_keys(steps, columns), self._row_floors[rows])
        leads_column = self._leads(_keys(steps.T, rows), self._column_floors[columns]).T
        in_rows, in_columns = np.nonzero(leads_row | leads_column)
        leading = Cells(
            rows[in_rows].astype(np.int32), columns[in_columns].astype(np.int32), steps[in_rows, in_columns]
        )
        self._waiting.append(leading)
        self._waiting_count += len(in_rows)
        if self._waiting_count >= CELLS_PER_PRUNING:
            self._prune()

    def cells(self) -> Cells:
        self._prune()
        return self._kept

    def ranked(self, top: int) -> Iterator[RankedRow]:
        """The cells in the top of either side. A rank past `top` counts only those cells."""
        cells = self.cells()
        cells = cells.where(np.minimum(*ranks_of(cells)) <= top)
        return _by_row(cells, *ranks_of(cells), row_count=self._shape[0])

    def _leads(self, keys: np.ndarray, floors: np.ndarray) -> np.ndarray:
        """Which cells beat their line's floor, and are among its best in this block. A line is a row of `keys`."""
        leads = keys > floors[:, None]
        crowded = np.flatnonzero(np.count_nonzero(leads, axis=1) > self._depth)
        if len(crowded):
            leads[crowded] = keys[crowded] >= _best_keys(keys[crowded], self._depth).min(axis=1, keepdims=True)
        return leads

    def _prune(self) -> None:
        if not self._waiting:
            return
        cells = Cells(*map(np.concatenate, zip(self._kept, *self._waiting, strict=True)))
        self._waiting = []
        self._waiting_count = 0
        in_row, in_column = ranks_of(cells)
        self._kept = cells.where(np.minimum(in_row, in_column) <= self._depth)

        last = cells.where(in_row == self._depth)
        self._row_floors[last.rows] = _keys(last.steps, last.columns)
        last = cells.where(in_column == self._depth)
        self._column_floors[last.columns] = _keys(last.steps, last.rows)


def ranked_exactly(steps: np.ndarray, top: int) -> Iterator[RankedRow]:
    """As `BestPairs.ranked`, for a whole matrix. Every rank counts all the cells of its line."""
    best = BestPairs(steps.shape, top)
    rows, columns = map(np.arange, steps.shape)
    for some in blocks(len(rows)):
        best.add_block(rows[some], columns, steps[some])
    cells = best.cells()
    in_row = _ranks_in_matrix(steps, cells.rows, cells.columns)
    in_column = _ranks_in_matrix(steps.T, cells.columns, cells.rows)
    return _by_row(cells, in_row, in_column, len(rows))


def ranks_of(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's rank among those of its row, and among those of its column."""
    return _ranks_in_lines(cells.rows, cells.columns, cells.steps), _ranks_in_lines(
        cells.columns, cells.rows, cells.steps
    )


def _keys(steps: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """A larger key is a better rank."""
    return np.multiply(steps, _POSITIONS, dtype=np.int64) - positions


def _best_keys(keys: np.ndarray, count: int) -> np.ndarray:
    """Of each row, in no order."""
    first = keys.shape[1] - min(max(count, 0), keys.shape[1])
    return np.partition(keys, first)[:, first:] if first < keys.shape[1] else keys[:, :0]


def _ranks_in_lines(lines: np.ndarray, positions: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """One number orders the cells by line, then by falling score, then by position. That sorts fastest."""
    steps_down = steps.max(initial=0) - steps
    by_score = lines.astype(np.int64) * (steps_down.max(initial=0) + 1) + steps_down
    order = np.argsort(by_score * (positions.max(initial=0) + 1) + positions)
    counts = np.bincount(lines)
    line_starts = counts.cumsum() - counts
    ranks = np.empty(len(lines), np.int32)
    ranks[order] = np.arange(1, len(lines) + 1) - np.repeat(line_starts, counts)
    return ranks


def _ranks_in_matrix(steps: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The rank of each of these cells in its whole row."""
    ranks = np.empty(len(rows), np.int32)
    every_column = np.arange(steps.shape[1])
    for row, own in enumerate(_split_by_row(np.argsort(rows), rows, len(steps))):
        keys = _keys(steps[row], every_column)
        asked = keys[columns[own]]
        rivals = np.sort(keys[keys >= asked.min()])
        ranks[own] = len(rivals) - rivals.searchsorted(asked)
    return ranks


def _by_row(cells: Cells, in_row: np.ndarray, in_column: np.ndarray, row_count: int) -> Iterator[RankedRow]:
    for row, own in enumerate(_split_by_row(np.lexsort([in_row, cells.rows]), cells.rows, row_count)):
        yield RankedRow(row, cells.columns[own], cells.steps[own] / STEPS, in_row[own], in_column[own])


def _split_by_row(order: np.ndarray, rows: np.ndarray, row_count: int) -> list[np.ndarray]:
    """`order` sorts some cells by their rows."""
    return np.split(order, np.bincount(rows, minlength=row_count).cumsum()[:-1])
