"""The H5P content types that ask for an answer. Any field may be missing or of another type."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from tasks.sources.packages.html import GAP, block, choice_list, from_typed, shuffled
from venet.exercises.platforms import picture_tag

PROMPT_FIELDS = ("question", "taskDescription", "task", "questionText", "intro", "instructions")
_HINT_FIELDS = (
    *("tip", "chosenFeedback", "notChosenFeedback", "feedbackOnCorrect", "feedbackOnWrong", "feedbackOnIncorrect"),
    *("hint", "sample", "incorrectAnswerFeedback", "solutionText"),
)
_STARRED = re.compile(r"\*([^*]+)\*")
_NOTE_IN_GAP = re.compile(r"(?<!\\):|\\[+-]")


class Asked(NamedTuple):
    """One question of a piece of content."""

    html: str
    hints: list[str]
    own_id: str = ""
    """For content that holds several."""


def at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def text_at(value: Any, *keys: str) -> str:
    found = at(value, *keys)
    return found if isinstance(found, str) else ""


def items_at(value: Any, *keys: str) -> list[Any]:
    found = at(value, *keys)
    return found if isinstance(found, list) else []


def prompt_of(params: Any) -> str:
    return "".join(block(text_at(params, field)) for field in PROMPT_FIELDS) + _shown(at(params, "media", "type"))


def hints_in(value: Any) -> Iterator[str]:
    waiting = [value]
    while waiting:
        part = waiting.pop()
        if isinstance(part, dict):
            yield from (text_at(part, field) for field in _HINT_FIELDS)
            waiting += reversed([each for key, each in part.items() if key not in ("l10n", "a11y", "UI")])
        elif isinstance(part, list):
            waiting += reversed(part)


def _shown(content: Any) -> str:
    """A text or a picture that is content of its own within a question."""
    params = at(content, "params")
    return text_at(params, "text") + _picture(at(params, "file"), text_at(params, "alt"))


def _picture(file: Any, description: str = "") -> str:
    return picture_tag(text_at(file, "path"), description) if text_at(file, "path") else description


def _one(params: Any, html: str) -> Iterator[Asked]:
    yield Asked(html, list(hints_in(params)))


def _listed(field: str, text_field: str = "text", prompt_field: str = "") -> Callable[[Any], Iterator[Asked]]:
    def read(params: Any) -> Iterator[Asked]:
        choices = [
            text_at(each, text_field)
            or _shown(at(each, "media"))
            or _picture(at(each, "image"), text_at(each, "imageDescription"))
            for each in items_at(params, field)
        ]
        return _one(params, block(text_at(params, prompt_field)) + prompt_of(params) + choice_list(choices))

    return read


def _true_or_false(params: Any) -> Iterator[Asked]:
    choices = [text_at(params, "l10n", "trueText") or "True", text_at(params, "l10n", "falseText") or "False"]
    return _one(params, prompt_of(params) + choice_list(choices))


def _gaps(text: str) -> tuple[str, list[str], list[str]]:
    """The text with its gaps empty, their answers, and their tips. A gap is `*answer:tip*`."""
    gaps = [_NOTE_IN_GAP.split(gap) for gap in _STARRED.findall(text)]
    return _STARRED.sub(GAP, text), [answer for answer, *_ in gaps], [note for _, *notes in gaps for note in notes]


def _blanks(params: Any) -> Iterator[Asked]:
    lines = [line if isinstance(line, str) else text_at(line, "question") for line in items_at(params, "questions")]
    text, _, tips = _gaps("".join(map(block, lines)))
    yield Asked(block(text_at(params, "text")) + prompt_of(params) + text, tips)


def _drag_text(params: Any) -> Iterator[Asked]:
    text, answers, tips = _gaps(text_at(params, "textField"))
    _, distractors, _ = _gaps(text_at(params, "distractors"))
    yield Asked(prompt_of(params) + block(from_typed(text)) + choice_list(shuffled(answers + distractors)), tips)


def _mark_the_words(params: Any) -> Iterator[Asked]:
    """A doubled star is a star."""
    text = re.sub(r"\*(\*?)", r"\1", text_at(params, "textField"))
    return _one(params, prompt_of(params) + block(text))


def _advanced_blanks(params: Any) -> Iterator[Asked]:
    content = at(params, "content")
    return _one(params, prompt_of(content) + block(re.sub("_{3,}", GAP, text_at(content, "blanksText"))))


def _drag_question(params: Any) -> Iterator[Asked]:
    task = at(params, "question", "task")
    elements = items_at(task, "elements")
    fixed = [_shown(at(each, "type")) for each in elements if not at(each, "dropZones")]
    dragged = [_shown(at(each, "type")) for each in elements if at(each, "dropZones")]
    labels = [text_at(zone, "label") for zone in items_at(task, "dropZones")]
    background = _picture(at(params, "question", "settings", "background"))
    return _one(params, "".join(map(block, [*fixed, *labels])) + background + choice_list(shuffled(dragged)))


def _texts(value: Any, field: str) -> list[str]:
    return [text for text in items_at(value, field) if isinstance(text, str)]


def _summary(params: Any) -> Iterator[Asked]:
    """The first statement of each set is the right one. Every interactive video has a summary, mostly empty."""
    sets = "".join(choice_list(shuffled(_texts(each, "summary"))) for each in items_at(params, "summaries"))
    return _one(params, prompt_of(params) + sets) if sets else iter(())


def _single_choices(params: Any) -> Iterator[Asked]:
    for choice in items_at(params, "choices"):
        if html := prompt_of(choice) + choice_list(shuffled(_texts(choice, "answers"))):
            yield Asked(html, [], text_at(choice, "subContentId"))


def _flashcards(params: Any) -> Iterator[Asked]:
    for card in items_at(params, "cards"):
        html = block(text_at(card, "text")) + _picture(at(card, "image"), text_at(card, "imageAltText"))
        yield Asked(html, list(hints_in(card)))


def _hotspot(params: Any) -> Iterator[Asked]:
    for question in (at(params, "imageHotspotQuestion"), at(params, "imageMultipleHotspotQuestion")):
        if question:
            background = at(question, "backgroundImageSettings")
            picture = _picture(at(background, "backgroundImage") or background)
            yield from _one(params, prompt_of(at(question, "hotspotSettings")) + picture)


def _sort_paragraphs(params: Any) -> Iterator[Asked]:
    return _one(params, prompt_of(params) + choice_list(shuffled(_texts(params, "paragraphs"))))


def _branching(params: Any) -> Iterator[Asked]:
    return _listed("alternatives")(at(params, "branchingQuestion"))


def prompt_alone(params: Any) -> Iterator[Asked]:
    return _one(params, prompt_of(params))


READERS: dict[str, Callable[[Any], Iterator[Asked]]] = {
    "MultiChoice": _listed("answers"),
    "SimpleMultiChoice": _listed("alternatives"),
    "MultiMediaChoice": _listed("options"),
    "GoToQuestion": _listed("choices", prompt_field="text"),
    "Crossword": _listed("words", "clue"),
    "BranchingQuestion": _branching,
    "TrueFalse": _true_or_false,
    "Blanks": _blanks,
    "AdvancedBlanks": _advanced_blanks,
    "DragText": _drag_text,
    "MarkTheWords": _mark_the_words,
    "DragQuestion": _drag_question,
    "Summary": _summary,
    "SingleChoiceSet": _single_choices,
    "Flashcards": _flashcards,
    "ImageHotspotQuestion": _hotspot,
    "ImageMultipleHotspotQuestion": _hotspot,
    "SortParagraphs": _sort_paragraphs,
    **dict.fromkeys(("Essay", "FreeTextQuestion", "OpenEndedQuestion", "SpeakTheWords", "Dictation"), prompt_alone),
}
