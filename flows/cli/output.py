"""Rows on standard output, and messages on standard error."""

import csv
import json
import math
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from enum import StrEnum
from itertools import chain, islice
from typing import Any

from flows.runtime.terminal import say, without_control_codes
from venet.errors import CallError
from venet.text.rows import as_plain_cell

MAX_TABLE_ROWS = 2000

_LEAST_FOLDED_WIDTH = 14
_LINK_STARTS = ("http://", "https://", "file://")

Rows = Iterable[Sequence[Any]]


class Format(StrEnum):
    """The values of `--format`."""

    table = "table"
    csv = "csv"
    json = "json"
    spreadsheet = "spreadsheet"
    parquet = "parquet"


def print_rows(columns: Sequence[str], rows: Rows, output_format: Format) -> None:
    _PRINTERS[output_format](columns, rows)


def print_parquet(batches: Any, names: Sequence[str]) -> None:
    """Writes an Arrow stream of record batches."""
    import pyarrow.parquet as pq

    if sys.stdout.isatty():
        raise CallError("Parquet is not for a terminal. Redirect it to a file.")
    with pq.ParquetWriter(
        sys.stdout.buffer, batches.schema.empty_table().rename_columns(names).schema, compression="zstd"
    ) as writer:
        for batch in batches:
            writer.write_batch(batch.rename_columns(names))


def table_lines(rows: list[list[str]]) -> list[str]:
    """Rows as lines, the first being the header. At a terminal the widest columns are folded, but no link."""
    header, *body = rows
    columns = list(zip(*rows, strict=True))
    widths = [max(map(len, column)) for column in columns]
    if not sys.stdout.isatty():  # nothing is folded, and Rich would take longer than the query
        ruled = [header, ["─" * width for width in widths], *body]
        return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in ruled]
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for (name, *cells), width in zip(columns, widths, strict=True):
        has_links = any(cell.startswith(_LINK_STARTS) for cell in cells)
        table.add_column(
            name, overflow="fold", no_wrap=has_links, min_width=width if has_links else min(width, _LEAST_FOLDED_WIDTH)
        )
    for row in body:
        table.add_row(*row)
    console = Console(markup=False, emoji=False, highlight=False)
    with console.capture() as captured:
        console.print(table, crop=False)  # a table that cannot fit loses no column
    return [line.rstrip() for line in captured.get().splitlines()]


def distinct_names(columns: Sequence[str]) -> list[str]:
    """The names, made distinct. A join repeats names, and JSON or Parquet would keep only one."""
    names: list[str] = []
    for name in columns:
        while name in names:
            name += "_"
        names.append(name)
    return names


def _print_parquet(columns: Sequence[str], rows: Rows) -> None:
    import pyarrow as pa

    values = list(zip(*rows, strict=True)) or [()] * len(columns)
    is_mixed = [len({type(value) for value in column if value is not None}) != 1 for column in values]
    arrays = [
        pa.array([*map(_cell, column)], pa.string()) if as_text else pa.array(column)
        for column, as_text in zip(values, is_mixed, strict=True)
    ]
    print_parquet(pa.table(arrays, columns).to_reader(), distinct_names(columns))


def _print_csv(columns: Sequence[str], rows: Rows) -> None:
    csv.writer(sys.stdout, lineterminator="\n").writerows([*map(_cell, row)] for row in chain([columns], rows))


def _print_for_spreadsheet(columns: Sequence[str], rows: Rows) -> None:
    """CSV with no formula. The byte-order mark tells Excel that this is UTF-8. A negative number stays a number."""
    sys.stdout.write("\ufeff")
    csv.writer(sys.stdout).writerows(
        [value if _is_number(value) else as_plain_cell(_cell(value)) for value in row] for row in chain([columns], rows)
    )


def _print_json(columns: Sequence[str], rows: Rows) -> None:
    names = distinct_names(columns)
    sys.stdout.write("[")
    for index, row in enumerate(rows):
        sys.stdout.write(("," if index else "") + "\n" + _json(dict(zip(names, row, strict=True))))
    sys.stdout.write("\n]\n")


def _print_table(columns: Sequence[str], rows: Rows) -> None:
    shown = list(islice(rows, MAX_TABLE_ROWS + 1))
    cells = [
        [" ".join(without_control_codes(_cell(value)).split("\n")) for value in row]
        for row in [columns, *shown[:MAX_TABLE_ROWS]]
    ]
    print(*table_lines(cells), sep="\n")
    if len(shown) > MAX_TABLE_ROWS:
        say(f"Only the first {MAX_TABLE_ROWS:,} rows are shown. --format csv or json gives them all.")


_PRINTERS = {
    Format.table: _print_table,
    Format.csv: _print_csv,
    Format.json: _print_json,
    Format.spreadsheet: _print_for_spreadsheet,
    Format.parquet: _print_parquet,
}


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool) and math.isfinite(value)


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
