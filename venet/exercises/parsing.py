"""An exercise in its stored form: readable text, tokens and HTML."""

from collections.abc import Sequence
from typing import NamedTuple

from venet.exercises.markup import display_html, readable_text, text_of
from venet.exercises.separation import separate
from venet.exercises.tokens import tokenise


class ParsedExercise(NamedTuple):
    """A question and its hints as readable text, and the question as tokens."""

    text: str
    hints: list[str]
    tokens: list[str]


class StoredExercise(NamedTuple):
    """A question and its hints as readable text and as HTML, and the question as tokens."""

    text: str
    hints: list[str]
    tokens: list[str]
    markup: str | None
    hints_markup: str | None


def parse_text_exercise(question: str, hints: Sequence[str] = ()) -> ParsedExercise:
    text = readable_text(question)
    return ParsedExercise(text, [hint for hint in map(readable_text, hints) if hint], tokenise(text))


def stored_exercise(question: str, hints: Sequence[str]) -> StoredExercise:
    parts, hint_parts = separate(question), [separate(hint) for hint in hints]
    text, markup = text_of(parts), display_html(parts)
    hint_texts = [hint for hint in map(text_of, hint_parts) if hint]
    hints_markup = "".join(f'<div class="hint">{hint}</div>' for hint in map(display_html, hint_parts) if hint)
    return StoredExercise(text, hint_texts, tokenise(text), markup and f"<div>{markup}</div>", hints_markup or None)
