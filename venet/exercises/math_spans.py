"""Telling mathematics from prose, and the dollar signs of formulas from those of prices and variables."""

import re
from collections.abc import Iterator
from typing import NamedTuple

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

_DOLLAR_OR_BRACE = re.compile(r"\\.|[${}]|\n[ \t]*\n", re.DOTALL)
_OTHER_OPENER = re.compile(r"(?<!\\)\\[(\[]")
_TEX_SIGN = re.compile(r"\\[a-zA-Z]|[\^{]")
_WORD = re.compile(r"[^\W\d_]{2}")
_PHRASE = re.compile(r"[^\W\d_]{2}[,.?]? [^\W\d_]{3}|[^\W\d_]{3}[,.?]? [^\W\d_]{2}|[\u0e00-\u0eff\u3000-\u9fff]{2}")
_AMOUNT = re.compile(r" ?[-−]?\.?\d")
_ENDS_WITH_AMOUNT = re.compile(r"\d ?\Z")
_NEXT_AMOUNT = re.compile(r"[,;/]? ?[-–+=à]? ?\d[\d.,]* ?")
_PUNCTUATION = re.compile(r"[.,;?!]\s")
_LONGEST_JUDGED = 2000


class Span(NamedTuple):
    """A stretch of prose, or one formula without its delimiters."""

    text: str
    is_math: bool


class FoundFormula(NamedTuple):
    """A formula, and where it lies with its delimiters."""

    start: int
    end: int
    tex: str
    is_display: bool


def split_math(text: str) -> Iterator[Span]:
    """The prose and the formulas of a text, in order.

    A formula lies between `$`, `$$`, `\\(`, `\\[` or a platform's tags such as `[tex]`, or is a bare environment.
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


def find_formulas(text: str) -> Iterator[FoundFormula]:
    """The formulas of `split_math`, with their positions."""
    ends = _dollar_ends(text)
    missing_closers: set[str] = set()
    position = 0
    while opener := _OPENER.search(text, position):
        start, position = opener.span()
        if opener[0] == "$":
            end = ends.get(start)
            if end is not None and not _encloses_prose(text, start, end):
                yield FoundFormula(start, end + 1, text[position:end], is_display=False)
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
        yield FoundFormula(start, after, tex, is_display=bool(environment) or opener[0] in _DISPLAY_OPENERS)
        position = after


def _dollar_ends(text: str) -> dict[int, int]:
    """For each `$`, the `$` that would close it: the next one in its paragraph, outside any braces opened since."""
    ends: dict[int, int] = {}
    waiting: list[list[int]] = [[]]  # the open dollars at each depth of braces
    for sign in _DOLLAR_OR_BRACE.finditer(text):
        if sign[0] == "$":
            ends.update(dict.fromkeys(waiting[-1], sign.start()))
            waiting[-1] = [sign.start()]
        elif sign[0] == "{":
            waiting.append([])
        elif sign[0] == "}" and len(waiting) > 1:
            inner = waiting.pop()  # a stray closing brace does not end a formula
            waiting[-1] += inner[-1:]
        elif sign[0].startswith("\n"):
            waiting = [[]]
    return ends


def _encloses_prose(text: str, opener: int, closer: int) -> bool:
    """Whether the text between the dollar signs at these two positions is no formula."""
    before, after = text[max(0, opener - 2) : opener], text[closer + 1 : closer + 5]
    inside = text[opener + 1 : min(closer, opener + _LONGEST_JUDGED)]
    if not inside:
        return False
    if _TEX_SIGN.search(inside) or _OTHER_OPENER.search(inside):
        return _lies_between_prices(inside, after) or _follows_word(before, inside)
    return (
        _starts_with_price(inside, after)
        or _follows_price(before, inside)
        or _starts_with_variable(inside, after)
        or _follows_word(before, inside)
        or _is_sentence(inside)
    )


def _lies_between_prices(inside: str, after: str) -> bool:
    """As in "$5 for 2 m^2 and $6", although there are signs of TeX between the two."""
    next_is_price = inside.endswith((" ", "\n", "(")) and after[:1].isdigit()
    return bool(_AMOUNT.match(inside) and (next_is_price or (_OTHER_OPENER.search(inside) and _WORD.search(inside))))


def _follows_word(before: str, inside: str) -> bool:
    """A sign that ends a word or a number opens nothing: R$ 5, or the patterns ^a$ and ^b$."""
    ends_word = before[-1:].isascii() and before[-1:].isalnum() and inside[0].isspace() and "\\" not in inside
    return ends_word and bool(not before[-1].islower() or _WORD.search(inside))


def _starts_with_price(inside: str, after: str) -> bool:
    if not _AMOUNT.match(inside):
        return False
    if re.match(r"\.?\d", after):
        return True  # $5-$10
    reads_on = bool(_WORD.search(inside) or _PUNCTUATION.search(inside))
    if inside.startswith(" "):
        return reads_on and bool(_AMOUNT.match(after)) and "=" not in inside  # $ 5 and $ 6
    # The second sign opens something: $5 for each of $n$ days
    return reads_on and inside.endswith((" ", "\n", "(")) and bool(after[:1].strip())


def _follows_price(before: str, inside: str) -> bool:
    """As French writes them: 5$ et 3$, or 5 $ et 3 $."""
    if not _ENDS_WITH_AMOUNT.search(before) or not (inside[0].isspace() or inside[0] in ".,;/)?!-–"):
        return False
    if before.endswith(" ") and not inside[0].isspace() and inside[0] in "-.":
        return bool(_PUNCTUATION.match(inside))
    return bool(_NEXT_AMOUNT.fullmatch(inside) or (_WORD.search(inside) and "=" not in inside))


def _starts_with_variable(inside: str, after: str) -> bool:
    """As in $HOME and $PATH, or $total = $price."""
    is_name = inside[0].isalpha() or inside[0] == "_"
    is_before_name = bool(re.match(r"[a-zA-Z_]", after))
    return is_name and is_before_name and inside.endswith((" ", "\n", "(", "[", "/", ":", '"'))


def _is_sentence(inside: str) -> bool:
    """As in "Price ($) and total cost ($)". A formula that is only words has them close to its signs."""
    is_tight = inside[0].isalpha() and inside[-1].isalnum()
    return not is_tight and "=" not in inside and bool(_PHRASE.search(inside))
