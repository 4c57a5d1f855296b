"""Lectures as TF-IDF rows, and as concepts."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.utils.extmath import randomized_svd

from venet.recommend.lectures import Lecture
from venet.text.analyser import stems_of

MAX_TERMS = 100_000
_STEM_LETTERS = 7
"""Cutting a stem short joins a family of words, such as "statistics" and "statistician", in any language."""


def word_rows(lectures: Sequence[Lecture]) -> sparse.csr_matrix:
    return tfidf([stem[:_STEM_LETTERS] for stem in stems_of(each.text)] for each in lectures)


def tfidf(documents: Iterable[Iterable[str]]) -> sparse.csr_matrix:
    """Rows of length 1, or 0 for a document without terms."""
    counter = TfidfVectorizer(analyzer=list, sublinear_tf=True, max_features=MAX_TERMS, dtype=np.float32)
    try:
        return counter.fit_transform(documents)
    except ValueError:  # no document has a term
        return sparse.csr_matrix((0, 0), dtype=np.float32)


def concepts(rows: sparse.csr_matrix, count: int) -> tuple[np.ndarray, np.ndarray]:
    """U and S of the truncated SVD."""
    left, strengths, _ = randomized_svd(rows, min(count, *rows.shape), n_iter=4, random_state=0)
    return left * (rows.getnnz(axis=1) > 0)[:, None], strengths
