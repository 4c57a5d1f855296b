"""An exercise in its stored form, from plain text or from a Perseus item."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from venet.exercises.markup import readable_text
from venet.exercises.perseus import render_with_pictures
from venet.exercises.tokens import tokenise


class ParsedExercise(NamedTuple):
    """A question and its hints as readable text, and the question as tokens."""

    text: str
    hints: list[str]
    tokens: list[str]


def parse_text_exercise(question: str, hints: Sequence[str] = ()) -> ParsedExercise:
    text = readable_text(question)
    return ParsedExercise(text, [hint for hint in map(readable_text, hints) if hint], tokenise(text))


def parse_perseus_exercise(item: Any, drawing_labels: Mapping[str, str] | None = None) -> ParsedExercise:
    return parse_text_exercise(*render_with_pictures(item, drawing_labels or {}))
