import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from venet.retrieval.top_k import BestPairs, ranked_exactly, to_steps, top_k

SHAPES = st.tuples(st.integers(1, 14), st.integers(1, 70))
SEEDS = st.integers(0, 99)


def tied_scores(shape, seed):
    """Few values, so many ties. Some are negative, as a cosine may be."""
    return np.random.default_rng(seed).integers(-2, 6, shape) / 5


def cells_of(ranked):
    return {(kept.row, *cell) for kept in ranked for cell in zip(*kept[1:], strict=True)}


@given(SHAPES, st.integers(0, 80), SEEDS)
def test_the_top_of_a_row_is_the_start_of_a_stable_sort(shape, count, seed):
    scores = tied_scores(shape, seed)
    expected = np.argsort(-scores, axis=1, kind="stable")[:, :count]
    best, best_scores = top_k(scores, count)
    assert best.tolist() == expected.tolist()
    assert best_scores.tolist() == np.take_along_axis(scores, expected, axis=1).tolist()


@given(SHAPES, st.integers(1, 4), SEEDS)
def test_a_whole_matrix_gives_exact_ranks(shape, top, seed):
    scores = tied_scores(shape, seed)
    in_row = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1) + 1
    in_column = np.argsort(np.argsort(-scores, axis=0, kind="stable"), axis=0) + 1
    is_kept = (in_row <= top) | (in_column <= top)
    expected = {(r, c, scores[r, c], in_row[r, c], in_column[r, c]) for r, c in np.argwhere(is_kept)}
    assert cells_of(ranked_exactly(to_steps(scores), top)) == expected


@given(SHAPES, st.integers(1, 4), st.integers(1, 4), SEEDS)
def test_best_pairs_hold_the_top_of_each_side_whatever_the_order_of_blocks(shape, top, parts, seed):
    random, steps = np.random.default_rng(seed), to_steps(tied_scores(shape, seed))
    rows, columns = shape
    best = BestPairs(shape, top + 1)
    for some_rows in np.array_split(random.permutation(rows), min(rows, parts)):
        for some_columns in np.array_split(random.permutation(columns), min(columns, parts)):
            best.add_block(some_rows, some_columns, steps[np.ix_(some_rows, some_columns)])
        best = BestPairs(shape, top + 1, best.cells())

    def tops(ranked):
        return {(*cell, min(in_row, top + 1), min(in_column, top + 1)) for *cell, in_row, in_column in cells_of(ranked)}

    assert tops(best.ranked(top)) == tops(ranked_exactly(steps, top))
