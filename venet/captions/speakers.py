"""Removing speakers' names, which stand in captions but which nobody says.

"Ann: yes" has the same form as "Step 1: add", so one line cannot tell. The whole file does.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import regex

from venet.captions.cues import has_speech

_LABEL = regex.compile(
    r"(?:[-–] ?)?(?:"
    r"[\[(](?P<name>[^\[\]()]{1,60})[\])](?P<colon>:?)\s*"
    r"|(?:\*\*)?(?P<name>\p{L}[^:：!?=]{0,60}?)(?P<colon>:(?:\*\*)?(?:\s+|$)|：\s*)"
    r"|(?P<name>\p{L}[^:：!?=]{0,60}(?<![.,;]))$)"
)
_ROLE = regex.compile(
    r"(?:(?:unknown|unidentified|male|female) )?(?:speaker|teacher|student|instructor|professor|lecturer|narrator"
    r"|presenter|voice-? ?over|interviewer|moderator|audience(?: member)?|participant|tutor)(?:[ _]?#?\d{1,3}| \p{L})?",
    regex.IGNORECASE,
)
_SPOKEN_HEADING = regex.compile(
    r"(?:step|note|example|question|answer|problem|exercise|solution|hint|tip|rule|remember|definition|theorem|proof"
    r"|part|chapter|lesson|section|case|option|method|first|second|third|next|finally|then|so|now|warning|important"
    r"|input|output|result|reason|summary|number|point|fact|given|check|true|false|music|applause|laughter"
    r"|paso|ejemplo|pregunta|respuesta|nota|étape|exemple|réponse|remarque|schritt|beispiel|frage|antwort)\b",
    regex.IGNORECASE,
)
_NAME_WORD = regex.compile(r"[\p{Lu}\p{Lo}][\p{L}\p{M}\d'’._-]*,?|#?\d{1,3}|de[lr]?|van|von|da|di|la|bin|al|el|-")
_MAX_NAME_WORDS = 5
_NEARLY_ALL = 0.8


class _Label(NamedTuple):
    """What may be a speaker's name at the start of a line."""

    name: str
    form: str
    """`colon`, `brackets`, or `line` for a line that holds nothing else."""
    length: int


def is_name(text: str) -> bool:
    """Whether the text is a few capitalised words, such as `Lee, Ann (she/her)`."""
    words = regex.sub(r"\([^()]*\)", "", text).split()
    is_short = 0 < len(words) <= _MAX_NAME_WORDS and len(text) > 1
    return is_short and all(map(_NAME_WORD.fullmatch, words)) and not _SPOKEN_HEADING.match(text)


def without_speakers(lines: list[list[str]]) -> list[list[str]]:
    """Each cue's lines, without the names that open them."""
    labels = [[_label(line, may_be_alone=line is shown[0] and len(shown) > 1) for line in shown] for shown in lines]
    speakers = _speakers([found for shown, found in zip(lines, labels, strict=True) if has_speech(shown)])
    if not speakers:
        return lines

    def spoken(line: str, label: _Label | None) -> str:
        return line[label.length :] if label and (label.name, label.form) in speakers else line

    return [[*filter(None, map(spoken, shown, found))] for shown, found in zip(lines, labels, strict=True)]


def _label(line: str, may_be_alone: bool) -> _Label | None:
    if not (may_be_alone or ":" in line or "：" in line or "]" in line or ")" in line):
        return None
    if not (match := _LABEL.match(line)):
        return None
    name = match["name"].strip()
    form = "colon" if match["colon"] else "line" if match["colon"] is None else "brackets"
    if _SPOKEN_HEADING.match(name) or (form == "line" and not may_be_alone):
        return None
    return _Label(name, form, match.end())


def _speakers(labels: Sequence[Sequence[_Label | None]]) -> set[tuple[str, str]]:
    """The names, each with its form, that the file uses as labels. `labels` has one for each line of each cue."""
    counts = Counter((label.name, label.form) for cue in labels for label in cue if label)
    openings = [cue[0] for cue in labels if cue[0]]
    speakers = {(name, form) for name, form in counts if _ROLE.fullmatch(name)}
    for form in {form for _, form in counts}:
        names = Counter({name: count for (name, its_form), count in counts.items() if its_form == form})
        opened_share = sum(label.form == form for label in openings) / len(labels)
        if opened_share >= _NEARLY_ALL and _are_taking_turns(names, form):
            speakers |= {(name, form) for name in names if opened_share == 1 or names[name] > 1 or is_name(name)}
        elif form == "colon":
            speakers |= {(name, form) for name in _names_at_turns(names, labels[0][0])}
    return speakers


def _are_taking_turns(names: Counter[str], form: str) -> bool:
    """Whether these are the people of a meeting, who type any name and speak more than once."""
    recurring = [name for name, count in names.items() if count > 1]
    if form != "colon":
        return sum(names[name] for name in recurring if is_name(name)) >= names.total() / 2
    return bool(recurring) or all(is_name(name) and " " in name for name in names)


def _names_at_turns(names: Counter[str], opening: _Label | None) -> list[str]:
    """The names with which a typist labels a change of speaker: in capitals, or else from the very first cue on."""
    proper = [name for name in names if is_name(name)]
    capitals = [name for name in proper if name.isupper()]
    is_full_name_first = bool(capitals) and capitals[0] == proper[0] and " " in proper[0]
    if is_full_name_first or any(names[name] > 1 or _ROLE.fullmatch(name) for name in capitals):
        return capitals
    has_turns = any(names[name] > 1 for name in proper)
    if opening and opening.name in proper and has_turns:
        return [name for name in proper if name.isupper() == opening.name.isupper()]
    return []
