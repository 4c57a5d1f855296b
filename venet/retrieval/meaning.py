"""How near runs of lines are to a question in meaning, from one vector a line."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from venet.models.content import ExerciseContent
from venet.models.texts import for_encoder
from venet.neural.encoder import TextEncoder
from venet.progress import Progress, ignore_progress
from venet.retrieval.script import Script, span_sums
from venet.vectors import unit

UNRELATED = (
    "How do I bake bread without yeast?",
    "The treaty ended thirty years of war.",
    "Now tighten the left pedal of the bicycle.",
    "Which planet has the most moons?",
    "So we can see that prices rise when supply falls.",
    "A violin has four strings.",
)


class Meanings:
    """The encoder's vectors of questions and lines. They are the ones that `venet-plus` caches."""

    def __init__(self, encoder: TextEncoder, question_encoder: TextEncoder | None = None) -> None:
        """A search gives a `question_encoder` without a cache."""
        self._encoder, self._question_encoder = encoder, question_encoder or encoder

    def of_questions(self, exercises: Sequence[ExerciseContent]) -> np.ndarray:
        vectors = self._question_encoder.item_vectors([for_encoder(exercise) for exercise in exercises])
        return np.stack([unit(title + unit(text + hints)) for title, text, hints in vectors])

    def of_lines(self, scripts: Sequence[Script], progress: Progress = ignore_progress) -> list[np.ndarray]:
        texts = [[line.text for line in script.lines] for script in scripts]
        return self._encoder.item_vectors(texts, progress, "reading videos")

    def of_titles(self, scripts: Sequence[Script]) -> list[np.ndarray]:
        return [vectors[0] for vectors in self._encoder.item_vectors([[each.title] for each in scripts])]

    def of_videos(self, scripts: Sequence[Script]) -> np.ndarray:
        """A title weighs as much as all that is said. It serves a lake that has no model."""
        vectors = np.stack(self.of_titles(scripts))
        spoken = [place for place, script in enumerate(scripts) if script.is_spoken]
        for place, lines in zip(spoken, self.of_lines([scripts[place] for place in spoken]), strict=True):
            vectors[place] += unit(np.diff(scripts[place].words_before) @ lines)
        return unit(vectors)

    def above_chance(self, cosines: np.ndarray) -> np.ndarray:
        """0 for unrelated texts, and 1 for the same. Some encoders give unrelated texts a cosine of 0.7."""
        return (cosines - self._chance) / (1 - self._chance)

    @cached_property
    def _chance(self) -> float:
        (vectors,) = self._question_encoder.item_vectors([UNRELATED])
        return float((vectors @ vectors.T)[np.triu_indices(len(vectors), 1)].mean())


def meaning_fit(
    questions: np.ndarray, lines: np.ndarray, word_counts: np.ndarray, firsts: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """Shaped (questions, spans): the mean of two cosines, that of the span as a whole and that of its best line."""
    weighted = lines * np.sqrt(word_counts, dtype=np.float32)[:, None]
    wholes = questions @ unit(span_sums(weighted, firsts, ends)).T
    # reduceat takes each run from one index to the next, so every other result is a span's.
    padded = np.pad(questions @ lines.T, [(0, 0), (0, 1)])
    best_lines = np.maximum.reduceat(padded, np.column_stack([firsts, ends]).ravel(), axis=1)[:, ::2]
    return (wholes + best_lines) / 2
