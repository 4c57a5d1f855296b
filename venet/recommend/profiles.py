"""What `best` knows of each lecture from its content alone."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from scipy import sparse

from venet.recommend.base import MissingFieldsError
from venet.recommend.lectures import LectureLibrary, Topic
from venet.recommend.words import concepts, tfidf, word_rows
from venet.vectors import unit

CONCEPTS = 128
NOISE_FLOOR, MIN_LECTURES_TO_WHITEN = 0.3, 500
MAX_TOPIC_DEPTH = 20


class Profiles:
    """Each lecture's terms, concepts, meaning and language, with a row a lecture."""

    def __init__(self, library: LectureLibrary) -> None:
        lectures = library.lectures
        kinds = {
            "words": word_rows(lectures),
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
        self.meanings = self.concepts if vectors is None else _whitened(vectors)
        codes = np.array([(each.language or "").lower()[:2] for each in lectures])
        _, numbers = np.unique(codes, return_inverse=True)
        self.languages = np.where(codes == "", -1, numbers)


def _with_ancestors(topic_ids: Sequence[str], topics: Mapping[str, Topic]) -> Iterator[str]:
    """Two lectures then share more terms the nearer their topics are."""
    for first in topic_ids:
        topic_id: str | None = first
        for _ in range(MAX_TOPIC_DEPTH):
            if topic_id:
                yield topic_id
                topic_id = topics.get(topic_id, Topic()).parent_id


def _whitened(vectors: np.ndarray) -> np.ndarray:
    """To the encoder, one site's lectures are all alike. This stretches the directions in which they differ."""
    is_present = vectors.any(axis=1, keepdims=True)
    if is_present.sum() < MIN_LECTURES_TO_WHITEN:
        return vectors
    centred = (vectors - vectors.sum(axis=0) / np.float32(is_present.sum())) * is_present
    spreads, directions = np.linalg.eigh(centred.T @ centred)
    scales = (spreads / max(spreads.mean(), 1e-9) + NOISE_FLOOR) ** -0.5
    return unit(centred @ (directions * scales)).astype(np.float32)
