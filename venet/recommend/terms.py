"""A lecture's terms with their counts, and their TF-IDF weights in a library."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse

from venet.recommend.base import Lecture, LectureLibrary
from venet.retrieval.bm25 import checksums
from venet.text.analyser import stems_of

MAX_TERMS = 100_000
_STEM_LETTERS = 7
"""Cutting a stem short joins a family of words, such as "statistics" and "statistician", in any language."""


def counted(terms: Iterable[str]) -> np.ndarray:
    """A row of the distinct terms' checksums, and a row of their counts."""
    return np.array(np.unique(checksums(terms), return_counts=True), np.uint32)


def word_counts(lecture: Lecture) -> np.ndarray:
    return counted(stem[:_STEM_LETTERS] for stem in stems_of(lecture.text))


def word_rows(library: LectureLibrary) -> sparse.csr_matrix:
    return tfidf(library.word_counts or [*map(word_counts, library.lectures)])


def tfidf(documents: Sequence[np.ndarray]) -> sparse.csr_matrix:
    """From each document's `counted` terms to rows of length 1, or 0 for a document without terms."""
    from sklearn.feature_extraction.text import TfidfTransformer  # counting does without it

    terms, counts = np.hstack([counted([]), *documents])
    if not len(terms):
        return sparse.csr_matrix((0, 0), dtype=np.float32)
    _, columns = np.unique(terms, return_inverse=True)
    row_starts = np.cumsum([0, *(each.shape[1] for each in documents)])
    matrix = sparse.csr_matrix((counts, columns, row_starts), dtype=np.float32)
    commonest = np.argsort(-np.bincount(columns, counts), kind="stable")[:MAX_TERMS]
    return TfidfTransformer(sublinear_tf=True).fit_transform(matrix[:, np.sort(commonest)])
