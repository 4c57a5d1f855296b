"""WebVTT, SRT and SBV: blocks of text, each under a line with two times.

The libraries for these formats drop a cue that they cannot read without saying so, and take notes for speech. This
reader gives every cue that the WebVTT specification's parser gives, and also those whose meaning is plain.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from venet.captions.cues import ARROW, CLOCK, Cue, counts_milliseconds, seconds_of

_SPACE = r"[^\S\n]*+"
ARROW_TIMING = re.compile(
    rf"^{_SPACE}(?:\d++[ \t]++)?(?P<start>-?{CLOCK}){_SPACE}(?:{ARROW})"
    rf"{_SPACE}(?P<end>-?{CLOCK})(?![\d:,.])(?P<rest>.*)$",
    re.MULTILINE,
)
SBV_TIMING = re.compile(rf"^{_SPACE}(?P<start>{CLOCK}), ?(?P<end>{CLOCK})(?P<rest>){_SPACE}$", re.MULTILINE)
# With three fields, a time is not a ratio or an hour of the day that somebody speaks of.
_LOOKS_LIKE_TIMING = re.compile(rf"\s*+(?:\d++\s++)?-?\w++:\w++[:.,][\w:.,]*\s*(?:{ARROW}|,\s?\d+:)")
_HAS_ARROW_AND_TIME = re.compile(r"\s*+[^\s>]*\d[^\s>]*\s*-->|[^>]*-->\s*\d+:\d")
_NOT_A_CUE = re.compile(r"(?:NOTE|\ufeff?WEBVTT)(?:\s|$)|(?:STYLE|REGION)\s*$")
_SETTING = re.compile(r"\b(?:align|line|position|region|size|vertical|[XY][12]):\S+")


@dataclass(slots=True)
class _Block:
    """The lines of one cue, or of a note. It has `clocks` only if its times can be read."""

    line_number: int
    is_cue: bool = False
    clocks: tuple[str, str] | None = None
    lines: list[str] = field(default_factory=list)
    beside_times: str = ""
    follows_empty_line: bool = True
    """A line of spaces looks empty, but in WebVTT it does not end a cue."""


def parse_vtt(text: str, skipped: list[str]) -> list[Cue]:
    """The cues of WebVTT. Like every parser of captions, it adds the place of each unreadable cue to `skipped`."""
    return _parse(text, ARROW_TIMING, skipped, is_webvtt=True)


def parse_srt(text: str, skipped: list[str]) -> list[Cue]:
    return _parse(text, ARROW_TIMING, skipped)


def parse_sbv(text: str, skipped: list[str]) -> list[Cue]:
    """The cues of SBV, or of SubViewer's `.sub`, which is the same with `[br]` between lines."""
    return _parse(text.replace("[br]", "<br>"), SBV_TIMING, skipped)


def _parse(text: str, timing: re.Pattern[str], skipped: list[str], is_webvtt: bool = False) -> list[Cue]:
    if not re.search(r"\S *\n *\S", text):  # line ends that were converted twice leave every other line empty
        text = text.replace("\n\n", "\n")
    timed = []
    for block in _cue_blocks(_blocks(text, timing), is_webvtt):
        if block.clocks:
            # In WebVTT, what stands beside the times is a setting, unless the cue has no other text.
            lines = block.lines if is_webvtt and block.lines else [block.beside_times, *block.lines]
            timed.append((block.clocks, "\n".join(filter(None, lines))))
        else:
            skipped.append(f"line {block.line_number}")
    is_unpadded = counts_milliseconds([clock for clocks, _ in timed for clock in clocks])
    return [Cue(seconds_of(start, is_unpadded), seconds_of(end, is_unpadded), said) for (start, end), said in timed]


def _blocks(text: str, timing: re.Pattern[str]) -> Iterator[_Block]:
    """The blocks of the text. A blank line ends one, and so does the next line of times."""
    block = _Block(1)
    is_numbered = False
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            has_content = block.is_cue or bool(block.lines)
            if has_content:
                yield block
            block = _Block(number + 1, follows_empty_line=not line or (not has_content and block.follows_empty_line))
        elif _starts_cue(line, block, timing):
            has_identifier = not block.is_cue and len(block.lines) == 1
            ends_in_number = bool(block.lines) and block.lines[-1].isdigit()
            is_numbered = ends_in_number and (is_numbered or not block.is_cue)
            if has_identifier or is_numbered:
                block.lines.pop()
            if block.is_cue or block.lines:
                yield block
            block = _new_cue(number, timing.match(line))
        else:
            block.lines.append(line.strip())
    if block.is_cue or block.lines:
        yield block


def _starts_cue(line: str, block: _Block, timing: re.Pattern[str]) -> bool:
    """Whether the line gives a cue's times. Below a block's first two lines, an arrow may be part of what is said."""
    opening = line[:200]
    if _LOOKS_LIKE_TIMING.match(opening):
        return True
    if block.is_cue or len(block.lines) > 1:
        return False
    is_note = _NOT_A_CUE.match(block.lines[0] if block.lines else opening)
    return bool(timing.match(opening) or (not is_note and _HAS_ARROW_AND_TIME.match(opening)))


def _new_cue(line_number: int, timing: re.Match[str] | None) -> _Block:
    cue = _Block(line_number, is_cue=True)
    if timing and _is_time(timing["start"]) and _is_time(timing["end"]):
        cue.clocks = timing["start"], timing["end"]
        cue.beside_times = _SETTING.sub("", timing["rest"]).strip()
    return cue


def _is_time(clock: str) -> bool:
    try:
        seconds_of(clock)
    except ValueError:
        return False
    return True


def _cue_blocks(blocks: Iterator[_Block], is_webvtt: bool) -> list[_Block]:
    """The cues. Text after a blank line joins the cue before it, unless it is a note or has lost its own times."""
    cues: list[_Block] = []
    for block, following in pairwise([*blocks, _Block(0, is_cue=True)]):
        if block.is_cue:
            cues.append(block)
            continue
        is_numbered = block.lines[0].isdigit()
        is_lone_number = is_numbered and len(block.lines) == 1 and following.is_cue
        is_heading = not cues and not is_numbered
        if is_lone_number or is_heading or _NOT_A_CUE.match(block.lines[0]):
            continue
        is_cut_loose = is_webvtt and block.follows_empty_line and cues and cues[-1].lines
        if not cues or (is_numbered and len(block.lines) > 1) or is_cut_loose:
            cues.append(block)
        else:
            cues[-1].lines += block.lines
    return cues
