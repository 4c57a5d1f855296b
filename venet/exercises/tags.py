"""Which angle brackets are HTML tags. The others are inequalities, or tags that a question is about."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from html import unescape

from venet.errors import InputError

MAX_TAGS = 5000
_BLOCK_TAGS = (
    "p div hr li ul ol dl dt dd tr table caption blockquote pre h1 h2 h3 h4 h5 h6 section article aside header footer "
    "figure figcaption fieldset legend details summary center form option html body"
)
BLOCK_TAGS = frozenset(_BLOCK_TAGS.split())
CELL_TAGS = ("td", "th")
_ATTRIBUTE = re.compile(r"""([a-zA-Z_][\w:.-]*+)(?:\s*=\s*("[^"]*+"|'[^']*+'|[^\s<>"']+))?""")
_TAG = re.compile(
    r"<(?P<slash>/?)(?P<name>[a-zA-Z][\w-]*+(?::[\w-]++)?)"
    rf"""(?P<attributes>(?:(?:\s++|(?<=["']))(?>{_ATTRIBUTE.pattern}))*+)\s*+/?>"""
)
_INLINE_TAGS = (
    "a abbr audio b bdi bdo big button cite code colgroup del dfn em font head i iframe ins kbd label lang mark "
    "math nobr noscript object q rp rt ruby s samp script select small span strike strong style sub sup svg "
    "tbody tex textarea tfoot thead title tt u var video"
)
_EMPTY_TAGS = frozenset({"br", "hr", "img", "input", "col", "wbr", "meta", "link", "source", "track", "embed"})
_KNOWN_TAGS = {*BLOCK_TAGS, *CELL_TAGS, *_EMPTY_TAGS, *_INLINE_TAGS.split()}
_NAME_OF_HTML = re.compile(r"\b(?:X?HTML5?|XML)\b")
_NEED_NO_END = ("p", "li", "td", "th", "tr", "dt", "dd", "option")
_BETWEEN_MENTIONS = re.compile(r" (?:and|or|und|et|y|e) |,? ?(?:\.\.\.|…) ?")


@dataclass
class FoundTag:
    """Something that has the form of a tag, and where it lies in its text."""

    name: str
    start: int
    end: int
    is_end: bool
    attribute_text: str
    partner: "FoundTag | None" = None

    @cached_property
    def attributes(self) -> dict[str, str]:
        found = _ATTRIBUTE.findall(self.attribute_text)
        return {name.lower(): unescape(value[1:-1] if value[:1] in "\"'" else value) for name, value in found}

    @property
    def classes(self) -> list[str]:
        return self.attributes.get("class", "").split()


def is_html(text: str) -> bool:
    """Whether the whole text is HTML. Otherwise it is Markdown or plain text, which may have tags in it."""
    first = _TAG.match(text)
    starts_with_block = bool(first and first["name"].lower() in BLOCK_TAGS) or text[:9].lower() == "<!doctype"
    return starts_with_block and text.endswith(">") and "</" in text


def find_tags(text: str, is_document: bool) -> list[FoundTag]:
    """The real tags in order. A start tag and its end tag are each other's partners."""
    candidates = _paired(text)
    judge = _is_tag_in_html if is_document else _is_tag_in_text
    are_real = [judge(tag, text) for tag in candidates]
    refused = [tag for tag, is_real in zip(candidates, are_real, strict=True) if not is_real]
    tags = [tag for tag, is_real in zip(candidates, are_real, strict=True) if is_real]
    if not is_document and not text.startswith("<") and _names_html(text, tags):
        return _without_quoted(tags, text)
    is_about_tags = any(tag.name in _KNOWN_TAGS and _stands_as_word(tag, text) for tag in refused)
    if is_about_tags and not is_document:
        return [tag for tag in tags if tag.partner or tag.attribute_text or not _stands_as_word(tag, text)]
    return tags


def _names_html(text: str, tags: list[FoundTag]) -> bool:
    """As in "What does <b>this</b> show in HTML?". A name that is itself marked up does not count."""
    edges = {edge for tag in tags for edge in (tag.start, tag.end)}
    return any(not edges.intersection(name.span()) for name in _NAME_OF_HTML.finditer(text))


def _without_quoted(tags: list[FoundTag], text: str) -> list[FoundTag]:
    """In plain text about HTML, tags are quoted, apart from line breaks and those that mark code or a formula."""
    return [
        tag
        for tag in tags
        if tag.name in ("code", "pre", "math") or (tag.name == "br" and not _stands_as_word(tag, text))
    ]


def _paired(text: str) -> list[FoundTag]:
    tags: list[FoundTag] = []
    unclosed: dict[str, list[FoundTag]] = defaultdict(list)
    for match in _TAG.finditer(text):
        name = match["name"].lower()
        tag = FoundTag(name, match.start(), match.end(), bool(match["slash"]), match["attributes"])
        tags.append(tag)
        if len(tags) > MAX_TAGS:
            raise InputError(f"it has more than the limit of {MAX_TAGS:,} HTML tags. Simplify it")
        if tag.is_end and unclosed[name]:
            tag.partner = unclosed[name].pop()
            tag.partner.partner = tag
        elif not tag.is_end and not match[0].endswith("/>") and not _is_inequality(tag):
            unclosed[name].append(tag)
    return tags


def _is_inequality(tag: FoundTag) -> bool:
    """As in "a<b and c>d"."""
    return len(tag.name) == 1 and bool(tag.attribute_text) and "=" not in tag.attribute_text


def _is_tag_in_html(tag: FoundTag, text: str) -> bool:
    if tag.partner or tag.name in _EMPTY_TAGS or text[tag.end - 2] == "/":
        return True
    if tag.attribute_text:
        return "=" in tag.attribute_text and (tag.name in _KNOWN_TAGS or '"' in tag.attribute_text)
    return tag.name in _NEED_NO_END or (tag.name in _KNOWN_TAGS and not _stands_as_word(tag, text))


def _is_tag_in_text(tag: FoundTag, text: str) -> bool:
    if tag.partner:
        first, last = (tag.partner, tag) if tag.is_end else (tag, tag.partner)
        is_mentioned = _BETWEEN_MENTIONS.fullmatch(text, first.end, last.start)
        return (tag.name in _KNOWN_TAGS or ":" in tag.name or tag.name.startswith("mjx-")) and not is_mentioned
    if tag.name in ("br", "hr"):
        return not _is_in_sentence(tag, text)
    if tag.name in _EMPTY_TAGS:
        return "=" in tag.attribute_text
    if tag.name not in _KNOWN_TAGS or _is_inequality(tag) or _stands_as_word(tag, text):
        return False
    return tag.name in _NEED_NO_END or text.startswith("<")


def _stands_as_word(tag: FoundTag, text: str) -> bool:
    before, after = text[max(0, tag.start - 1) : tag.start], text[tag.end : tag.end + 1]
    return (before.isspace() or before in "(\"'“‘«") and (after.isspace() or after in ").,;:?!\"'”’»-")


def _is_in_sentence(tag: FoundTag, text: str) -> bool:
    """As in "What does <br> do?". A real line break seldom has a word on each side and spaces around it."""
    follows_word = re.search(r"(?:^|[^\W\d_] [\"'“(]?)\Z", text[max(0, tag.start - 3) : tag.start])
    sentence_goes_on = re.match(r"[\"'”)]?(?: [a-z]{2}|[.,?])", text[tag.end : tag.end + 4])
    return bool(follows_word and sentence_goes_on)
