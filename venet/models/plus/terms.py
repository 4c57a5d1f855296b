"""Texts as counts of word stems and pairs of them."""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise, repeat
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from venet.text._languages import ENGLISH
from venet.text.stems import stems_of

MAX_TERMS = 60_000
PAIR_WEIGHT = 0.6
MIN_DOCUMENTS, DOCUMENTS_PER_STEP = 5, 400
"""A rarer term tells one item from the rest and no more. A small course cannot ask for as many."""


class Terms:
    """A course's commonest terms, each with its weight."""

    def __init__(self, terms: list[str], inverse_frequencies: np.ndarray) -> None:
        self.terms, self.inverse_frequencies = terms, inverse_frequencies
        self._counter = CountVectorizer(analyzer=list, vocabulary=terms, dtype=np.float32)

    @classmethod
    def of(cls, documents: list[str], languages: Iterable[str] = ()) -> Self:
        """A document without a language is English."""
        counter = CountVectorizer(analyzer=lambda terms: ["", *terms], binary=True)  # never no term at all
        frequencies = np.asarray(counter.fit_transform(cls._analysed(documents, languages)).sum(axis=0))[0]
        least = min(MIN_DOCUMENTS, 1 + len(documents) // DOCUMENTS_PER_STEP)
        commonest = np.argsort(-frequencies, kind="stable")[:MAX_TERMS]
        kept = commonest[frequencies[commonest] >= least]
        inverse = np.log((1 + len(documents)) / (1 + frequencies[kept])) + 1
        terms = counter.get_feature_names_out()[kept].tolist()
        weights = np.where([" " in term for term in terms], PAIR_WEIGHT, 1)
        return cls(terms, (weights * inverse).astype(np.float32))

    def counts(self, texts: Iterable[str], languages: Iterable[str] = ()) -> sparse.csr_matrix:
        return self._counter.transform(self._analysed(texts, languages))

    def weighted(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        """TF-IDF rows of length 1."""
        rows = sparse.csr_matrix(counts, copy=True)
        rows.data = (1 + np.log(rows.data)) * self.inverse_frequencies[rows.indices]
        return normalize(rows, copy=False)

    @staticmethod
    def _analysed(texts: Iterable[str], languages: Iterable[str]) -> Iterator[list[str]]:
        return map(terms_of, texts, chain(languages, repeat(ENGLISH)))


def terms_of(text: str, language: str = ENGLISH) -> list[str]:
    stems = stems_of(text, language)
    return [*stems, *map(" ".join, pairwise(stems))]
