"""Quick, rough orders, which choose the videos and the passages that the clip model gets to judge."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from venet.retrieval.features import Features, Passage

# A video's similarity.
EVEN_BLEND_STEMS = 4.5
"""For a question of this many stems, the best passage's words count as much as the model's similarity."""
FALL_OFF = 4
"""With twice as many stems, they count 2 ** FALL_OFF times less."""
LEAST_PASSAGE_WEIGHT, MOST_PASSAGE_WEIGHT = 0.005, 2.0
"""Under the least, the best passage is not sought: it would add next to nothing, and takes the longest to find."""
WHOLE_VIDEO_WEIGHT = 0.07
ONE_SUBJECT_PASSAGES = 90
"""A video of more, or about a quarter of an hour, is taken to treat several subjects."""
BEST_BM25 = 1.25
"""A match of words that is taken as a cosine of 1."""

# A passage's promise.
BM25_WEIGHT, MEANING_WEIGHT, ASIDE_WEIGHT = 2.0, 4.0, 0.2
GAP_WEIGHT, LEAST_GAP_WEIGHT, MOST_GAP_WEIGHT = 2.0, 1.0, 40.0
EVEN_GAP_STEMS = 5
GUIDANCE_WEIGHT = 1.5

PASSAGES_PER_VIDEO = 4
MOST_RERANKED, FEWEST_RERANKED = 14, 4
SHORT_QUESTION_STEMS = 7


def passage_weights(stem_counts: np.ndarray, passages_per_video: float) -> np.ndarray:
    """For each question, how much the words of a video's best passage count beside the model's similarity.

    A short question names one thing, so its words count. A long one shares many by chance, so its subject does. But a
    long video has no one subject, so in a course of those the words always count.
    """
    by_question = np.minimum((EVEN_BLEND_STEMS / stem_counts.clip(min=1)) ** FALL_OFF, MOST_PASSAGE_WEIGHT)
    by_course = MOST_PASSAGE_WEIGHT * (1 - ONE_SUBJECT_PASSAGES / max(passages_per_video, ONE_SUBJECT_PASSAGES))
    return np.where(stem_counts > 0, np.maximum(by_question, by_course), 0).astype(np.float32)


def blend(similarities: np.ndarray, by_passage: np.ndarray, by_video: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A model's similarities with the BM25 of each video's best passage, by these weights, and of the whole video."""
    total = similarities + weights * by_passage + WHOLE_VIDEO_WEIGHT * by_video
    return total / (1 + BEST_BM25 * (weights + WHOLE_VIDEO_WEIGHT))


def own_promise(bm25: Any, meaning: Any, aside_count: Any) -> Any:
    """The part of a passage's promise that tells one video's passages apart. It takes numbers or arrays."""
    by_words = BM25_WEIGHT * bm25 - ASIDE_WEIGHT * aside_count
    return by_words if meaning is None else by_words + MEANING_WEIGHT * meaning


def promise(features: Features) -> float:
    """How much a passage is worth a closer look. It is rounded, so that the last digits of a sum change no table."""
    # A long question has many words that some passage shares by chance, so there the video's subject counts more.
    gap_weight = min(max(GAP_WEIGHT * (features.stem_count / EVEN_GAP_STEMS) ** 2, LEAST_GAP_WEIGHT), MOST_GAP_WEIGHT)
    own = own_promise(features.bm25, features.meaning, features.aside_count)
    by_course = GUIDANCE_WEIGHT * (features.is_linked or features.is_near)
    return round(own + by_course - gap_weight * features.similarity_gap, 4)


def best_first(passages: Sequence[Passage]) -> list[Passage]:
    """By promise. A tie goes to the earlier video."""
    return sorted(passages, key=lambda passage: (-promise(passage.features), passage.video))


def best_apart(promises: np.ndarray, passages: np.ndarray, count: int) -> list[list[int]]:
    """For each row, its best passages, leaving out one that shares over half of its lines with a better one."""
    firsts, ends = passages
    chosen: list[list[int]] = [[] for _ in promises]
    is_open = np.ones(promises.shape, bool)
    for _ in range(min(count, len(firsts))):
        best = np.where(is_open, promises, -np.inf).argmax(axis=1)
        for row in np.flatnonzero(is_open.any(axis=1)).tolist():
            chosen[row].append(best.item(row))
        shared = np.minimum(ends, ends[best, None]) - np.maximum(firsts, firsts[best, None])
        is_open &= 2 * shared <= ends - firsts
    return chosen


def rerank_depth(stem_count: int) -> int:
    """How many passages the reranker reads. A question of twice the length gets half, since its words say more."""
    length = max(stem_count / SHORT_QUESTION_STEMS, 1)
    return max(round(MOST_RERANKED / length), FEWEST_RERANKED)
