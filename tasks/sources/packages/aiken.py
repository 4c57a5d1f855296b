"""Aiken, the plain-text format for multiple choice: a question, its lettered choices, and a line with the answer."""

import re
from collections.abc import Iterator

from tasks.sources.packages.archive import Archive
from tasks.sources.packages.markup import block, choice_list, from_plain
from tasks.sources.packages.package import Package, Question
from venet.errors import InputError
from venet.exercises.answer_key import AnswerKey

_ANSWER_WORD = r"(?i:(?:correct\s+)?ans(?:wer)?s?)\s*[:：]"
_LAST_CHOICE_AND_ANSWER = re.compile(rf"\n\s*\(?[B-Jb-j][.)]\s*\S.*\s+{_ANSWER_WORD}\s*[A-Za-z]\b")
_CHOICE = re.compile(r"\(?(?P<letter>[A-Za-z])[.)]\s*(?P<text>.*)")
_ANSWER = re.compile(rf"{_ANSWER_WORD}\s*(?P<letters>(?:[A-Za-z]\b(?:[\s,;&]|and\b)*)*)")
_FEEDBACK = re.compile(r"(?:feedback|explanation|hint)\s*:\s*(?P<text>.*)", re.IGNORECASE)
_NUMBER = re.compile(r"^(?:Q(?:uestion)? ?)?\d{1,4}[.):]\s+")


def is_aiken(text: str) -> bool:
    return bool(_LAST_CHOICE_AND_ANSWER.search(f"\n{text}"))


def read_aiken(archive: Archive, name: str, package: Package) -> None:
    for line_number, lines in _questions(archive.text(name)):
        with package.reading(f"line {line_number}"):
            package.children.append(_question(lines, package.place(f"line {line_number}")))


def _questions(text: str) -> Iterator[tuple[int, list[str]]]:
    """Where each question starts, and its lines. It ends with its answer, or else at a gap after its choices."""
    lines: list[str] = []
    first_number = 0
    has_ended = False
    has_choices = False
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if not line:
            has_ended = has_ended or (has_choices and bool(_CHOICE.match(lines[-1])))
            continue
        is_answered = any(map(_ANSWER.match, lines[-2:]))
        goes_on = _FEEDBACK.match(line) or (not is_answered and (_CHOICE.match(line) or _ANSWER.match(line)))
        if has_ended and not goes_on:
            yield first_number, lines
            lines = []
            has_choices = False
        has_choices = has_choices or (bool(lines) and bool(_CHOICE.match(line)))
        first_number = first_number if lines else number
        lines.append(line)
        has_ended = bool(_ANSWER.match(line) or _FEEDBACK.match(line))
    if lines:
        yield first_number, lines


def _question(lines: list[str], place: str) -> Question:
    stem = [_NUMBER.sub("", lines[0])]  # a number would change the question's id when another is put before it
    choices: dict[str, str] = {}
    right: list[str] = []
    hints = []
    for line in lines[1:]:
        next_letter = chr(ord("A") + len(choices))
        if answer := _ANSWER.match(line):
            right = re.findall(r"\b[A-Z]\b", answer["letters"].upper())
        elif feedback := _FEEDBACK.match(line):
            hints.append(from_plain(feedback["text"]))
        elif (choice := _CHOICE.match(line)) and choice["letter"].upper() == next_letter:
            choices[next_letter] = choice["text"]
        elif choices:
            choices[max(choices)] += f" {line}"
        else:
            stem.append(line)
    if len(choices) < 2:
        raise InputError("it has fewer than two choices. Start each on a line of its own, with A., B. and so on")
    if not right or not set(right) <= choices.keys():
        raise InputError("it has no line such as ANSWER: B that names one of its choices. Add or correct that line")
    options = [(from_plain(text), letter in right) for letter, text in choices.items()]
    key = AnswerKey()
    key.add_options(options)
    html = block(from_plain("\n".join(stem))) + choice_list(option for option, _ in options)
    return Question("", "", html, hints, place, answer_key=key)
