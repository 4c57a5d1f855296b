"""Telling mathematics from prose."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from venet.exercises.dollars import dollar_ends, encloses_prose

CODE_SPAN = r"(?<!`)(?P<ticks>`{1,5})(?!`)(?P<code>(?:[^\n]|\n(?![ \t]*\n))+?)(?<!`)(?P=ticks)(?!`)"
_ENVIRONMENTS = (
    "align|aligned|alignat|flalign|equation|eqnarray|gather|gathered|multline|split|math|displaymath|array|cases|"
    "[pbBvV]?matrix|smallmatrix"
)
_SPREADSHEET_CELL = r"\$[A-Z]{1,3}\$\d+"
_OPENER = re.compile(
    rf"\\begin\{{(?P<environment>(?:{_ENVIRONMENTS})\*?)\}}|\\.|{CODE_SPAN}|{_SPREADSHEET_CELL}|\$\$?|"
    r"\[(?:tex|latex|math|mathjax|mathjaxinline)\]",
    re.DOTALL,
)
_CLOSERS = {
    "$$": "$$",
    "\\(": "\\)",
    "\\[": "\\]",
    **{f"[{tag}]": f"[/{tag}]" for tag in ("tex", "latex", "math", "mathjax", "mathjaxinline")},
}
_DISPLAY_OPENERS = ("$$", "\\[", "[mathjax]")


class Span(NamedTuple):
    """A stretch of prose, or one formula without its delimiters."""

    text: str
    is_math: bool


class _Found(NamedTuple):
    """A formula, and where it lies with its delimiters."""

    start: int
    end: int
    tex: str
    is_display: bool


def split_math(text: str) -> Iterator[Span]:
    """A formula lies between `$`, `$$`, `\\(`, `\\[` or a platform's tags such as `[tex]`, or is a bare environment.

    A backslash shields the next character. Prices, code between backticks and an unmatched delimiter are prose.
    """
    prose_start = 0
    for formula in find_formulas(text):
        if prose_start < formula.start:
            yield Span(text[prose_start : formula.start], False)
        yield Span(formula.tex, True)
        prose_start = formula.end
    if prose_start < len(text):
        yield Span(text[prose_start:], False)


def find_formulas(text: str) -> Iterator[_Found]:
    ends = dollar_ends(text)
    missing_closers: set[str] = set()
    position = 0
    while opener := _OPENER.search(text, position):
        start, position = opener.span()
        if opener[0] == "$":
            end = ends.get(start)
            if end is not None and not encloses_prose(text, start, end):
                yield _Found(start, end + 1, text[position:end], is_display=False)
                position = end + 1
            continue
        environment = opener["environment"]
        closer = f"\\end{{{environment}}}" if environment else _CLOSERS.get(opener[0])
        if not closer or closer in missing_closers:
            continue
        end = text.find(closer, position)
        if end < 0:
            missing_closers.add(closer)
            continue
        after = end + len(closer)
        tex = text[start:after] if environment else text[position:end]
        yield _Found(start, after, tex, is_display=bool(environment) or opener[0] in _DISPLAY_OPENERS)
        position = after
