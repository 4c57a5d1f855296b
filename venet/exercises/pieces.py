"""The parts of a question that are not prose. While the prose is worked on, one private character stands for each."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

_FIRST_STAND_IN = 0xF0000
STAND_IN = re.compile("[\U000f0000-\U0010ffff]")
_BLOCK_TAGS = (
    "p div hr li ul ol dl dt dd tr table caption blockquote pre h1 h2 h3 h4 h5 h6 section article aside header footer "
    "figure figcaption fieldset legend details summary center form option html body"
)
BLOCK_TAGS = frozenset(_BLOCK_TAGS.split())
CELL_TAGS = ("td", "th")


class Formula(NamedTuple):
    """TeX, however the platform wrote it."""

    tex: str
    is_display: bool = False


class Code(NamedTuple):
    """Text to be kept as it is written."""

    text: str
    is_block: bool = False
    backticks: str = ""


class Picture(NamedTuple):
    """An image, and the words that describe it."""

    address: str
    description: str


class Tag(NamedTuple):
    """An HTML tag that starts or ends an element."""

    name: str
    source: str

    @property
    def is_end(self) -> bool:
        return self.source.startswith("</")


Piece = Formula | Code | Picture | Tag


@dataclass
class Separated:
    """A text whose prose has been set apart from everything else."""

    is_html: bool
    """If not, the prose is Markdown or plain text."""
    prose: str = ""
    pieces: list[Piece] = field(default_factory=list)

    def hold(self, piece: Piece) -> str:
        self.pieces.append(piece)
        return chr(_FIRST_STAND_IN + len(self.pieces) - 1)

    def piece(self, stand_in: str) -> Piece:
        return self.pieces[ord(stand_in) - _FIRST_STAND_IN]

    def restore(self, text: str, write: Callable[[Piece], str]) -> str:
        return STAND_IN.sub(lambda stand_in: write(self.piece(stand_in[0])), text)
