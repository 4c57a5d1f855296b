"""How a video's subject and its exact words make one similarity to a question."""

import numpy as np

from venet.models.base import WordMatches

EVEN_STEMS, FALL_OFF = 4.5, 4
"""For a question of this many stems, the best passage's words count as much as the subject. With twice as many
stems, they count 2 ** FALL_OFF times less."""
LEAST_PASSAGE_WEIGHT, MOST_PASSAGE_WEIGHT, VIDEO_WEIGHT = 0.005, 2.0, 0.07
LONGEST_QUESTION_STEMS = int(EVEN_STEMS / LEAST_PASSAGE_WEIGHT ** (1 / FALL_OFF))
"""A longer question's best passage is not sought: it would add next to nothing, and takes the longest to find."""
BEST_MATCH = 1.25
"""A match of words that is taken as a cosine of 1."""


def blend(closeness: np.ndarray, words: WordMatches) -> np.ndarray:
    """A short question names one thing, so its words count. A long one shares many by chance, so its subject does."""
    passage_weights = np.minimum((EVEN_STEMS / words.stem_counts.clip(min=1)) ** FALL_OFF, MOST_PASSAGE_WEIGHT)
    passage_weights = np.where(words.stem_counts > 0, passage_weights, 0).astype(np.float32)
    total = closeness + passage_weights * words.in_best_passage + VIDEO_WEIGHT * words.in_whole_video
    return total / (1 + BEST_MATCH * (passage_weights + VIDEO_WEIGHT))
