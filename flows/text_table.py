"""Aligned columns. Rich takes longer to import and to lay them out than DuckDB takes to answer most queries."""

import os
import sys
from collections.abc import Iterator
from itertools import zip_longest
from textwrap import wrap

GAP, LEAST_FOLDED_WIDTH = "  ", 14
LINK_STARTS = ("http://", "https://", "file://")


def table_lines(rows: list[list[str]]) -> Iterator[str]:
    """The first row is the header. At a terminal the widest columns are folded, but a link stays whole."""
    columns = list(zip(*rows, strict=True))
    widths = [max(map(len, column)) for column in columns]
    foldable = [
        place for place, column in enumerate(columns) if not any(cell.startswith(LINK_STARTS) for cell in column)
    ]
    if sys.stdout.isatty() and foldable and (room := os.get_terminal_size().columns):
        widths = [min(width, room) if place in foldable else width for place, width in enumerate(widths)]
        for _ in range(sum(widths) + len(GAP) * (len(widths) - 1) - room):
            widest = max(foldable, key=widths.__getitem__)
            widths[widest] -= widths[widest] > LEAST_FOLDED_WIDTH
    for row in [rows[0], ["─" * width for width in widths], *rows[1:]]:
        folded = [wrap(cell, width) if len(cell) > width else [cell] for cell, width in zip(row, widths, strict=True)]
        for line in zip_longest(*folded, fillvalue=""):
            yield GAP.join(map(str.ljust, line, widths)).rstrip()
