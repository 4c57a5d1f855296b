"""The pieces that every reader builds a question's HTML from."""

import re
from collections.abc import Iterable
from html import escape, unescape

from venet.exercises.platforms import BLANK
from venet.text.decoding import one_line

GAP = f" {BLANK} "
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_BLOCK = re.compile(r"</(?:p|div|li|tr|pre|math)>|<br", re.IGNORECASE)
_EMPTY_LAYOUT = re.compile(r"</?(?:p|div|span|br|strong|b|em|font)\b[^<>]*>|&nbsp;|\s", re.IGNORECASE)
_ONE_PARAGRAPH = re.compile(r"<(p|div)\b[^<>]*>((?:(?!</?\1\b).)*)</\1>", re.DOTALL)


def from_plain(text: str) -> str:
    return escape(text.strip(), quote=False).replace("\n", "<br>")


def from_typed(text: str) -> str:
    """For text that may have tags in it, and whose line breaks count unless it has paragraphs of its own."""
    return text if _BLOCK.search(text) else text.strip().replace("\n", "<br>")


def plain_line(html: str) -> str:
    return one_line(unescape(_TAG.sub(" ", html)))


def is_blank(html: str) -> bool:
    return not _EMPTY_LAYOUT.sub("", html)


def block(html: str) -> str:
    return "" if is_blank(html) else f"<div>{html.strip()}</div>"


def choice_list(choices: Iterable[str]) -> str:
    items = "".join(f"<li>{_inline(choice)}</li>" for choice in choices if not is_blank(choice))
    return f'<ul class="choices">{items}</ul>' if items else ""


def shuffled(choices: Iterable[str]) -> list[str]:
    """For choices that are stored in the order of the right answer."""
    return sorted(set(choices), key=lambda choice: (plain_line(choice), choice))


def dropdown(choices: Iterable[str]) -> str:
    shown = [_inline(choice) for choice in choices if not is_blank(choice)]
    return f"({' / '.join(shown)})" if shown else GAP


def _inline(html: str) -> str:
    paragraph = _ONE_PARAGRAPH.fullmatch(html.strip())
    return (paragraph[2] if paragraph else html).strip()
