"""What is known of each lecture: its terms and vectors from its content, and its audience from its co-views."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from scipy import linalg, sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from venet.recommend.base import LectureLibrary, MissingFieldsError, Topic, short_stems
from venet.vectors import dot_products, unit

CONCEPTS = 128
NOISE_FLOOR = 0.3
MIN_LECTURES_TO_WHITEN = 500
MAX_TOPIC_DEPTH = 20

FACTORS = 256
MAX_LECTURES = 8000
"""The regression holds a number for each pair of them. Of a larger site, it takes a sample."""
TEXT_VECTOR_WEIGHT = 0.4
PENALTY = 3.0

MAX_TERMS = 100_000


class Profiles:
    """Each lecture's terms, concepts, text vector and language, with a row a lecture."""

    def __init__(self, library: LectureLibrary) -> None:
        lectures = library.lectures
        kinds = {
            "words": word_rows(library),
            "topics": tfidf(_with_ancestors(each.topic_ids, library.topics) for each in lectures),
            "authors": tfidf(each.authors for each in lectures),
        }
        self.terms: dict[str, sparse.csr_matrix] = {name: rows for name, rows in kinds.items() if rows.nnz}
        if not self.terms and not library.coviews.nnz:
            raise MissingFieldsError(
                "The method best needs titles, descriptions, captions, topic_ids or authors of videos, or a coviews "
                "table. The lake has none."
            )
        self.all_terms = sparse.hstack([*self.terms.values(), sparse.csr_matrix((len(lectures), 1))], "csr", np.float32)
        left, strengths = concepts(self.all_terms, CONCEPTS)
        self.concepts = unit(left * np.sqrt(strengths)).astype(np.float32)
        vectors = library.sentence_vectors
        self.text_vectors = self.concepts if vectors is None else _whitened(vectors)
        codes = np.array([(each.language or "").lower()[:2] for each in lectures])
        _, numbers = np.unique(codes, return_inverse=True)
        self.languages = np.where(codes == "", -1, numbers)


class Audiences:
    """Who watches each lecture, as a vector from its co-views, and predicted from content for an unwatched one.

    A query's row times a candidate's row of `as_candidate` says how much they are watched together.
    """

    def __init__(self, profiles: Profiles, coviews: sparse.csr_matrix) -> None:
        strengths = coviews.copy()
        strengths.data = np.log1p(strengths.data) ** 2
        self.shares = normalize(strengths, "l1")
        """Each lecture's co-viewed lectures, summing to 1."""
        self.popularity = np.log1p(np.asarray(strengths.sum(axis=1)).ravel())
        watched = np.flatnonzero(self.popularity)
        count = min(FACTORS, coviews.shape[0])
        left, sizes, right = randomized_svd(normalize(strengths), count, n_iter=3, random_state=0)
        self.own = left * sizes
        self.of_neighbours = self.shares @ self.own
        excess = self.popularity - self.popularity[watched].mean()
        predicted = _predicted(profiles, watched, np.column_stack([self.own, right.T, excess]))
        self.predicted, self.as_candidate = (np.ascontiguousarray(each) for each in np.hsplit(predicted[:, :-1], 2))
        self.predicted_popularity = predicted[:, -1].copy()


def word_rows(library: LectureLibrary) -> sparse.csr_matrix:
    return tfidf(stems.split() for stems in library.stems or map(short_stems, library.lectures))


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


def _with_ancestors(topic_ids: Sequence[str], topics: Mapping[str, Topic]) -> Iterator[str]:
    """The topics and all above them, so that two lectures share more terms the nearer their topics are."""
    for first in topic_ids:
        topic_id: str | None = first
        for _ in range(MAX_TOPIC_DEPTH):
            if topic_id:
                yield topic_id
                topic_id = topics.get(topic_id, Topic()).parent_id


def _whitened(vectors: np.ndarray) -> np.ndarray:
    """The vectors, stretched in the directions in which they differ. To the encoder, a site's lectures are alike."""
    is_present = vectors.any(axis=1, keepdims=True)
    if is_present.sum() < MIN_LECTURES_TO_WHITEN:
        return vectors
    centred = (vectors - vectors.sum(axis=0) / np.float32(is_present.sum())) * is_present
    spreads, directions = np.linalg.eigh(centred.T @ centred)
    scales = (spreads / max(spreads.mean(), 1e-9) + NOISE_FLOOR) ** -0.5
    return unit(centred @ (directions * scales)).astype(np.float32)


def _predicted(profiles: Profiles, watched: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Ridge regression from terms and text vectors, solved over lectures since they are fewer than terms."""
    sample = np.sort(np.random.default_rng(0).permutation(watched)[:MAX_LECTURES])
    terms = profiles.all_terms[sample]
    text_vectors = profiles.text_vectors[sample]
    kernel = dot_products(terms)
    kernel += TEXT_VECTOR_WEIGHT * text_vectors @ text_vectors.T
    kernel[np.diag_indices(len(sample))] += PENALTY
    weights = linalg.cho_solve(linalg.cho_factor(kernel.T, overwrite_a=True), targets[sample])
    predicted = profiles.all_terms @ (terms.T @ weights)
    predicted += profiles.text_vectors @ (TEXT_VECTOR_WEIGHT * text_vectors.T @ weights)
    return predicted
