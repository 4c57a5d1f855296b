"""YouTube's own forms: json3, and srv1 to srv3."""

import math
from typing import Any
from xml.etree.ElementTree import Element

from venet.captions.cues import Cue


def parse_json3(document: Any) -> list[Cue]:
    cues = []
    for event in document["events"]:
        start = _number(event.get("tStartMs", 0)) / 1000
        text = "".join(segment.get("utf8", "") for segment in event.get("segs") or [])
        cues.append(Cue(start, start + _number(event.get("dDurationMs", 0)) / 1000, text))
    return cues


def parse_srv(root: Element) -> list[Cue]:
    """The cues of srv1, with seconds in `start` and `dur`, or of srv2 and srv3, with milliseconds in `t` and `d`."""
    cues = []
    for line_break in root.iter("br"):
        line_break.text = "\n"
    for element in root.iter():
        if element.tag not in ("text", "p"):
            continue
        if "start" in element.attrib:
            start, length = _number(element.attrib["start"]), _number(element.get("dur", 0))
        else:
            start, length = _number(element.get("t", 0)) / 1000, _number(element.get("d", 0)) / 1000
        cues.append(Cue(start, start + length, "".join(element.itertext())))
    return cues


def _number(value: Any) -> float:
    """The number, or else NaN, so that the reader leaves the cue out and counts it."""
    try:
        return float(value)
    except (ValueError, TypeError):
        return math.nan
