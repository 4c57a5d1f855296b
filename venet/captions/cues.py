"""Cues, and the cleaning that every format shares."""

import html
import re
from collections.abc import Iterable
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


class Cue(NamedTuple):
    """One caption, and when it is shown."""

    start_seconds: float
    end_seconds: float
    text: str


def text_lines(marked_up: str) -> list[str]:
    lines = (one_line(html.unescape(MARKUP.sub("", line))) for line in LINE_BREAK.split(marked_up))
    return [text for line in lines if (text := SPEAKER_CHANGE.sub("", line))]


def substation_text(dialogue: str) -> str:
    """SubStation's text with our markup. Each override becomes a tag, so that a moving highlight can still be seen."""
    without_drawings = re.sub(r"\{(?=[^{}]*\\p[1-9])[^{}]*+\}[^{]*", "", dialogue)
    tagged = re.sub(r"(?<!\\)\{[^{}]*\}", "<c>", without_drawings)
    return re.sub(r"\\([Nnh{}])", lambda escape: _SUBSTATION_ESCAPES[escape[1]], tagged)


def tidy_cues(cues: Iterable[Cue]) -> list[Cue]:
    """In order of time, none empty, and none ending before it starts."""
    tidy = []
    for start, end, text in cues:
        if text:
            start = max(0.0, start)
            tidy.append(Cue(round(start, 3), round(max(start, end), 3), text))
    return sorted(tidy, key=lambda cue: cue.start_seconds)


def has_speech(texts: Iterable[str]) -> bool:
    """False for captions that hold nothing but labels such as [Music]."""
    return any(re.search(r"\w", SOUND_LABEL.sub("", text)) for text in texts)
