"""XML from anyone: no entity is expanded, nothing is fetched, and size and nesting have limits."""

import re
from collections.abc import Callable
from html import escape, unescape
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from venet.errors import InputError
from venet.text.decoding import one_line

MAX_XML_DEPTH = 150
MAX_XML_ELEMENTS = 5_000_000
_FORBIDDEN_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufeff]")
_ROOT_TAG = re.compile(r"(?>\s+|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+<([\w:.-]+)", re.DOTALL)
_EMPTY_TAGS = ("br", "hr", "img")

Rewrite = Callable[[Element], str | None]
"""The HTML that stands for an element, or None if the element is HTML as it is."""


class _LimitedBuilder:
    """Builds the tree without namespace prefixes, since each version of a format has a namespace of its own."""

    def __init__(self) -> None:
        self.tree = TreeBuilder()
        self._depth = self._count = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        self._count += 1
        if self._depth > MAX_XML_DEPTH:
            raise InputError(f"its XML is nested more than {MAX_XML_DEPTH} deep, which is the limit. Flatten it")
        if self._count > MAX_XML_ELEMENTS:
            raise InputError(f"it has more than the limit of {MAX_XML_ELEMENTS:,} XML elements. Export it in parts")
        self.tree.start(_local_name(tag), attributes)

    def end(self, tag: str) -> None:
        self._depth -= 1
        self.tree.end(_local_name(tag))


def parse_xml(text: str) -> Element:
    builder, parser = _LimitedBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler = builder.tree.data
    parser.EntityDeclHandler = _refuse_entity
    # Authors type HTML's names for characters, such as &nbsp;. With this, expat hands them over and does not stop.
    parser.UseForeignDTD(True)
    parser.SkippedEntityHandler = lambda name, _: builder.tree.data(unescape(f"&{name};"))
    try:
        parser.Parse(_FORBIDDEN_CHARACTERS.sub("", text).lstrip(), True)
    except expat.ExpatError as error:
        raise InputError(f"it is not well-formed XML ({error}). Correct it, or export it again") from None
    return builder.tree.close()


def _refuse_entity(*declaration: object) -> None:
    raise InputError("it declares XML entities, which are never expanded. Export it again without them")


def words_of(element: Element | None) -> str:
    return "" if element is None else one_line("".join(element.itertext()))


def root_tag(head: str) -> str:
    """The name of a document's outermost element, from its first lines. It is empty if they are not XML."""
    found = _ROOT_TAG.match(head)
    return _local_name(found[1]) if found else ""


def _local_name(tag: str) -> str:
    """Without its prefix. QTI 3 writes `qti-item-body` for the `itemBody` of QTI 2."""
    name = tag.rpartition(":")[2]
    if name.startswith("qti-"):
        first, *others = name.removeprefix("qti-").split("-")
        return first + "".join(map(str.title, others))
    return name


def inner_html(element: Element, rewrite: Rewrite = lambda element: None) -> str:
    """The content of an element that holds XHTML."""
    parts = [escape(element.text or "", quote=False)]
    for child in element:
        rewritten = rewrite(child)
        parts += [outer_html(child, rewrite) if rewritten is None else rewritten, escape(child.tail or "", quote=False)]
    return "".join(parts)


def outer_html(element: Element, rewrite: Rewrite = lambda element: None) -> str:
    attributes = "".join(f' {name}="{escape(value)}"' for name, value in element.attrib.items())
    if element.tag in _EMPTY_TAGS:
        return f"<{element.tag}{attributes}>{inner_html(element, rewrite)}"
    content = (element.text or "") if element.tag == "script" else inner_html(element, rewrite)
    return f"<{element.tag}{attributes}>{content}</{element.tag}>"
