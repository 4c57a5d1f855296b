"""Which texts stand for a video or an exercise, and their vectors from the pretrained encoder."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from more_itertools import sliced

from venet.exercises.tokens import without_tex
from venet.models.content import ExerciseContent, VideoContent
from venet.models.texts import (
    QuestionTexts,
    any_sentences,
    board_words,
    for_encoder,
    for_matching_words,
    lines_by_segment,
)
from venet.neural.encoder import TextEncoder
from venet.progress import Progress, ignore_progress
from venet.text.languages import ENGLISH
from venet.text.words import split_words
from venet.vectors import unit

VIDEOS_PER_STEP = 50
"""Only this many videos' sentence vectors are in memory at once."""


class Item(NamedTuple):
    """A title and the parts of a body. A video's segments come first among its parts."""

    title: str
    parts: list[str]
    title_vector: np.ndarray
    part_vectors: np.ndarray
    language: str = ENGLISH

    @property
    def body_vector(self) -> np.ndarray:
        return unit(self.part_vectors.sum(axis=0))


def read_videos(
    encoder: TextEncoder, videos: Sequence[VideoContent], progress: Progress = ignore_progress
) -> list[Item]:
    items: list[Item] = []
    for some in sliced(videos, VIDEOS_PER_STEP):
        vectors = iter(encoder.item_vectors([texts for video in some for texts in encoded_texts(video)]))
        for video in some:
            title, *parts = _video_texts(video)
            if any_sentences(video):
                rows = _from_sentences(video, line_vectors=next(vectors), other_vectors=next(vectors))
                title = title or parts[0]  # a lesson's opening says what it is about
            else:
                rows = next(vectors)
            items.append(Item(title, parts, rows[0], rows[1:], video.language))
        progress("reading videos", len(items), len(videos))
    return items


def read_exercises(
    encoder: TextEncoder, exercises: Sequence[ExerciseContent], speaks_tex: bool, progress: Progress = ignore_progress
) -> list[Item]:
    encoded = [for_encoder(each) if speaks_tex else _without_tex(each) for each in exercises]
    items = []
    for exercise, rows in zip(exercises, encoder.item_vectors(encoded, progress, "reading exercises"), strict=True):
        texts, language = for_matching_words(exercise)
        items.append(Item(texts.title, [texts.text, texts.hints], rows[0], rows[1:], language))
    return items


def _without_tex(exercise: ExerciseContent) -> QuestionTexts:
    return QuestionTexts(exercise.title, without_tex(exercise.text), " ".join(map(without_tex, exercise.hints)))


def _video_texts(video: VideoContent) -> list[str]:
    """Its heading, each segment with its board, and its description."""
    texts = [f"{segment.text} {board_words(segment.board_text)}".strip() for segment in video.segments]
    return [video.heading, *(texts if any(texts) else video.segment_texts), *_description(video)]


def _description(video: VideoContent) -> list[str]:
    return [video.description] if video.title and video.description else []


def encoded_texts(video: VideoContent) -> list[list[str]]:
    """With sentences, they are cached apart from the rest, since the clip finder needs just those."""
    if not any_sentences(video):
        return [_video_texts(video)]
    lines = [line for lines in lines_by_segment(video) for line in lines]
    return [lines, [video.heading, *_description(video), *_boards(video)]]


def _boards(video: VideoContent) -> list[str]:
    return list(dict.fromkeys(board_words(each.board_text) for each in video.segments if each.board_text))


def _from_sentences(video: VideoContent, line_vectors: np.ndarray, other_vectors: np.ndarray) -> np.ndarray:
    """A vector for each of `_video_texts`. A segment's is the mean of its sentences' and its board's, by length."""
    heading, description, boards = np.split(other_vectors, [1, 1 + len(_description(video))])
    board_vectors, waiting = dict(zip(_boards(video), boards, strict=True)), iter(line_vectors)
    segments = np.zeros((len(video.segments), line_vectors.shape[1]), np.float32)
    for total, segment, lines in zip(segments, video.segments, lines_by_segment(video), strict=True):
        vectors = [(line, next(waiting)) for line in lines]
        if segment.text and (board := board_words(segment.board_text)):
            vectors.append((board, board_vectors[board]))
        for text, vector in vectors:
            total += len(split_words(text)) * vector
    return np.vstack([heading, unit(segments), description])
