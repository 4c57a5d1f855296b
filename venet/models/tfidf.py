"""`tfidf`: the YouEDU baseline, the cosine between TF-IDF vectors, here with titles and hints too."""

from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import FeatureHasher
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer
from sklearn.preprocessing import normalize

from venet.exercises.tokens import tokenise, tokenise_prose
from venet.models.base import Model, ModelSettings
from venet.models.checkpoint import load_checkpoint, save_checkpoint
from venet.models.content import ExerciseContent, TrainingCorpus, VideoContent
from venet.progress import Progress, ignore_progress

_LATER_WORD_COLUMNS = 2**15
"""A word that came after the counting is hashed to one of these, and weighs as much as the rarest counted one."""


class TfidfModel(Model):
    """The cosine of TF-IDF vectors. A video's encoding is one sparse row for all of it, then one row a segment."""

    version = 3
    fitted_with = ()
    scores_on_device = False

    def __init__(self, terms: list[str], inverse_frequencies: np.ndarray) -> None:
        self._terms = terms
        self._inverse_frequencies = inverse_frequencies
        self._known = set(terms)
        self._counter = CountVectorizer(analyzer=list, vocabulary=terms, dtype=np.float32)
        self._hasher = FeatureHasher(_LATER_WORD_COLUMNS, input_type="string", dtype=np.float32, alternate_sign=False)
        self._weighting = TfidfTransformer(sublinear_tf=True)
        self._weighting.idf_ = np.pad(inverse_frequencies, (0, _LATER_WORD_COLUMNS), "maximum")

    @classmethod
    def fit(
        cls, corpus: TrainingCorpus, settings: ModelSettings, progress: Progress = ignore_progress
    ) -> tuple[Self, dict[str, float]]:
        video_texts = (" ".join([video.title, video.description, *video.segment_texts]) for video in corpus.videos)
        exercise_tokens = (tokenise_prose(exercise.title) + _body_tokens(exercise) for exercise in corpus.exercises)
        try:
            fitted = TfidfVectorizer(analyzer=_words).fit(chain(map(tokenise_prose, video_texts), exercise_tokens))
        except ValueError:  # no document has a word, and scikit-learn refuses an empty vocabulary
            return cls([""], np.ones(1, np.float32)), {}
        return cls(fitted.get_feature_names_out().tolist(), fitted.idf_.astype(np.float32)), {}

    def save(self, path: Path) -> None:
        save_checkpoint(path, {"terms": self._terms}, {"inverse_frequencies": self._inverse_frequencies})

    @classmethod
    def load(cls, path: Path, settings: ModelSettings) -> Self:
        description, arrays = load_checkpoint(path)
        return cls(description["terms"], arrays["inverse_frequencies"])

    def encode_videos(self, videos: Sequence[VideoContent]) -> list[sparse.csr_matrix]:
        encodings = []
        for video in videos:
            segments = [tokenise_prose(text) for text in video.segment_texts]
            rows = self._vectors([tokenise_prose(video.heading), [*chain(*segments)], *segments])
            heading = rows[0]
            all_said = rows[1]
            by_segment = rows[2:]
            encodings.append(sparse.vstack([normalize(heading + all_said), by_segment], format="csr"))
        return encodings

    def encode_exercises(self, exercises: Sequence[ExerciseContent]) -> sparse.csr_matrix:
        titles = self._vectors(tokenise_prose(exercise.title) for exercise in exercises)
        bodies = self._vectors(map(_body_tokens, exercises))
        return normalize(titles + bodies)

    def similarities(self, rows: sparse.csr_matrix, exercises: sparse.csr_matrix) -> np.ndarray:
        return (rows @ exercises.T).toarray()

    def _vectors(self, texts: Iterable[list[str]]) -> sparse.csr_matrix:
        texts = list(texts)
        later_words = ([word for word in _words(tokens) if word not in self._known] for tokens in texts)
        counts = sparse.hstack([self._counter.transform(texts), self._hasher.transform(later_words)], "csr")
        return self._weighting.transform(counts)


def _body_tokens(exercise: ExerciseContent) -> list[str]:
    return [*exercise.tokens, *chain.from_iterable(map(tokenise, exercise.hints))]


def _words(tokens: Iterable[str]) -> list[str]:
    """Two lessons that both mention 48, or x, are no more alike for it."""
    return [token for token in tokens if token[0].isalpha() and (len(token) > 1 or not token.isascii())]
