"""How the signs that a passage answers a question add up to one score, on the same scale in every lake."""

from typing import Any, NamedTuple, Self

from scipy.special import expit

MEANING_WEIGHT, ASIDE_WEIGHT, VERDICT_WEIGHT = 2.0, 0.1, 0.3
UNREAD_VERDICT_LOSS = 1.0
EVEN_STEMS, LEAST_SUBJECT_WEIGHT, MOST_SUBJECT_WEIGHT = 5, 0.5, 20.0
EVEN = {"words": 0.5, "meaning": 0.45, "verdict": 0.0}
SLOPE = 2.0


def subject_weight(stem_count: int) -> float:
    """A long exercise has many words that some passage shares by chance, so there the video's subject counts more."""
    return min(max((stem_count / EVEN_STEMS) ** 2, LEAST_SUBJECT_WEIGHT), MOST_SUBJECT_WEIGHT)


class Evidence(NamedTuple):
    """What is known of one passage for one question. A sign that a lake has no model for is None."""

    words: float
    meaning: float | None
    asides: float
    off_subject: float
    verdict: float | None = None
    is_read: bool = False

    @staticmethod
    def merits(words: Any, meaning: Any, asides: Any) -> Any:
        merits = words - EVEN["words"] - ASIDE_WEIGHT * asides
        return merits if meaning is None else merits + MEANING_WEIGHT * (meaning - EVEN["meaning"])

    @staticmethod
    def score_of(log_odds: float) -> float:
        return round(float(expit(round(log_odds, 4))), 6)

    def with_verdict(self, verdict: float, is_read: bool) -> Self:
        return self._replace(verdict=verdict, is_read=is_read)

    @property
    def log_odds(self) -> float:
        total = self.merits(self.words, self.meaning, self.asides) - self.off_subject
        if self.verdict is not None:
            total += VERDICT_WEIGHT * (self.verdict - EVEN["verdict"] - UNREAD_VERDICT_LOSS * (not self.is_read))
        return SLOPE * total

STRONG_SCORE = 0.5
