"""The order in which a person reads the pieces of text on a picture."""

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

GUTTER_LINE_HEIGHTS = 1.5


class Piece(NamedTuple):
    """A box on a picture, in pixels, and the text in it."""

    left: float
    top: float
    right: float
    bottom: float
    text: str = ""

    @property
    def height(self) -> float:
        return self.bottom - self.top


def reading_order(pieces: Sequence[Piece]) -> list[str]:
    """Lines from top to bottom. Where text stands in two columns, the left one is read first."""
    if not pieces:
        return []
    # Boxes are padded, so those of neighbouring lines overlap. Their middle halves do not.
    rows = _gaps([(piece.top + piece.height / 4, piece.bottom - piece.height / 4) for piece in pieces])
    if not rows:
        return [" ".join(piece.text for piece in sorted(pieces))]
    gutters = _gaps([(piece.left, piece.right) for piece in pieces])
    for width, place in sorted(gutters, reverse=True):
        sides = [each for each in pieces if each.left < place], [each for each in pieces if each.left > place]
        if width > GUTTER_LINE_HEIGHTS * median(piece.height for piece in pieces) and all(map(_is_column, sides)):
            return reading_order(sides[0]) + reading_order(sides[1])
    _, place = max(rows)
    above = [piece for piece in pieces if piece.top + piece.height / 2 < place]
    return reading_order(above) + reading_order([piece for piece in pieces if piece not in above])


def _is_column(pieces: list[Piece]) -> bool:
    """Short pieces under each other are the cells of a table or the terms of a sum, which are read across."""
    return len(pieces) > 1 and median(len(piece.text) for piece in pieces) >= 8


def _gaps(spans: list[tuple[float, float]]) -> list[tuple[float, float]]:
    """The size and the middle of each stretch that no span covers."""
    gaps, reach = [], min(spans)[1]
    for start, end in sorted(spans):
        if start > reach:
            gaps.append((start - reach, (start + reach) / 2))
        reach = max(reach, end)
    return gaps
