"""Texts as counts of word stems and pairs of them."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise, repeat
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer

from venet.models.plus.reading import Item
from venet.models.texts import MAX_REMEMBERED_TEXTS
from venet.text.analyser import stems_of
from venet.text.languages import ENGLISH

MAX_TERMS = 60_000
PAIR_WEIGHT = 0.6
MIN_DOCUMENTS, DOCUMENTS_PER_STEP = 5, 400
"""A rarer term tells one item from the rest and no more. A small course cannot ask for as many."""

_stems_of = lru_cache(MAX_REMEMBERED_TEXTS)(stems_of)
"""A text is read to choose the terms, to learn from, to calibrate, and to be placed."""


class Terms:
    """A course's commonest terms, each with its weight."""

    def __init__(self, terms: list[str], inverse_frequencies: np.ndarray) -> None:
        self.terms, self.inverse_frequencies = terms, inverse_frequencies
        self._counter = CountVectorizer(analyzer=list, vocabulary=terms, dtype=np.float32)
        self._weighting = TfidfTransformer(sublinear_tf=True)
        self._weighting.idf_ = inverse_frequencies

    @classmethod
    def of(cls, documents: list[str], languages: Iterable[str] = ()) -> Self:
        """A document without a language is English."""
        return cls._commonest(cls._analysed(documents, languages))

    @classmethod
    def _of_items(cls, items: Iterable[Item]) -> Self:
        return cls._commonest(_terms([item.title, *item.parts], item.language) for item in items)

    @classmethod
    def _commonest(cls, documents: Iterable[list[str]]) -> Self:
        counter = CountVectorizer(analyzer=lambda terms: ["", *terms], binary=True)  # never no term at all
        is_used = counter.fit_transform(documents)  # (documents, terms)
        frequencies = is_used.getnnz(axis=0)
        least = min(MIN_DOCUMENTS, 1 + is_used.shape[0] // DOCUMENTS_PER_STEP)
        commonest = np.argsort(-frequencies, kind="stable")[:MAX_TERMS]
        kept = commonest[frequencies[commonest] >= least]
        terms = counter.get_feature_names_out()[kept].tolist()
        inverse_frequencies = TfidfTransformer().fit(is_used).idf_[kept]
        weights = np.where([" " in term for term in terms], PAIR_WEIGHT, 1)
        return cls(terms, (weights * inverse_frequencies).astype(np.float32))

    def counts(self, texts: Iterable[str], languages: Iterable[str] = ()) -> sparse.csr_matrix:
        return self._counter.transform(self._analysed(texts, languages))

    def weighted(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        """TF-IDF rows of length 1."""
        return self._weighting.transform(counts)

    @staticmethod
    def _analysed(texts: Iterable[str], languages: Iterable[str]) -> Iterator[list[str]]:
        return map(terms_of, texts, chain(languages, repeat(ENGLISH)))


def terms_of(text: str, language: str = ENGLISH) -> list[str]:
    return _terms([text], language)


def _terms(texts: Iterable[str], language: str) -> list[str]:
    stems = [stem for text in texts for stem in _stems_of(text, language)]
    return [*stems, *map(" ".join, pairwise(stems))]
