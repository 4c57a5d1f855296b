"""A question as HTML for showing it, with its pictures and tables. Whoever shows it has to sanitise it."""

import re
from html import escape, unescape

from venet.exercises.markdown import markdown_as_html
from venet.exercises.platforms import picture_tag
from venet.exercises.separation import Code, Formula, Picture, Piece, Separated, Tag

_GRAPHIE = "web+graphie:"


def display_html(parts: Separated) -> str:
    """The HTML. Each formula is `<span class="math">TeX</span>`, so a dollar sign is only ever a character."""
    if parts.is_html:
        html = escape(unescape(parts.prose.replace("\\$", "$")), quote=False)
    else:
        html = markdown_as_html(parts.prose, lambda source: parts.hold(Tag(source.strip("</>"), source)))
    return parts.restore(re.sub(r"\s+", " ", html).strip(), _html_of)


def _html_of(piece: Piece) -> str:
    match piece:
        case Formula(tex, is_display):
            return f'<span class="math{" display" if is_display else ""}">{escape(" ".join(tex.split()))}</span>'
        case Code(text, is_block):
            code = "<code>" + escape(text).replace("\n", "&#10;") + "</code>"
            return f"<pre>{code}</pre>" if is_block else code
        case Picture(address, description):
            return picture_tag(_shown_address(address), " ".join(description.split()))
    return " ".join(piece.source.split())


def _shown_address(address: str) -> str:
    """The address for a browser. Khan Academy names a drawing without its extension, under a scheme of its own."""
    if address.startswith(f"{_GRAPHIE}//"):
        return f"https:{address.removeprefix(_GRAPHIE)}.svg"
    return re.sub(r"[\r\n]", "", address)
