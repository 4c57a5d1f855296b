"""The rows of a table that are not data: a header that comes again, and a row of totals."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

from venet.text.rows import Row, column_name

_TOTALS = re.compile(
    r"(?i:(grand |sub-?)?totals?|totale|totaal|gesamt|итого|всего|合计|合計)([ :(][\w :()]{0,30})?"
    # In lower case, these are likely ids in a mathematics course.
    r"|(Sum|SUM|Summe|Somme|Suma|Count|COUNT|Average|AVERAGE):?"
)
_FIGURE = re.compile(r"\d[\d.,:% ]{0,30}([^\W\d]{1,15}\.? ?){0,3}|=\w+\(.*\)|-")


def without_repeated_headers(rows: Iterable[Row], required: Collection[str]) -> Iterator[Row]:
    """The data of tables that were pasted together. Each brings a header, perhaps with its columns in another order."""
    new_names: dict[str, str] = {}
    for row in rows:
        if names := _names_if_header(row, required):
            new_names = {old: new for old, new in names.items() if old != new}
        elif new_names:
            yield replace(row, fields={new_names.get(name, name): value for name, value in row.fields.items()})
        else:
            yield row


def is_totals(row: Row) -> bool:
    """Whether the row is a label such as Total, with nothing after it but figures."""
    cells = (text for value in row.fields.values() if value is not None and (text := str(value).strip()))
    return bool(_TOTALS.fullmatch(next(cells, ""))) and all(_FIGURE.fullmatch(cell) for cell in cells)


def _names_if_header(row: Row, required: Collection[str]) -> dict[str, str]:
    """What a header calls each column. It has the required names, and mostly names that the table has already."""
    key_cell = row.fields.get(next(iter(required), ""))
    if not isinstance(key_cell, str) or column_name(key_cell[:100]) not in row.fields:
        return {}
    names = {old: new for old, cell in row.fields.items() if (new := column_name(str(cell)[:100]))}
    known_count = sum(name in row.fields for name in names.values())
    is_header = set(required) <= set(names.values()) and known_count > len(names) / 2
    return names if is_header else {}
