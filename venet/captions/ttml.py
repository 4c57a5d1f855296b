"""TTML and its forerunner DFXP.

ttconv reads the time expressions, with their frames and ticks. Its document reader is not used, because it drops
cues without an error: those with a bad time, and some inside a `div` that has a `begin`.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ttconv.imsc import attributes

from venet.captions.cues import Cue


def parse_ttml(root: Element, skipped: list[str]) -> list[Cue]:
    clock = attributes.TemporalAttributeParsingContext(
        frame_rate=attributes.FrameRateAttribute.extract(root), tick_rate=attributes.TickRateAttribute.extract(root)
    )

    def cues(element: Element, parent_start: float, parent_end: float | None) -> Iterator[Cue]:
        try:
            start, end = _times(element, clock, parent_start, parent_end)
        except ValueError as error:
            skipped.extend([str(error)] * max(1, len(element.findall(".//{*}p"))))
            return
        is_timed_by_spans = end is None and element.find("{*}span[@begin]") is not None
        if _name(element) in ("p", "span") and not is_timed_by_spans:
            yield Cue(start, start if end is None else end, _text(element))
        elif _name(element) != "metadata":
            for child in element:
                yield from cues(child, start, end)

    return [cue for body in root.iterfind("{*}body") for cue in cues(body, 0.0, None)]


def _times(
    element: Element, clock: attributes.TemporalAttributeParsingContext, parent_start: float, parent_end: float | None
) -> tuple[float, float | None]:
    """An element's start and end, which count from its parent's start. Without an end, it ends with its parent."""

    def seconds(name: str) -> float:
        try:
            return float(attributes.parse_time_expression(clock, element.get(name, "0s").strip(), strict=False))
        except ValueError:
            raise ValueError(f"{name}={element.get(name)!r}, which is not a TTML time such as 00:01:02.500") from None

    start = parent_start + seconds("begin")
    if "end" in element.attrib:
        return start, parent_start + seconds("end")
    return start, start + seconds("dur") if "dur" in element.attrib else parent_end


def _text(element: Element) -> str:
    if _name(element) in ("br", "metadata"):
        return "\n"
    parts = (_text(child) + (child.tail or "").replace("\n", " ") for child in element)
    return (element.text or "").replace("\n", " ") + "".join(parts)


def _name(element: Element) -> str:
    return element.tag.rpartition("}")[2]
