"""The interface that every model offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from venet.models.content import ExerciseContent, TrainingCorpus, VideoContent
from venet.neural.encoder import TextEncoder
from venet.neural.pretrained import ENCODER
from venet.progress import Progress, ignore_progress

Encoding = Any
"""An array, dense or sparse, that only its own model can read. Encoded exercises are the rows of one."""


@dataclass(frozen=True)
class ModelSettings:
    """What any model may be fitted with. Each uses those that it needs."""

    encoder: str = ENCODER
    glove_path: Path | None = None
    max_epochs: int = 30
    seed: int = 0
    device: str = "auto"
    learning_rate: float = 0.0001
    recipe: str = "taught"
    """How the paper's networks are trained: `taught`, or `paper`."""
    resume_file: Path | None = None
    """Where a long training may save its state, so that one that was cut off can go on."""
    open_encoder: Callable[[str, str], TextEncoder] = TextEncoder

    def text_encoder(self, name: str | None = None) -> TextEncoder:
        """The pretrained sentence encoder, by default that of the setting `encoder`. A lake caches its vectors."""
        return self.open_encoder(name or self.encoder, self.device)


class WordMatches(NamedTuple):
    """How well the words of some exercises match those of some videos, by BM25. 1 is a very good match."""

    in_best_passage: np.ndarray
    """Shaped (videos, exercises), as is the next."""
    in_whole_video: np.ndarray
    stem_counts: np.ndarray
    """How many distinct stems each exercise has."""


class Model(ABC):
    """Encodes videos and exercises apart, and scores their pairs from the encodings."""

    version: ClassVar[int] = 1
    """Raised when the code would give other results, so that cached work is done again."""
    fitted_with: ClassVar[tuple[str, ...]] = ()
    """The settings that the fitted model depends on."""
    learns_from_corpus: ClassVar[bool] = True
    learns_from_links: ClassVar[bool] = False
    """If so, the fitted model is kept while the course changes, and a new one has to prove itself."""
    _scores_on_device: ClassVar[bool] = True
    _trains_on_device: ClassVar[bool] = False
    """What a model does not do on the chosen device, it does on the CPU."""
    _is_dot_product: ClassVar[bool] = False
    """If so, a score rises with the dot product of a video's first row and an exercise's row, which are dense."""
    _matches_words: ClassVar[bool] = False
    """If so, a lake's scores of videos are those of `_with_words`."""

    @classmethod  # noqa: B027
    def prepare(cls, part: TrainingCorpus, settings: ModelSettings) -> None:
        """Do, into the cache, what fitting needs of these items. Parts may run on different machines."""

    @classmethod
    @abstractmethod
    def fit(
        cls, corpus: TrainingCorpus, settings: ModelSettings, progress: Progress = ignore_progress
    ) -> tuple[Self, dict[str, float]]:
        """The model, and the figures measured while fitting it."""

    @abstractmethod
    def save(self, path: Path) -> None:
        """Write one checkpoint file."""

    @classmethod
    @abstractmethod
    def load(cls, path: Path, settings: ModelSettings) -> Self: ...

    @abstractmethod
    def encode_videos(self, videos: Sequence[VideoContent]) -> list[Encoding]: ...

    @abstractmethod
    def encode_exercises(self, exercises: Sequence[ExerciseContent]) -> Encoding: ...

    @abstractmethod
    def score_videos(self, videos: Sequence[Encoding], exercises: Encoding) -> np.ndarray:
        """Scores in 0..1, shaped (videos, exercises)."""

    @abstractmethod
    def score_rows(self, rows: Encoding, exercises: Encoding) -> np.ndarray:
        """Scores in 0..1 for rows of encoded videos, each row by itself, shaped (rows, exercises)."""

    def score_segments(self, video: Encoding, exercises: Encoding) -> np.ndarray:
        """Shaped (segments, exercises). As a rule, a video's encoding is a row for all of it, then one a segment."""
        return self.score_rows(video[1:], exercises)

    def _with_words(self, scores: np.ndarray, words: WordMatches) -> np.ndarray:
        """`scores` are those of `score_videos`. BM25 needs the whole course, which a model is not given."""
        return scores

    def _closeness(self, scores: np.ndarray) -> np.ndarray:
        """Scores on a scale like a cosine's, on which the clip finder can compare two videos."""
        return scores
