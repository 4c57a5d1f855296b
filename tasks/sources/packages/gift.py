"""GIFT, Moodle's plain-text format for questions."""

import posixpath
import re
from collections.abc import Callable, Iterator
from itertools import compress

from tasks.sources.packages.archive import Archive
from tasks.sources.packages.markup import GAP, alphabetical, block, choice_list, from_plain, plain_line
from tasks.sources.packages.media import embed_pictures, in_archive
from tasks.sources.packages.moodle_questions import Categories, text_as_html
from tasks.sources.packages.package import TEXT_ONLY, Package, Question
from venet.errors import InputError
from venet.exercises.answer_key import AnswerKey
from venet.exercises.math_spans import find_formulas
from venet.exercises.platforms import is_marked_right

_OPENING_SIGNS = re.compile(r"\n(?:\$CATEGORY:|// question: \d|::[^\n]{1,300}::[^{}]*\{)")
_ANSWER_SIGNS = re.compile(r"\{\s*(?:[=~][^{}]*\}|#-?\d[^{}]*\}|(?:T|F|TRUE|FALSE)[#}])")
_CATEGORY = "$CATEGORY:"
_ESCAPABLE = "\\:#={}~n"
# While a question is taken apart, each escaped character is a private one, so that it is no delimiter.
_HIDDEN = {character: chr(0xF8F0 + index) for index, character in enumerate(_ESCAPABLE)}
_REVEALED = str.maketrans({hidden: "\n" if character == "n" else character for character, hidden in _HIDDEN.items()})
# \neq and its like are TeX whose author did not double the backslash.
_ESCAPE = re.compile(r"\\(?!n(?:eq?|u|abla|ot(?:in)?|eg|mid|[lg]eq)(?![^\W\d_]))([\\:#={}~n])")
_TITLE = re.compile(r"::(.*?)::", re.DOTALL)
_FORMAT = re.compile(r"\s*\[(html|moodle|plain|markdown)\]")
_ANSWER_START = re.compile(r"\s*(?:[=~#]|(?:T|F|TRUE|FALSE)\s*(?:#|$))", re.IGNORECASE)
_GOES_ON = re.compile(r"\s*(?:[=~}]|####|\{\s*$)")
_ENTRY = re.compile(r"([=~]|^)([^=~]*)")
_WEIGHT = re.compile(r"^\s*%-?[\d.]+%")
_FORMULA = re.compile(r"\\\((?:(?!\\\().)*?\\\)|\$\$[^$\n]+\$\$")
_UNPAIRED = (
    "its braces do not pair up. Remove any blank line inside the question, and write a brace that is text as \\{ or \\}"
)
_ID_NUMBER = re.compile(r"\[id:([^\]]+)\]")


def is_gift(text: str) -> bool:
    """Moodle exports GIFT as `.txt`, so every transcript is searched. A pattern that starts with one sign is quick."""
    return bool(_OPENING_SIGNS.search(f"\n{text}") or _ANSWER_SIGNS.search(text))


def read_gift(archive: Archive, name: str, package: Package) -> None:
    categories = Categories(package)
    for line_number, lines, comments in _paragraphs(archive.text(name)):
        with package.reading(f"line {line_number}"):
            if lines[0].lstrip().startswith(_CATEGORY):
                categories.enter(lines.pop(0).lstrip().removeprefix(_CATEGORY))
            if not lines:
                continue
            if question := gift_question("\n".join(lines).strip(), package.place(f"line {line_number}")):
                id_number = _ID_NUMBER.search(comments)
                embed_pictures(question, in_archive(archive, posixpath.dirname(name)), package)
                categories.add(question, id_number[1] if id_number else "")
            else:
                package.leave_out(TEXT_ONLY)


def _paragraphs(text: str) -> Iterator[tuple[int, list[str], str]]:
    """Each run of lines between blank ones: where it starts, its lines, and its comments."""
    lines: list[str] = []
    comments = ""
    first_number = 0
    has_ended = False
    for number, line in enumerate(map(str.rstrip, text.split("\n")), start=1):
        # People leave blank lines before and among the answers, and no question starts as an answer does.
        if has_ended and line and not _GOES_ON.match(line):
            if lines:
                yield first_number, lines, comments
            lines = []
            comments = ""
        has_ended = not line
        if line.lstrip().startswith("//"):
            comments += line
        elif line:
            first_number = first_number if lines else number
            lines.append(line)
    if lines:
        yield first_number, lines, comments


