"""What stands in for a model in a lake without exercises, so that its videos can be searched."""

from collections.abc import Sequence

import numpy as np
from more_itertools import flatten

from venet.models.base import Model
from venet.models.content import ExerciseContent, VideoContent
from venet.models.texts import lines_by_segment, question_vectors
from venet.neural.encoder import TextEncoder
from venet.text.words import split_words
from venet.vectors import unit


class UntrainedModel(Model):
    """The cosine of sentence vectors, for whole videos only. Without an encoder it leaves all to BM25."""

    blends_with_bm25 = True

    def __init__(self, video_encoder: TextEncoder | None, question_encoder: TextEncoder | None) -> None:
        self._video_encoder = video_encoder
        self._question_encoder = question_encoder

    def encode_videos(self, videos: Sequence[VideoContent]) -> list[np.ndarray]:
        """A title weighs as much as all that is said."""
        if self._video_encoder is None:
            return [np.zeros((1, 1), np.float32) for _ in videos]
        encodings = self._video_encoder.item_vectors([[video.heading] for video in videos])
        lines = [list(flatten(lines_by_segment(video))) for video in videos]
        with_lines = [video for video, own in enumerate(lines) if own]
        for video, vectors in zip(
            with_lines, self._video_encoder.item_vectors([lines[each] for each in with_lines]), strict=True
        ):
            word_counts = np.array([len(split_words(line)) for line in lines[video]], np.float32)
            encodings[video] = unit(encodings[video] + unit(word_counts @ vectors))
        return encodings

    def encode_exercises(self, exercises: Sequence[ExerciseContent]) -> np.ndarray:
        if self._question_encoder is None:
            return np.zeros((len(exercises), 1), np.float32)
        return question_vectors(self._question_encoder, exercises)
