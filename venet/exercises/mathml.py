"""An exercise's text as HTML, with its TeX as MathML. Browsers draw that with no script and no network."""

import re
from functools import lru_cache
from html import escape, unescape
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element
from latex2mathml.symbols_parser import convert_symbol

from venet.exercises.math_spans import split_math
from venet.exercises.tex_symbols import COLOURS

MAX_TEX_CHARACTERS = 5000
TAGS = re.compile(
    r"math|m(row|i|n|o|s|text|space|frac|sqrt|root|style|su[bp]|subsup|under|over|underover|t(able|r|d)|padded|phantom|enclose)"
)
ATTRIBUTES = {
    "accent",
    "columnalign",
    "displaystyle",
    "fence",
    "form",
    "linebreak",
    "linethickness",
    "mathvariant",
    "movablelimits",
    "notation",
    "scriptlevel",
    "stretchy",
}
"""No link, colour or size: an author's TeX cannot leave its place on the page."""
MATH_COMMAND = re.compile(r"\\(?:text)?color\s*\{[^{}]*\}|\\(?:begin|end)\{[a-z]+\*?\}|\\[a-zA-Z]+|\\.")
MATH_IN_TEXT = re.compile(r"\\text\s*\{([^{}$]*)\$([^$]*)\$([^{}$]*)\}")
SAME_AS = {
    **{
        f"\\{end}{{{name}}}": f"\\{end}{{align*}}"
        for end in ("begin", "end")
        for name in ("align", "aligned", "eqnarray", "eqnarray*", "gathered")
    },
    **dict.fromkeys((*COLOURS, r"\newcommand", r"\renewcommand", r"\def"), " "),
    r"\enspace": r"\;",
}
_SMALL_WIDTH = re.compile(r"[0-4](\.\d+)?em")
_PLACE = "\x00"


def to_html(text: str) -> str:
    """Paragraphs, lists and formulas. Nothing of the text becomes markup of its own."""
    spans = list(split_math(text.replace(_PLACE, "")))
    formulas = (formula_html(span.text) for span in spans if span.is_math)
    prose = "".join(_PLACE if span.is_math else escape(span.text.replace("\\$", "$")) for span in spans)
    blocks = []
    for block in filter(str.strip, re.split(r"\n\s*\n", prose)):
        lines = block.strip().split("\n")
        if all(line.startswith("- ") for line in lines):
            blocks.append(f"<ul>{''.join(f'<li>{line[2:]}</li>' for line in lines)}</ul>")
        else:
            blocks.append(f"<p>{'<br>'.join(lines)}</p>")
    return re.sub(_PLACE, lambda _: next(formulas), "".join(blocks))


@lru_cache(maxsize=10_000)
def formula_html(tex: str) -> str:
    plain = MATH_IN_TEXT.sub(r"\\text{\1}\2\\text{\3}", tex)
    plain = MATH_COMMAND.sub(lambda found: " " if "color" in found[0] else SAME_AS.get(found[0], found[0]), plain)
    try:
        if len(tex) <= MAX_TEX_CHARACTERS:
            return _markup(convert_to_element(plain)) if plain.strip() else ""
    except Exception:  # latex2mathml has a class for each way in which TeX can be wrong
        pass
    return f"<code>{escape(tex)}</code>"


def _markup(element: Element) -> str:
    tag = element.tag if TAGS.fullmatch(element.tag) else "mrow"
    attributes = "".join(
        f' {name}="{escape(value)}"'
        for name, value in element.attrib.items()
        if name in ATTRIBUTES or (name == "width" and _SMALL_WIDTH.fullmatch(value))
    )
    text = unescape(element.text or "")
    if tag == "mtext":  # latex2mathml leaves a command in \text{...} as it was typed
        text = re.sub(r"\\[a-zA-Z]+", _symbol, text)
    return f"<{tag}{attributes}>{escape(text)}{''.join(map(_markup, element))}</{tag}>"


def _symbol(command: re.Match[str]) -> str:
    code_point = convert_symbol(command[0])
    return chr(int(code_point, 16)) if code_point else command[0]
