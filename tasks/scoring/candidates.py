"""Which pairs are worth scoring in a course that has too many: those near in meaning, and those that share words."""

import numpy as np
from scipy import sparse

from tasks.scoring.pair_scores import PairScores
from venet.best_pairs import BestPairs
from venet.nearest import nearest
from venet.retrieval.word_index import WordMatcher
from venet.vectors import averaging, blocks

CANDIDATES_PER_PLACE = 1.5
EXERCISES_PER_BLOCK = 8000


def candidates_by_video(scorer: PairScores, depth: int) -> list[np.ndarray]:
    """For each video, its exercises. A skill comes whole, since its score is the mean of its exercises'."""
    count = round(CANDIDATES_PER_PLACE * depth)
    videos = np.stack([rows[0] for rows in scorer.videos])
    is_candidate = _marks(nearest(videos, scorer.exercises, count), scorer.shape[1])
    is_candidate += _marks(nearest(scorer.exercises, videos, count), scorer.shape[0]).T
    if scorer.words:
        is_candidate += _sharing_words(scorer.words, scorer.shape, count)
    members = averaging(scorer.skills).astype(bool)
    in_whole_skills = (is_candidate @ members @ members.T).sorted_indices()
    return np.split(in_whole_skills.indices, in_whole_skills.indptr[1:-1])


def _marks(columns_by_row: np.ndarray, column_count: int) -> sparse.csr_array:
    rows, places = np.nonzero(columns_by_row >= 0)
    return _cells(rows, columns_by_row[rows, places], (len(columns_by_row), column_count))


def _sharing_words(words: WordMatcher, shape: tuple[int, int], count: int) -> sparse.csr_array:
    """By BM25 on whole videos, which costs a small part of BM25 on passages."""
    best, (videos, exercises) = BestPairs(shape, count), map(np.arange, shape)
    for columns in np.array_split(exercises, 1 + len(exercises) // EXERCISES_PER_BLOCK):
        for rows in blocks(len(videos)):
            matches = words.in_whole_videos(videos[rows], columns)
            best.add_block(videos[rows], columns, matches / (1 + matches))
    cells = best.cells()
    cells = cells.where(cells.steps > 0)
    return _cells(cells.rows, cells.columns, shape)


def _cells(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape)
