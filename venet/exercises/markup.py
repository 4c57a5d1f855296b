"""Readable text from Markdown or HTML. Formulas pass through untouched, between dollar signs."""

import html
import re

from bs4 import BeautifulSoup

from venet.errors import InputError
from venet.exercises.math_spans import split_math
from venet.text.decoding import clean_text

MAX_TEXT_CHARACTERS = 200_000
MAX_TAGS = 5000
# Kolibri's stand-in for the folder of an image. Its dollar sign would open a formula.
LOCAL_PATH = re.compile(r"\$\{☣ [A-Z]+\}")

_BLOCK_TAGS = ("p", "div", "br", "hr", "li", "ul", "ol", "tr", "table", "blockquote", "pre", "h1", "h2", "h3", "h4")
_OTHER_TAGS = (
    "a|b|i|u|s|em|strong|span|font|sub|sup|img|code|var|td|th|thead|tbody|caption|script|style|html|head|body|title|"
    "h5|h6|small|center|figure|figcaption|section|label|input|mark|math|mi|mn|mo|mrow"
)
# A real tag has attributes with values or none, which "a<b and c>d" has not.
_TAG = re.compile(
    rf"""</?(?:{"|".join(_BLOCK_TAGS)}|{_OTHER_TAGS})(?:\s+[\w:-]+\s*=\s*(?:"[^"]*"|'[^']*'|[^\s<>"']+))*\s*/?>|<!--""",
    re.IGNORECASE,
)
_HELD = re.compile("\ue000([0-9]+)\ue001")
_IMAGE = re.compile(r"!\[((?:[^\[\]]|\[[^\[\]]*\])*)\]+\([^()]*(?:\([^()]*\)[^()]*)?\)")
_MARKDOWN = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (r"\[([^\[\]]*)\]\((?:https?:|/|#)[^()\s]*\)", r"\1"),
        (r"^ *(?:```|~~~).*$", ""),
        (r"^(?=.*\|)[ :|-]+(?:\n|$)", ""),  # a table's empty header, or the rule under it
        (r"^ *(?:={3,}|-{3,}|\*{3,}) *$", ""),
        (r"^ *\|\|([^|\n]+)\|\| *$", r"\1"),
        (r"^ *#+(?![0-9]) *", ""),
        (r"\*{2,3}(?![0-9])|(?<![\w)])\*{2,3}", ""),
        (r"(?<![\w*\\])\*(?=\S)([^*\n]*[^\s*\\])\*(?![\w*])", r"\1"),
        (r"(?<![\w\\])(__?)(?=[^\s_])([^_\n]*[^\s_\\])\1(?!\w)", r"\2"),
        (r"\\([*_#.!|-])", r"\1"),
    )
]


def readable_text(marked_up: str) -> str:
    if len(marked_up) > MAX_TEXT_CHARACTERS:
        raise InputError(
            f"a text of {len(marked_up):,} characters is over the limit of {MAX_TEXT_CHARACTERS:,}. Shorten it"
        )
    formulas: list[str] = []

    def hold(tex: str) -> str:
        formulas.append(" ".join(tex.split()) if not tex.endswith("\\ ") else tex)
        return f"\ue000{len(formulas) - 1}\ue001" if tex.strip() else " "

    def hold_formulas(text: str) -> str:
        return "".join(hold(span.text) if span.is_math else span.text for span in split_math(text))

    source = re.sub("[\ue000\ue001]", "", LOCAL_PATH.sub("", clean_text(marked_up)))
    text = hold_formulas(re.sub(r"[ \t]+", " ", source))
    if _TAG.search(text):
        text = hold_formulas(_html_text(text))  # BeautifulSoup may find more TeX in a page
        formulas[:] = [re.sub(r"&(?:lt|gt|amp|nbsp);", lambda entity: html.unescape(entity[0]), f) for f in formulas]
    else:
        text = re.sub(r"&#?\w+;", lambda entity: html.unescape(entity[0]), text)
    text = _IMAGE.sub(lambda image: f" {image[1]} ", text)
    for pattern, replacement in _MARKDOWN:
        text = pattern.sub(replacement, text)
    lines = "\n".join(" ".join(line.split()) for line in clean_text(text).split("\n"))
    text = re.sub(r"\n{3,}", "\n\n", lines).strip()
    text = text.replace("\ue001\ue000", "\ue001 \ue000")  # two formulas side by side would read as an opening $$
    return _HELD.sub(lambda held: f"${_HELD.sub('', formulas[int(held[1])])}$", text)


def _html_text(text: str) -> str:
    tag_starts = {tag.start() for tag in _TAG.finditer(text)}
    if len(tag_starts) > MAX_TAGS:
        raise InputError(f"it has more than the limit of {MAX_TAGS:,} HTML tags. Simplify it")
    has_closing_tags = "</" in text

    def shield(bracket: re.Match[str]) -> str:
        is_other_tag = has_closing_tags and re.match(
            r"</?[a-z][\w-]{2,}[^<>]*>|<!", text[bracket.start() : bracket.end() + 500]
        )
        return "<" if bracket.start() in tag_starts or is_other_tag else "&lt;"

    soup = BeautifulSoup(re.sub("<", shield, text), "html.parser")
    for tag in soup.find_all(True):
        if tag.name in ("script", "style"):
            tag.replace_with(f" ${tag.string or ''}$ " if str(tag.get("type", "")).startswith("math/tex") else " ")
        elif tag.name == "img":
            tag.replace_with(f" {tag.get('alt', '')} ")
        elif tag.name == "code" and re.search(r"\\[a-zA-Z]{2}", tag.text):  # as in Khan Academy's older exercises
            tag.replace_with(f"${tag.text}$")
        elif tag.name in ("sup", "sub"):
            tag.insert(0, "^" if tag.name == "sup" else "_")
        elif tag.name in ("td", "th"):
            tag.append(" ")
        elif tag.name in _BLOCK_TAGS:
            tag.insert(0, "\n")
            tag.append("" if tag.name in ("br", "li", "tr") else "\n")
    return soup.get_text()
