"""`tfidf`: the YouEDU baseline, the cosine between TF-IDF vectors, here with titles and hints too."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from venet.exercises.tokens import tokenise, tokenise_prose
from venet.models.base import Model, ModelSettings
from venet.models.checkpoint import load_checkpoint, save_checkpoint
from venet.models.content import Corpus, ExerciseContent, VideoContent
from venet.progress import Progress, ignore_progress


class TfidfModel(Model):
    """A video's encoding is one sparse row for the whole video, then one row a segment."""

    def __init__(self, terms: list[str], inverse_frequencies: np.ndarray) -> None:
        self._terms, self._inverse_frequencies = terms, inverse_frequencies
        self._counter = CountVectorizer(analyzer=list, vocabulary=terms, dtype=np.float32)

    @classmethod
    def fit(
        cls, corpus: Corpus, settings: ModelSettings, progress: Progress = ignore_progress
    ) -> tuple[Self, dict[str, float]]:
        documents = chain(
            (
                tokenise_prose(" ".join([video.title, video.description, *video.segment_texts]))
                for video in corpus.videos
            ),
            (tokenise_prose(exercise.title) + _body_tokens(exercise) for exercise in corpus.exercises),
        )
        frequencies = Counter(term for tokens in documents for term in set(tokens) if _is_word(term))
        terms = sorted(frequencies) or [""]  # scikit-learn refuses an empty vocabulary
        counts = np.array([frequencies[term] for term in terms])
        inverse = np.log((1 + len(corpus.videos) + len(corpus.exercises)) / (1 + counts)) + 1
        return cls(terms, inverse.astype(np.float32)), {}

    def save(self, path: Path) -> None:
        save_checkpoint(path, {"terms": self._terms}, {"inverse_frequencies": self._inverse_frequencies})

    @classmethod
    def load(cls, path: Path, device: str = "auto") -> Self:
        description, arrays = load_checkpoint(path)
        return cls(description["terms"], arrays["inverse_frequencies"])

    def encode_videos(self, videos: Sequence[VideoContent]) -> list[sparse.csr_matrix]:
        encodings = []
        for video in videos:
            segments = [tokenise_prose(text) for text in video.segment_texts]
            rows = self._vectors([tokenise_prose(video.heading), chain.from_iterable(segments), *segments])
            encodings.append(sparse.vstack([normalize(rows[0] + rows[1]), rows[2:]], format="csr"))
        return encodings

    def encode_exercises(self, exercises: Sequence[ExerciseContent]) -> sparse.csr_matrix:
        titles = self._vectors(tokenise_prose(exercise.title) for exercise in exercises)
        return normalize(titles + self._vectors(map(_body_tokens, exercises)))

    def score_videos(self, videos: Sequence[sparse.csr_matrix], exercises: sparse.csr_matrix) -> np.ndarray:
        return _cosines(sparse.vstack([video[0] for video in videos], format="csr"), exercises)

    def score_rows(self, rows: sparse.csr_matrix, exercises: sparse.csr_matrix) -> np.ndarray:
        return _cosines(rows, exercises)

    def _vectors(self, documents: Iterable[Iterable[str]]) -> sparse.csr_matrix:
        counts = self._counter.transform(documents)
        counts.data = (1 + np.log(counts.data)) * self._inverse_frequencies[counts.indices]
        return normalize(counts)


def _body_tokens(exercise: ExerciseContent) -> list[str]:
    return [*exercise.tokens, *chain.from_iterable(map(tokenise, exercise.hints))]


def _is_word(token: str) -> bool:
    """Two lessons that both mention 48, or x, are no more alike for it."""
    return token[0].isalpha() and (len(token) > 1 or not token.isascii())


def _cosines(rows: sparse.csr_matrix, exercises: sparse.csr_matrix) -> np.ndarray:
    return np.clip((rows @ exercises.T).toarray(), 0, 1)
