"""Which texts stand for a video or a question. `venet-plus` and the matcher share them, and so their vectors."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from venet.models.content import ExerciseContent, VideoContent
from venet.neural.encoder import TextEncoder
from venet.text.analyser import analyser_for
from venet.text.words import split_words
from venet.vectors import unit

MAX_BOARD_WORDS = 60
RERANKED_WORDS = 40
"""Of a question. Its choices come last, and add more cost than sense."""
LEAST_SENTENCE_WORDS, HELD_OUT_ONE_IN = 8, 4


class QuestionTexts(NamedTuple):
    """A question as plain words."""

    title: str
    text: str
    hints: str


def as_asked(exercise: ExerciseContent) -> QuestionTexts:
    return QuestionTexts(exercise.title, exercise.plain.said, exercise.plain.said_hints)


def for_matching_words(exercise: ExerciseContent) -> tuple[QuestionTexts, str]:
    """The texts whose words are looked for in the videos, and their language."""
    if restated := exercise.restated:
        return QuestionTexts(restated.title, restated.text, restated.hints), restated.language
    return as_asked(exercise), exercise.language


def for_encoder(exercise: ExerciseContent) -> QuestionTexts:
    return for_matching_words(exercise)[0]


def for_reranker(exercise: ExerciseContent) -> str:
    """The question's opening. A foreign one goes as it was asked, since a multilingual reranker reads it."""
    texts = as_asked(exercise) if exercise.is_translated else for_encoder(exercise)
    asked = ". ".join(filter(None, (texts.title, texts.text)))
    return "".join(split_words(asked)[:RERANKED_WORDS]).strip()


def stems_asked(exercise: ExerciseContent) -> list[str]:
    """What BM25 looks for."""
    texts, language = for_matching_words(exercise)
    return analyser_for(language).stems(" ".join(texts))


def question_vectors(encoder: TextEncoder, exercises: Sequence[ExerciseContent]) -> np.ndarray:
    vectors = encoder.item_vectors([for_encoder(exercise) for exercise in exercises])
    return np.stack([unit(title + unit(text + hints)) for title, text, hints in vectors])


def lines_by_segment(video: VideoContent) -> list[list[str]]:
    """What the encoder reads of each segment: its sentences or, where nothing is said, its board."""
    has_sentences = any_sentences(video)
    lines = []
    for segment in video.segments:
        said = [sentence.text for sentence in segment.sentences]
        if segment.text:
            lines.append(said if has_sentences else [segment.text])
        else:
            lines.append([*said, *filter(None, [board_words(segment.board_text)])])
    return lines


def any_sentences(video: VideoContent) -> bool:
    return any(segment.sentences for segment in video.segments)


def board_words(board_text: str) -> str:
    return " ".join(board_text.split()[:MAX_BOARD_WORDS])


def held_out_sentences(video: VideoContent) -> list[str]:
    """Those that may be asked as questions to compare two models. Their hash picks them, so every run agrees."""
    return [sentence for sentence in _long_sentences(video) if zlib.crc32(sentence.encode()) % HELD_OUT_ONE_IN == 0]


def training_sentences(video: VideoContent) -> list[str]:
    """Those that may be asked as questions to train a model."""
    held_out = set(held_out_sentences(video))
    return [sentence for sentence in _long_sentences(video) if sentence not in held_out]


def _long_sentences(video: VideoContent) -> list[str]:
    sentences = (sentence for segment in video.segments for sentence in segment.sentences)
    return [sentence.text for sentence in sentences if sentence.word_count >= LEAST_SENTENCE_WORDS]
