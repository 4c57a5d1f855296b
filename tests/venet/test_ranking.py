import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from venet.best_pairs import BestPairs
from venet.errors import VenetError
from venet.evaluation.metrics import auc
from venet.ranking import Ranking


@given(st.integers(1, 14), st.integers(1, 70), st.integers(1, 4), st.integers(1, 5), st.integers(0, 99))
def test_blocks_give_what_the_whole_matrix_gives(rows, columns, top, block, seed):
    scores = np.random.default_rng(seed).integers(0, 6, (rows, columns)) / 5  # few values, so many ties
    in_row = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1) + 1
    in_column = np.argsort(np.argsort(-scores, axis=0, kind="stable"), axis=0) + 1
    is_kept = (in_row <= top) | (in_column <= top)
    expected = {(r, c, scores[r, c], in_row[r, c], in_column[r, c]) for r, c in np.argwhere(is_kept)}

    ranking = Ranking(columns, top, io.BytesIO())
    for first in range(0, rows, block):
        ranking.add_rows(scores[first : first + block])
    assert {(kept.row, *pair) for kept in ranking.kept() for pair in zip(*kept[1:], strict=True)} == expected


def test_a_score_that_is_not_a_number_is_refused():
    with pytest.raises(VenetError, match="not numbers"):
        Ranking(1, 1, io.BytesIO()).add_rows(np.array([[np.nan]]))


def test_auc_of_a_worked_example():
    assert auc(np.array([0.9, 0.5]), np.array([0.5, 0.1, 0.7])) == (3 + 1.5) / 6


@given(st.integers(1, 14), st.integers(1, 40), st.integers(1, 4), st.integers(1, 4), st.integers(0, 99))
def test_best_pairs_hold_the_top_of_each_side_whatever_the_order_of_blocks(rows, columns, top, parts, seed):
    random = np.random.default_rng(seed)
    scores = random.integers(0, 6, (rows, columns)) / 5
    exact = Ranking(columns, top, io.BytesIO())
    exact.add_rows(scores)

    best = BestPairs(scores.shape, top + 1)
    for some_rows in np.array_split(random.permutation(rows), min(rows, parts)):
        for some_columns in np.array_split(random.permutation(columns), min(columns, parts)):
            best.add_block(some_rows, some_columns, scores[np.ix_(some_rows, some_columns)])
        best = BestPairs(scores.shape, top + 1, best.cells())

    def tops(ranked):
        pairs = ((kept.row, *pair) for kept in ranked for pair in zip(*kept[1:], strict=True))
        return {(*cell, min(in_row, top + 1), min(in_column, top + 1)) for *cell, in_row, in_column in pairs}

    assert tops(best.ranked(top)) == tops(exact.kept())
