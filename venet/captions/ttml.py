"""TTML and its forerunner DFXP, through ttconv, which knows frame and tick times."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element, ElementTree

from ttconv import model
from ttconv.imsc import reader

from venet.captions.cues import Cue
from venet.errors import InputError

NAMESPACE = "http://www.w3.org/ns/ttml"


def parse_ttml(root: Element) -> list[Cue]:
    own_prefix = root.tag.removesuffix("tt")
    for element in root.iter():
        if "}" not in element.tag or (own_prefix and element.tag.startswith(own_prefix)):
            element.tag = f"{{{NAMESPACE}}}{element.tag.removeprefix(own_prefix)}"
    body = reader.to_model(ElementTree(root)).get_body()
    return [] if body is None else list(_cues(body, 0.0))


def _cues(element: model.ContentElement, parent_start: float) -> Iterator[Cue]:
    """An element's times count from the start of its parent."""
    start = parent_start + float(element.get_begin() or 0)
    if not isinstance(element, model.P):
        for child in element:
            yield from _cues(child, start)
        return
    text = "".join(_text(part) for part in element.dfs_iterator())
    if not text.strip():
        return
    if element.get_begin() is None:
        start += float(min((span.get_begin() for span in element if span.get_begin() is not None), default=0))
    if element.get_end() is None and start == 0:
        raise InputError(f"the cue {text.strip()[:40]!r} has no readable times. Correct them")
    yield Cue(start, start if element.get_end() is None else parent_start + float(element.get_end()), text)


def _text(part: model.ContentElement) -> str:
    if isinstance(part, model.Text):
        return part.get_text().replace("\n", " ")
    return "\n" if isinstance(part, model.Br) else ""
