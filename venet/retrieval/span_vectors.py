"""The vectors of runs of lines. A span's is the sum of its lines', in which a longer line counts more."""

from typing import NamedTuple, Self

import numpy as np

from venet.retrieval.transcript import corner_sums, span_sums

MOST_ROWS_MULTIPLIED = 300
"""Up to so many lines, all their dot products are quicker to work out than the sums of their spans."""


class SpanVectors(NamedTuple):
    """The vectors of some spans, held as those of their lines. A cosine needs only the length of each sum."""

    lines: np.ndarray
    word_counts: np.ndarray
    firsts: np.ndarray
    ends: np.ndarray
    lengths: np.ndarray

    @classmethod
    def of(cls, lines: np.ndarray, word_counts: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> Self:
        return cls(lines, word_counts, firsts, ends, span_lengths(lines, word_counts, firsts, ends))

    def cosines(self, questions: np.ndarray) -> np.ndarray:
        """Shaped (questions, spans): the mean of two cosines, that of the whole span and that of its best line."""
        # In single precision, a cosine's last digit would depend on the other questions.
        by_line = (self.lines @ questions.T.astype(np.float64)).astype(np.float32)
        wholes = span_sums(by_line * _weights(self.word_counts), self.firsts, self.ends).T / self.lengths
        # reduceat takes each run from one index to the next, so every other result is a span's.
        edges = np.array([self.firsts, self.ends]).T.ravel()
        best_lines = np.maximum.reduceat(np.concatenate([by_line, by_line[:1]]), edges)[::2]
        return (wholes + best_lines.T) / 2


def span_lengths(lines: np.ndarray, word_counts: np.ndarray, firsts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """The length of each span's vector. It is never quite 0, so that it can be divided by."""
    rows = lines * _weights(word_counts)
    if len(rows) > MOST_ROWS_MULTIPLIED:
        return np.maximum(np.linalg.norm(span_sums(rows, firsts, ends), axis=1), 1e-9)
    # A squared length is the sum of a square among the rows' dot products.
    before = corner_sums(rows @ rows.T)
    squares = before[ends, ends] - 2 * before[firsts, ends] + before[firsts, firsts]
    return np.maximum(np.sqrt(np.maximum(squares, 0), dtype=np.float32), 1e-9)


def _weights(word_counts: np.ndarray) -> np.ndarray:
    return np.sqrt(word_counts, dtype=np.float32)[:, None]
