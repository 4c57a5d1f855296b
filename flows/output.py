"""Rows on standard output as a table, CSV or JSON, and messages on standard error."""

import csv
import json
import math
import re
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from enum import StrEnum
from itertools import islice
from typing import Any

MAX_TABLE_ROWS = 2000
PIPE_WIDTH = 10_000
CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


def print_rows(columns: Sequence[str], rows: Iterable[Sequence[Any]], output_format: Format) -> None:
    {Format.table: _print_table, Format.csv: _print_csv, Format.json: _print_json}[output_format](columns, rows)


def say(message: str) -> None:
    print(inert(message), file=sys.stderr)


def inert(text: str) -> str:
    """A title cannot drive the terminal."""
    return CONTROL_CODES.sub("\ufffd", text)


def _print_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_cell(value) for value in row] for row in rows)


def _print_json(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    names: list[str] = []
    for name in columns:  # a join repeats names, and an object would keep only the last
        while name in names:
            name += "_"
        names.append(name)
    sys.stdout.write("[")
    for index, row in enumerate(rows):
        sys.stdout.write(("," if index else "") + "\n" + _json(dict(zip(names, row, strict=True))))
    sys.stdout.write("\n]\n")


def _print_table(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    shown = list(islice(rows, MAX_TABLE_ROWS + 1))
    table = Table(
        *(Column(Text(inert(name)), overflow="fold") for name in columns), box=box.SIMPLE_HEAD, show_edge=False
    )
    for row in shown[:MAX_TABLE_ROWS]:
        table.add_row(*(Text(inert(_cell(value))) for value in row))
    Console(width=None if sys.stdout.isatty() else PIPE_WIDTH).print(table)
    if len(shown) > MAX_TABLE_ROWS:
        say(f"Only the first {MAX_TABLE_ROWS:,} rows are shown. --format csv or json gives them all.")


def _cell(value: Any) -> str:
    if isinstance(value, list | tuple | dict | bool):
        return _json(value)
    return "" if value is None else str(value)


def _json(value: Any) -> str:
    return json.dumps(_plain(value), ensure_ascii=False, default=str)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    return value
