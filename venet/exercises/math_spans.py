"""Telling mathematics from prose."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_OPENER = re.compile(r"\\[(\[]|\\.|\$\$?", re.DOTALL)
_MARK = re.compile(r"\\.|[${}]|\n[ \t]*\n", re.DOTALL)
_CLOSERS = {"$$": "$$", "\\(": "\\)", "\\[": "\\]"}


class Span(NamedTuple):
    """A stretch of prose, or one formula without its delimiters."""

    text: str
    is_math: bool


def split_math(text: str) -> Iterator[Span]:
    """Perseus's rules: a backslash shields the next character, a `$` inside braces does not close, a blank line
    cancels, and an unmatched `$` is prose. `$$`, `\\(` and `\\[` are understood too, as other courses use them.
    """
    dollar_ends = _dollar_ends(text)
    last_closers = {closer: text.rfind(closer) for closer in _CLOSERS.values()}
    prose_start = position = 0
    while opener := _OPENER.search(text, position):
        position = opener.end()
        if opener[0] == "$":
            end, closer = dollar_ends.get(opener.start(), -1), "$"
            if end >= 0 and _are_two_prices(text, position, end):
                continue
        elif closer := _CLOSERS.get(opener[0], ""):
            end = text.find(closer, position) if position <= last_closers[closer] else -1
        else:
            continue
        if end >= 0:
            if prose_start < opener.start():
                yield Span(text[prose_start : opener.start()], False)
            yield Span(text[position:end], True)
            prose_start = position = end + len(closer)
    if prose_start < len(text):
        yield Span(text[prose_start:], False)


def _dollar_ends(text: str) -> dict[int, int]:
    """For each `$`, the `$` that would close it: the next one outside any braces opened since. One pass."""
    ends: dict[int, int] = {}
    waiting: list[list[int]] = [[]]  # the open dollars at each depth of braces
    for mark in _MARK.finditer(text):
        if mark[0] == "$":
            ends.update(dict.fromkeys(waiting[-1], mark.start()))
            waiting[-1] = [mark.start()]
        elif mark[0] == "{":
            waiting.append([])
        elif mark[0] == "}" and len(waiting) > 1:
            inner = waiting.pop()  # a stray closing brace does not end a formula
            waiting[-1] += inner[-1:]
        elif mark[0].startswith("\n"):
            waiting = [[]]
    return ends


def _are_two_prices(text: str, start: int, end: int) -> bool:
    """As in "costs $5 and a pen costs $2", from someone who did not escape the signs."""
    is_price_then_words = re.fullmatch(r"\d[\d.,]*[?!;:]? [^\\^_={}]*", text[start:end])
    return bool(is_price_then_words and re.search(r"[^\W\d]{2}", text[start:end]) and text[end + 1 : end + 2].isdigit())
