"""How the signs that a passage answers a question add up to one score, on the same scale in every lake."""

from typing import Any, NamedTuple

from scipy.special import expit

STRONG_SCORE = 0.5
"""A clip with this score answers its question. `storage/views.py` has the same number."""

# Each sign counts by how far it lies above its even point, at which a passage is as likely as not to answer.
EVEN_WORDS, EVEN_MEANING, EVEN_VERDICT = 0.5, 0.45, 0.0
# Beside 1 for the words.
MEANING_WEIGHT, ASIDE_WEIGHT, VERDICT_WEIGHT = 2.0, 0.1, 0.3
UNREAD_VERDICT_LOSS = 1.0
LOG_ODDS_PER_MERIT = 2.0
EVEN_STEMS, LEAST_SUBJECT_WEIGHT, MOST_SUBJECT_WEIGHT = 5, 0.5, 20.0


def subject_weight(stem_count: int) -> float:
    """A long exercise has many words that some passage shares by chance, so there the video's subject counts more."""
    return min(max((stem_count / EVEN_STEMS) ** 2, LEAST_SUBJECT_WEIGHT), MOST_SUBJECT_WEIGHT)


def merits(words: Any, meaning: Any, asides: Any) -> Any:
    """What passages are worth before the reranker has read them. It takes numbers or arrays, named as in `Evidence`."""
    by_words = words - EVEN_WORDS - ASIDE_WEIGHT * asides
    return by_words if meaning is None else by_words + MEANING_WEIGHT * (meaning - EVEN_MEANING)


class Evidence(NamedTuple):
    """What is known of one passage for one question. A sign that a lake has no model for is None."""

    words: float
    """BM25, over the weight of the question's own words."""
    meaning: float | None
    """The cosine, from 0 for unrelated texts to 1, and a share of that of its video's title."""
    asides: float
    """How many of its lines are only about the lesson."""
    off_subject: float
    """How much worse its video's subject fits than the best video's."""
    verdict: float | None = None
    """The reranker's log odds."""
    is_read: bool = False
    """If not, `verdict` is the worst that the reranker gave to a better passage."""

    @property
    def merit(self) -> float:
        total = merits(self.words, self.meaning, self.asides) - self.off_subject
        if self.verdict is None:
            return total
        verdict = self.verdict if self.is_read else self.verdict - UNREAD_VERDICT_LOSS
        return total + VERDICT_WEIGHT * (verdict - EVEN_VERDICT)

    @property
    def score(self) -> float:
        """From 0 to 1. It is rounded, so that the last digits of a sum do not change a published table."""
        return round(float(expit(LOG_ODDS_PER_MERIT * round(self.merit, 4))), 6)