def gift_question(source: str, place: str) -> Question | None:
    """The question in one paragraph of GIFT, or None if it is only text."""
    text = _ESCAPE.sub(lambda escaped: _HIDDEN[escaped[1]], source)
    title = ""
    if named := _TITLE.match(text):
        title = plain_line(named[1].translate(_REVEALED))
        text = text[named.end() :]
    text_format = declared[1] if (declared := _FORMAT.match(text)) else "moodle"

    def as_html(part: str) -> str:
        own = _FORMAT.match(part)
        return text_as_html(part[own.end() if own else 0 :].translate(_REVEALED), own[1] if own else text_format)

    answer_groups = _answer_braces(text)
    if not answer_groups:
        return None
    if len(answer_groups) > 1:
        raise InputError("it has several sets of answers. Put a blank line between one question and the next")
    start, end = answer_groups[0]
    before = text[:start]
    answers = text[start + 1 : end]
    after = text[end + 1 :]
    stem = f"{before.rstrip()}{GAP}{after.lstrip()}" if after.strip() else before
    answer_key = AnswerKey()
    shown, hints = _answers(_FORMULA.sub(_hide_signs, answers), as_html, answer_key)
    return Question("", title, block(as_html(stem)) + shown, hints, place, answer_key=answer_key)


def _answer_braces(text: str) -> list[tuple[int, int]]:
    """Where each set of answers opens and closes. TeX's braces are often left unescaped, so their looks decide."""
    in_formulas = {position for formula in find_formulas(text) for position in range(formula.start, formula.end)}
    groups = list(_outer_braces(text))
    in_prose = [(start, end) for start, end in groups if start not in in_formulas]
    in_prose_like_answers = [(start, end) for start, end in in_prose if _ANSWER_START.match(text, start + 1, end)]
    sure = [(start, end) for start, end in groups if text[start + 1 : end].lstrip().startswith(("=", "~", "#"))]
    return in_prose_like_answers or sure or in_prose[-1:]


def _outer_braces(text: str) -> Iterator[tuple[int, int]]:
    """Where each outermost pair opens and closes."""
    opened: list[int] = []
    for brace in re.finditer("[{}]", text):
        if brace[0] == "{":
            opened.append(brace.start())
        elif not opened:
            raise InputError(_UNPAIRED)
        elif len(opened) == 1:
            yield opened.pop(), brace.start()
        else:
            opened.pop()
    if opened:
        raise InputError(_UNPAIRED)


def _hide_signs(formula: re.Match[str]) -> str:
    return formula[0].replace("=", _HIDDEN["="]).replace("~", _HIDDEN["~"])


def _answers(text: str, as_html: Callable[[str], str], key: AnswerKey) -> tuple[str, list[str]]:
    """What a learner sees of the answers, and the feedback. It fills in `key`."""
    text, _, general_feedback = text.strip().partition("####")
    is_numerical = text.startswith("#")
    is_choice = "~" in text and not is_numerical
    marked = [(mark, entry) for mark, entry in _ENTRY.findall(text.removeprefix("#")) if entry.strip()]
    are_right = [is_marked_right((mark or "=") + entry) for mark, entry in marked]
    entries = [entry.partition("#") for _, entry in marked]
    answers = [_WEIGHT.sub("", answer).strip() for answer, _, _ in entries]
    feedback = [part for _, _, comments in entries for part in comments.split("#")]
    hints = [as_html(hint.strip()) for hint in (general_feedback, *feedback)]
    if is_choice:
        key.add_options(zip(map(as_html, answers), are_right, strict=True))
        return choice_list(map(as_html, answers)), hints
    if len(answers) > 1 and all("->" in answer for answer in answers):
        pairs = [answer.partition("->") for answer in answers]
        prompts = [as_html(prompt) for prompt, _, _ in pairs]
        matches = [from_plain(match.translate(_REVEALED)) for _, _, match in pairs]
        key.add_options(zip(matches, map(bool, prompts), strict=True))
        return choice_list([*prompts, *alphabetical(matches)]), hints
    if (truth := text.partition("#")[0].strip().upper()) in ("T", "F", "TRUE", "FALSE"):
        key.add_options((choice, choice[0] == truth[0]) for choice in ("True", "False"))
        return choice_list(["True", "False"]), hints
    typed = [answer.partition(":")[0] if is_numerical else answer for answer in compress(answers, are_right)]
    key.add_answers(from_plain(answer.translate(_REVEALED)) for answer in typed)
    return "", hints
