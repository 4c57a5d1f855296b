"""Cues, and what every caption format shares: markup, and the ways to write a time."""

import html
import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from venet.text.decoding import one_line

# Only tags that captions really use, because "x<y and y>z" in a maths lesson is text.
MARKUP = re.compile(
    r"<rt(?:\.[^\s<>]*)?>[^<]*"  # how to pronounce the word before it
    r"|</?(?:[bius]|c|em|strong|su[bp]|ruby|rt|v|lang|font|span|p|mark)(?:\.[^\s<>]*)? ?>"
    r"|<(?:v|lang|font|span)(?:\.[^\s<>]*)?\s[^<>]*>"
    r"|<[\d:]+:\d\d[.,]\d+>"
    r"|\{\\(?:an?\d|[bius][01]|pos\(|fad\(|fs\d|k[fo]?\d|\d?c&H)[^{}]*\}",
    re.IGNORECASE,
)
LINE_BREAK = re.compile(r"<br\s*/?>|\n", re.IGNORECASE)
SPEAKER_CHANGE = re.compile(r"^>>+\s*")
SOUND_LABEL = re.compile(r"\[[^\[\]]*\]|\([^()]*\)")
_SUBSTATION_ESCAPES = {"N": "\n", "n": "\n", "h": " ", "{": "{", "}": "}"}

CLOCK = r"\d{1,9}(?::\d{1,2}){1,2}(?:[.,:;]\d{1,9})?"
ARROW = r"(?:[-–—] ?){1,3}(?:>|&gt;)|→"
_PARTS = re.compile(r"(?P<sign>-?)(?P<fields>\d+(?::\d+){0,2})(?:(?P<mark>[.,:;])(?P<fraction>\d+))?s?")
_FRAMES_PER_SECOND = 30
"""A timecode does not state its rate. At any usual one, this is off by 0.2 seconds at most."""


class Cue(NamedTuple):
    """One caption, and when it is shown."""

    start_seconds: float
    end_seconds: float
    text: str


def text_lines(marked_up: str) -> list[str]:
    """A cue's lines as plain text, without the empty ones."""
    lines = (one_line(html.unescape(MARKUP.sub("", line))) for line in LINE_BREAK.split(marked_up))
    return [text for line in lines if (text := SPEAKER_CHANGE.sub("", line))]


def substation_text(dialogue: str) -> str:
    """SubStation's text with our markup. Each override becomes a tag, so that a moving highlight can still be seen."""
    without_drawings = re.sub(r"\{(?=[^{}]*\\p[1-9])[^{}]*+\}[^{]*", "", dialogue)
    tagged = re.sub(r"(?<!\\)\{[^{}]*\}", "<c>", without_drawings)
    return re.sub(r"\\([Nnh{}])", lambda escape: _SUBSTATION_ESCAPES[escape[1]], tagged)


def tidy_cues(cues: Iterable[Cue]) -> list[Cue]:
    """The cues in order of time, none empty, and none ending before it starts."""
    tidy = []
    for start, end, text in cues:
        if text:
            start = max(0.0, start)
            tidy.append(Cue(round(start, 3), round(max(start, end), 3), text))
    return sorted(tidy, key=lambda cue: cue.start_seconds)


def spoken_lengths(cues: Sequence[Cue]) -> list[float]:
    """The seconds for which each cue is spoken. That is over when the next one starts, even if it stays on screen."""
    next_starts = [*(cue.start_seconds for cue in cues[1:]), float("inf")]
    return [min(cue.end_seconds, end) - cue.start_seconds for cue, end in zip(cues, next_starts, strict=False)]


def has_speech(texts: Iterable[str]) -> bool:
    """Whether the texts hold any word besides labels such as [Music]."""
    return any(re.search(r"\w", SOUND_LABEL.sub("", text)) for text in texts)


def seconds_of(clock: str, counts_milliseconds: bool = False) -> float:
    """The seconds in `1:02.5`, `00:01:02,500`, `62.5s` or the timecode `00:01:02:15`. Raises ValueError."""
    parts = _PARTS.fullmatch(clock)
    if not parts:
        raise ValueError(f"{clock!r} is not a time")
    seconds, *smaller_units = map(int, parts["fields"].split(":"))
    for count in smaller_units:
        if count > 60:  # 60 itself comes from rounding
            raise ValueError(f"{clock!r} is not a time")
        seconds = seconds * 60 + count
    digits = parts["fraction"] or "0"
    if counts_milliseconds or (parts["mark"], digits) == (",", "1000"):
        fraction = int(digits) / 1000
    elif parts["mark"] in (":", ";") and len(digits) == 2:
        fraction = int(digits) % _FRAMES_PER_SECOND / _FRAMES_PER_SECOND
    else:
        fraction = float(f"0.{digits}")
    return -(seconds + fraction) if parts["sign"] else seconds + fraction


def counts_milliseconds(clocks: Sequence[str]) -> bool:
    """Whether `3.90` is 3 seconds and 90 milliseconds in this file, as in the older transcripts of Teams.

    `clocks` are each cue's start and end. Such a file pads no field with zeros.
    """
    fractions = {match[1] for clock in clocks if (match := re.search(r"[.,](\d+)$", clock))}
    lengths = set(map(len, fractions))
    is_padded = any(len(digits) > 1 and digits.startswith("0") for digits in fractions)
    if is_padded or len(lengths) < 2 or max(lengths) != 3:
        return False
    as_milliseconds, as_decimals = _steps_back(clocks, True), _steps_back(clocks, False)
    if as_milliseconds != as_decimals:
        return as_milliseconds < as_decimals
    return any(re.search(r":\d[:.,]", clock) for clock in clocks)


def _steps_back(clocks: Sequence[str], counts_milliseconds: bool) -> int:
    times = [seconds_of(clock, counts_milliseconds) for clock in clocks]
    return sum(later < earlier for earlier, later in pairwise(times))
