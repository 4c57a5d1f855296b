"""`embedding`: the cosine between a pretrained encoder's vectors. It needs no links and no training."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from venet.exercises.tokens import without_tex
from venet.models.base import Model, ModelSettings
from venet.models.checkpoint import load_checkpoint, save_checkpoint
from venet.models.content import ExerciseContent, TrainingCorpus, VideoContent
from venet.neural.devices import DotProducts
from venet.neural.encoder import TextEncoder
from venet.progress import Progress, ignore_progress
from venet.vectors import unit


class EmbeddingModel(Model):
    """The cosine of sentence vectors. A video's encoding is one row for the whole video, then one row a segment."""

    version = 2
    fitted_with = ("encoder",)
    learns_from_corpus = False

    def __init__(self, encoder: TextEncoder) -> None:
        self._encoder, self._products = encoder, DotProducts(encoder.device)

    @classmethod
    def fit(
        cls, corpus: TrainingCorpus, settings: ModelSettings, progress: Progress = ignore_progress
    ) -> tuple[Self, dict[str, float]]:
        return cls(settings.text_encoder()), {}

    def save(self, path: Path) -> None:
        save_checkpoint(path, {"encoder": self._encoder.name}, {})

    @classmethod
    def load(cls, path: Path, settings: ModelSettings) -> Self:
        return cls(settings.text_encoder(load_checkpoint(path)[0]["encoder"]))

    def encode_videos(self, videos: Sequence[VideoContent]) -> list[np.ndarray]:
        texts = [[video.heading, *video.segment_texts] for video in videos]
        encodings = [rows.copy() for rows in self._encoder.item_vectors(texts)]
        for rows in encodings:
            # A title is a summary by someone who knows the lesson, so it weighs as much as all that is said.
            rows[0] = unit(rows[0] + unit(rows[1:].sum(axis=0)))
        return encodings

    def encode_exercises(self, exercises: Sequence[ExerciseContent]) -> np.ndarray:
        titles = self._encoder.vectors([exercise.title for exercise in exercises])
        bodies = [" ".join(map(without_tex, [each.text, *each.hints])).strip() for each in exercises]
        return unit(titles + self._encoder.vectors(bodies))

    def video_similarities(self, videos: Sequence[np.ndarray], exercises: np.ndarray) -> np.ndarray:
        return self._products(np.stack([video[0] for video in videos]), exercises)
