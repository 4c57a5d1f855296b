"""Markdown as question banks write it, which is looser than CommonMark: `2*3*4` has no emphasis, and `#Title` works."""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt

_LINK = r"\[([^\[\]]*)\]\((?:https?:|/|#)[^()\s]*\)"
_TABLE_RULE = r"^(?=.*\|)[ :|-]+(?:\n|$)"
_TABLE_TITLE = r"^ *\|\|([^|\n]+)\|\| *$"
_LINE = r"^ *(?:={3,}|-{3,}|\*{3,}) *$"
_HEADING = r"^ *#+(?![0-9]|[a-z]|#) *"
_STARS = r"(?<![\w*\\])\*(?=\S)([^*\n]*[^\s*\\])\*(?![\w*])"
_PYTHON_NAME = r"__(?:init|name|main|str|repr|len|eq|call|iter|next|dict|class|doc|file|new|getitem|future)__"
_UNDERSCORES = rf"(?<![\w\\])(?!{_PYTHON_NAME})(__?)(?=[^\s_])([^_\n]*[^\s_\\])\1(?!\w)"
_POWER_SIGN = r"(?<=[\w)] )\*\*(?= [\w(])"
_BOLD = re.compile(rf"(?<![\w)*])(?!{_POWER_SIGN})\*{{2,3}}((?:[^*\n]|\*(?!\*)|\n(?!\n))+)\*{{2,3}}(?![0-9])")
_TO_PLAIN = [
    (re.compile(pattern, re.MULTILINE), replacement)
    for pattern, replacement in (
        (_LINK, r"\1"),
        (r"^ *(?:```|~~~).*$", ""),
        (_TABLE_RULE, ""),  # a table's empty header, or the rule under it
        (_LINE, ""),
        (_TABLE_TITLE, r"\1"),
        (_HEADING, ""),
        (_BOLD.pattern, r"\1"),
        (rf"({_POWER_SIGN})|\*{{2,3}}(?![0-9])|(?<![\w)])\*{{2,3}}", r"\1"),
        (_STARS, r"\1"),
        (_UNDERSCORES, r"\2"),
        (r"\\([*_#.!|`-])", r"\1"),
    )
]
_HEADER_AND_RULE = re.compile(r"^(?=.*\|)(?P<header>.*+)\n(?=.*-)[ :|-]+$", re.MULTILINE)
# In a choice such as "> 5" or "+ 2", the sign is no quotation and no bullet.
_SIGN_AT_START = re.compile(r"^( *(?:- )?)(\+|(?<=- )[-*#]|(?<=- )\d+(?=[.)]))", re.MULTILINE)
_BLOCKS = MarkdownIt("zero", {"breaks": True}).enable(["table", "list", "heading", "newline", "escape", "entity"])


def without_markdown(prose: str) -> str:
    for pattern, replacement in _TO_PLAIN:
        prose = pattern.sub(replacement, prose)
    return prose


def markdown_as_html(prose: str, hold_tag: Callable[[str], str]) -> str:
    """The HTML. `hold_tag` gives a character that stands for a tag, since the prose's angle brackets are escaped."""
    bold = rf"{hold_tag('<strong>')}\1{hold_tag('</strong>')}"
    start_italics, end_italics = hold_tag("<em>"), hold_tag("</em>")
    prose = re.sub(_LINE, "", re.sub(r"[ \t]+", " ", prose), flags=re.MULTILINE)
    prose = re.sub(_LINK, r"\1", prose)
    prose = re.sub(_TABLE_TITLE, f"{bold}\n", prose, flags=re.MULTILINE)
    prose = re.sub(_HEADING, "### ", prose, flags=re.MULTILINE)
    prose = re.sub(_STARS, rf"{start_italics}\1{end_italics}", _BOLD.sub(bold, prose))
    prose = re.sub(_UNDERSCORES, rf"{start_italics}\2{end_italics}", prose)
    prose = _SIGN_AT_START.sub(_escaped_sign, _HEADER_AND_RULE.sub(_regular_table_start, prose))
    return str(_BLOCKS.render(prose))


def _escaped_sign(found: re.Match[str]) -> str:
    return f"{found[0]}\\" if found[2].isdigit() else f"{found[1]}\\{found[2]}"


def _regular_table_start(found: re.Match[str]) -> str:
    """A header and its rule as CommonMark wants them. Perseus takes a rule of any length, such as `- | -`."""
    rule_cells = found[0].rpartition("\n")[2].strip(" |").count("|") + 1
    cells = re.split(r"(?<!\\)\|", found["header"].strip())
    if len(cells) > rule_cells and not cells[-1].strip():
        cells.pop()
    if len(cells) > rule_cells and not cells[0].strip():
        cells.pop(0)
    cells += [""] * (rule_cells - len(cells))
    return f"\n|{'|'.join(cells)}|\n|{'---|' * len(cells)}"
