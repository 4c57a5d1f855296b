"""YouTube's own forms: json3, srv1 to srv3, and automatic captions that roll."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any
from xml.etree.ElementTree import Element

from venet.captions.cues import Cue

HOLD_CUE_SECONDS = 0.02


def parse_json3(document: Any) -> list[Cue]:
    cues = []
    for event in document["events"]:
        start = float(event.get("tStartMs", 0)) / 1000
        text = "".join(segment.get("utf8", "") for segment in event.get("segs") or [])
        cues.append(Cue(start, start + float(event.get("dDurationMs", 0)) / 1000, text))
    return cues


def parse_srv(root: Element) -> list[Cue]:
    """srv1 counts seconds in `start` and `dur`. srv2 and srv3 count milliseconds in `t` and `d`."""
    cues = []
    for line_break in root.iter("br"):
        line_break.text = "\n"
    for element in root.iter():
        if element.tag not in ("text", "p"):
            continue
        if "start" in element.attrib:
            start, length = float(element.attrib["start"]), float(element.get("dur", 0))
        else:
            start, length = float(element.get("t", 0)) / 1000, float(element.get("d", 0)) / 1000
        cues.append(Cue(start, start + length, "".join(element.itertext())))
    return cues


def unroll(cues: Sequence[Cue], lines: list[list[str]]) -> list[list[str]]:
    """Each cue's new lines. Rolling captions show a line again in the next cues, as it moves up the screen.

    Other captions are left alone, because people do say the same thing twice.
    """
    carried = [0, *(_carried_lines(before, after) for before, after in pairwise(lines))][: len(lines)]
    has_hold_cues = any(
        count and cue.end_seconds - cue.start_seconds <= HOLD_CUE_SECONDS
        for cue, count in zip(cues, carried, strict=True)
    )
    scrolled = sum(0 < count < len(shown) for shown, count in zip(lines, carried, strict=True))
    could_scroll = sum(len(shown) > 1 for shown in lines)
    if (has_hold_cues or scrolled >= 2) and scrolled >= could_scroll // 2:
        return [shown[count:] for shown, count in zip(lines, carried, strict=True)]
    return lines


def _carried_lines(before: list[str], after: list[str]) -> int:
    most = min(len(before), len(after), 4)  # no player shows more lines
    return next((count for count in range(most, 0, -1) if before[-count:] == after[:count]), 0)
