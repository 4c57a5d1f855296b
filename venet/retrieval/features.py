"""The signs that a passage answers a question."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from venet.neural.encoder import TextEncoder
from venet.retrieval.forward_index import ForwardIndex
from venet.retrieval.span_vectors import SpanVectors
from venet.retrieval.transcript import Span, Transcript

TITLE_WEIGHT = 0.25
"""Beside 1 for a passage's own meaning. A lesson on what was asked is better than one that only uses it."""
UNRELATED = (
    "How do I bake bread without yeast?",
    "The treaty ended thirty years of war.",
    "Now tighten the left pedal of the bicycle.",
    "Which planet has the most moons?",
    "So we can see that prices rise when supply falls.",
    "A violin has four strings.",
)
"""They show what cosine an encoder gives to texts that have nothing in common. For some encoders that is 0.7."""


class Features(NamedTuple):
    """What is known of one passage for one question. A feature that a lake has no network for is None."""

    bm25: float
    """Scaled by the weight of the question's own words."""
    meaning: float | None
    """The cosine, from 0 for unrelated texts to 1, and a share of that of the video's title."""
    title_meaning: float | None
    """That of the title alone."""
    subject_similarity: float | None
    """The model's similarity of the whole video, without BM25. Only that of `venet-plus` has a known scale, so with
    another model it is `meaning`."""
    is_in_title: bool
    """Whether its video's title has every stem of the question."""
    aside_count: float
    """How many of its lines are only about the lesson."""
    similarity_gap: float
    """How much less similar its video is to the question than the best video."""
    stem_count: int
    """How many distinct stems the question has."""
    is_linked: bool = False
    """Whether an author has linked its video to the question."""
    is_near: bool = False
    """Whether its video only lies beside the question in the course's outline."""
    rerank_logit: float | None = None
    is_reranked: bool = False
    """If not, `rerank_logit` is the lowest that the reranker gave to a better passage."""


class Passage(NamedTuple):
    """A part of a video that may answer a question."""

    video: int
    span: Span
    features: Features


class VideoVectors(NamedTuple):
    """The encoder's vectors of one video."""

    title: np.ndarray
    lines: np.ndarray


def video_vectors(encoder: TextEncoder, transcripts: Sequence[Transcript]) -> list[VideoVectors]:
    """The lines are the texts that `venet-plus` encodes too, so a lake has them cached."""
    titles = encoder.item_vectors([[each.title] for each in transcripts])
    lines = encoder.item_vectors([each.texts for each in transcripts])
    return [VideoVectors(title, own) for (title,), own in zip(titles, lines, strict=True)]


def chance_cosine(encoder: TextEncoder) -> float:
    (vectors,) = encoder.item_vectors([UNRELATED])
    return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())


def passage_meanings(
    questions: np.ndarray, index: ForwardIndex, vectors: VideoVectors, chance: float
) -> tuple[np.ndarray, np.ndarray]:
    """The feature `meaning`, shaped (questions, passages), and each question's `title_meaning`."""
    firsts, ends = index.passages
    cosines = SpanVectors(vectors.lines, index.word_counts, firsts, ends, index.passage_lengths).cosines(questions)
    by_passage = (cosines - chance) / (1 - chance)
    by_title = ((questions @ vectors.title - chance) / (1 - chance)).clip(min=0)
    return by_passage + TITLE_WEIGHT * by_title[:, None], by_title
