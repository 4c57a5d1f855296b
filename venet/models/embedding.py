"""`embedding`: the cosine between a pretrained encoder's vectors. It needs no links and no training."""

from collections.abc import Sequence

import numpy as np

from venet.exercises.tokens import without_tex
from venet.models.base import Model, ModelSettings
from venet.models.content import ExerciseContent, VideoContent
from venet.neural.devices import DotProducts
from venet.vectors import unit


class EmbeddingModel(Model):
    """The cosine of sentence vectors. A video's encoding is one row for the whole video, then one row a segment."""

    version = 2
    learns_from_corpus = False

    def __init__(self, settings: ModelSettings) -> None:
        super().__init__(settings)
        self._encoder = settings.text_encoder()
        self._products = DotProducts(settings.device)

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
