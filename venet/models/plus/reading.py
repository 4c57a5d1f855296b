"""Which texts stand for a video or an exercise, and their vectors from the pretrained encoder."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from venet.exercises.spoken import spoken
from venet.exercises.tokens import without_tex
from venet.models.content import ExerciseContent, VideoContent
from venet.models.text_encoder import TextEncoder
from venet.progress import Progress, ignore_progress
from venet.vectors import unit

MAX_BOARD_WORDS = 60
"""With a segment's speech, this is as much as the encoder reads."""


class Item(NamedTuple):
    """A title and the parts of a body. A video's segments come first among its parts."""

    title: str
    parts: list[str]
    title_vector: np.ndarray
    part_vectors: np.ndarray

    @property
    def body_vector(self) -> np.ndarray:
        return unit(self.part_vectors.sum(axis=0))


def read_videos(
    encoder: TextEncoder, videos: Sequence[VideoContent], progress: Progress = ignore_progress
) -> list[Item]:
    return _items(encoder, [*map(_video_texts, videos)], progress, "reading videos")


def read_exercises(
    encoder: TextEncoder, exercises: Sequence[ExerciseContent], speaks_tex: bool, progress: Progress = ignore_progress
) -> list[Item]:
    say = spoken if speaks_tex else without_tex
    texts = [[each.title, say(each.text), " ".join(map(say, each.hints))] for each in exercises]
    return _items(encoder, texts, progress, "reading exercises")


def _video_texts(video: VideoContent) -> list[str]:
    texts = [" ".join([each.text, *each.board_text.split()[:MAX_BOARD_WORDS]]).strip() for each in video.segments]
    description = [video.description] if video.title and video.description else []
    return [video.heading, *(texts if any(texts) else video.segment_texts), *description]


def _items(encoder: TextEncoder, texts: list[list[str]], progress: Progress, label: str) -> list[Item]:
    vectors = encoder.item_vectors(texts, progress, label)
    return [Item(each[0], each[1:], rows[0], rows[1:]) for each, rows in zip(texts, vectors, strict=True)]
