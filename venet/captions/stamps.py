"""The lines with which a transcript marks its times, as recognisers, players and meeting tools write them."""

import re
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from venet.captions.clock import ARROW, CLOCK, seconds_of
from venet.captions.speakers import is_name

_TIME = r"\d{1,3}(?::[0-5]\d){1,2}(?:[.,:;]\d{1,3})?"
_ANY_TIME = rf"(?:{CLOCK}|\d{{1,6}}\.\d{{1,3}}s?|\d{{1,6}}s)"
_NAME = r"(?P<name>[^\s\d\[(][^\n:\[]{0,60}?)"
_LAYOUTS = {
    # [00:04.000 --> 00:09.500] text
    "range": rf"[\[(]?(?P<start>{_ANY_TIME}) ?(?:{ARROW}|[-–—]) ?(?P<end>{_ANY_TIME})[\])]?:?(?=\s|$)",
    # [Ann Lee] 10:02:11, from Zoom
    "zoom": rf"\[[^\[\]\n]{{1,80}}\] (?P<start>{_TIME})[ \t]*$",
    # Ann Lee (00:05): text
    "name, bracket": rf"{_NAME}:? [\[(](?P<start>{_TIME})[\])]:?",
    # Ann Lee  0:05, from Teams and Otter
    "name, time": rf"(?:{_NAME}(?P<gap>[ \t]{{1,9}}(?:[-|•] )?))?(?P<start>{_TIME})[ \t]*$",
    # [0:05] text
    "time": rf"[\[(]?(?P<start>{_TIME})(?:[\])]:?|:?(?=\s|$))(?: [-–|](?= ))?",
}
_PATTERNS = {name: re.compile(rf"^[ \t]*+(?:#+ )?{layout}", re.MULTILINE) for name, layout in _LAYOUTS.items()}
_LEAST_STAMPED_SHARE = 0.25
_MOST_DISORDERED_SHARE = 0.2
_HOUR, _DAY = 3600, 24 * 3600


class Stamp(NamedTuple):
    """One time in a transcript, and where its mark stands in the text."""

    start_seconds: float
    end_seconds: float | None
    position: int
    end_position: int


class Stamps(NamedTuple):
    """All the times of a transcript."""

    marks: list[Stamp]
    are_times_of_day: bool = False
    """If so, they have been counted from the first, since the recording's own start is not known."""


def find_stamps(text: str) -> Stamps | None:
    """Those of the layout that fits most lines. None for prose, in which a line may start with a time by chance."""
    found = {layout: _stamps(text, pattern) for layout, pattern in _PATTERNS.items()}
    layout = max(found, key=lambda layout: len(found[layout]))
    marks = found[layout]
    if not marks or not _are_enough(text, marks, layout):
        return None
    first = marks[0].start_seconds
    # An editor's timeline starts at one hour, or at ten. That is mended against the video's length.
    are_times_of_day = layout != "range" and first >= _HOUR and (layout == "zoom" or first % _HOUR > 60)
    if are_times_of_day:
        marks = [mark._replace(start_seconds=_since(first, mark.start_seconds)) for mark in marks]
    steps_back = sum(later.start_seconds < earlier.start_seconds for earlier, later in pairwise(marks))
    is_in_order = layout == "range" or steps_back <= _MOST_DISORDERED_SHARE * len(marks)
    return Stamps(marks, are_times_of_day) if is_in_order else None


def _stamps(text: str, pattern: re.Pattern[str]) -> list[Stamp]:
    stamps = []
    for match in pattern.finditer(text):
        parts = match.groupdict()
        is_set_apart = len(parts.get("gap") or "") > 1 or parts.get("gap") == "\t"
        if parts.get("name") and not (is_set_apart or is_name(parts["name"])):
            continue
        with suppress(ValueError):
            end = seconds_of(parts["end"]) if parts.get("end") else None
            stamps.append(Stamp(seconds_of(parts["start"]), end, match.start(), match.end()))
    return stamps


def _are_enough(text: str, marks: list[Stamp], layout: str) -> bool:
    """A time on a line of its own is no accident, however many lines of speech follow it."""
    line_count = len(re.findall(r"\S.*", text))
    is_dense = len(marks) >= _LEAST_STAMPED_SHARE * line_count
    if len(marks) == 1:
        is_plain = not text[: marks[0].position].strip() or text.startswith("[", marks[0].position)
        starts_at_once = marks[0].start_seconds < 60
        return (layout in ("range", "zoom") and is_plain) or (layout == "name, time" and starts_at_once)
    return is_dense or layout in ("zoom", "name, time", "name, bracket")


def _since(first: float, time_of_day: float) -> float:
    is_past_midnight = time_of_day < first - _DAY / 2
    return time_of_day - first + (_DAY if is_past_midnight else 0)
