"""TTML and its forerunner DFXP.

ttconv reads the time expressions, with their frames and ticks. Its document reader is not used, because it drops
cues without an error: those with a bad time, and some inside a `div` that has a `begin`.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ttconv.imsc import attributes

from venet.captions.cues import Cue
from venet.errors import InputError


def parse_ttml(root: Element) -> list[Cue]:
    clock = attributes.TemporalAttributeParsingContext(
        frame_rate=attributes.FrameRateAttribute.extract(root), tick_rate=attributes.TickRateAttribute.extract(root)
    )
    return [cue for body in root.iterfind("{*}body") for cue in _cues(body, clock, 0.0, None)]


def _cues(
    element: Element, clock: attributes.TemporalAttributeParsingContext, parent_start: float, parent_end: float | None
) -> Iterator[Cue]:
    """An element's times count from the start of its parent. Without an end, it ends with its parent."""

    def seconds(name: str) -> float:
        try:
            return float(attributes.parse_time_expression(clock, element.get(name, "0s").strip(), strict=False))
        except ValueError:
            raise InputError(f"{name}={element.get(name)!r} is not a TTML time. Write it as 00:01:02.500") from None

    start, end = parent_start + seconds("begin"), parent_end
    if "end" in element.attrib:
        end = parent_start + seconds("end")
    elif "dur" in element.attrib:
        end = start + seconds("dur")
    is_timed_by_spans = end is None and element.find("{*}span[@begin]") is not None
    if _name(element) in ("p", "span") and not is_timed_by_spans:
        yield Cue(start, start if end is None else end, _text(element))
    elif _name(element) != "metadata":
        for child in element:
            yield from _cues(child, clock, start, end)


def _text(element: Element) -> str:
    if _name(element) in ("br", "metadata"):
        return "\n"
    parts = (_text(child) + (child.tail or "").replace("\n", " ") for child in element)
    return (element.text or "").replace("\n", " ") + "".join(parts)


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
