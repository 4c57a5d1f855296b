"""The rows of an Excel workbook, with each cell as its author saw it."""

import re
import warnings
import zipfile
from collections.abc import Collection, Iterator, Sequence
from datetime import datetime, time, timedelta
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from venet.errors import InputError
from venet.text.rows import MAX_ROWS_ABOVE_HEADER, Row, header_names, missing_header, unnamed_column

MAX_UNPACKED_BYTES = 500_000_000
MAX_COLUMNS = 1000
ESCAPED_CHARACTER = re.compile(r"_x(000[9AD]|005F)_")


def workbook_rows(
    path: Path, required: Collection[str], names: Sequence[str] = (), other_sheets: list[str] | None = None
) -> Iterator[Row]:
    """The rows of the first sheet that has the header. A formula gives the value that Excel saved with it.

    With `names`, the first sheet has no header. Unread sheets with content are added to `other_sheets`.
    """
    try:
        yield from _rows(path, required, names, [] if other_sheets is None else other_sheets)
    except (InputError, OSError):
        raise
    except Exception as error:  # openpyxl passes on whatever its parsers raise
        raise InputError(f"it is not a sound .xlsx workbook ({error}). Save it again, without a password") from None


def _rows(path: Path, required: Collection[str], names: Sequence[str], other_sheets: list[str]) -> Iterator[Row]:
    from openpyxl import load_workbook

    with path.open("rb") as file:
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED_BYTES:
            raise InputError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES / 1e6:.0f} MB. Save it as CSV")
        with warnings.catch_warnings(action="ignore"):  # about styles, which are not read
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        first_text = ""
        seen_cells = []
        for sheet in sorted(sheets, key=lambda sheet: sheet.sheet_state != "visible"):
            sheet.reset_dimensions()  # some programs state them wrongly
            lines = enumerate((row[:MAX_COLUMNS] for row in sheet.iter_rows()), 1)
            for _, cells in islice(lines, 0 if names else MAX_ROWS_ABOVE_HEADER + 1):
                texts = [str(cell.value or "") for cell in cells]
                first_text = first_text or ",".join(texts).strip(",")
                seen_cells += texts
                if names := header_names(texts, required) or ():
                    break
            if names:
                other_sheets += [other.title for other in sheets if other is not sheet and _has_content(other)]
                rows = (_row(f"row {number}", names, cells) for number, cells in lines)
                yield from (row for row in rows if row.fields or row.problem)
                return
        if first_text:
            raise missing_header(required, first_text, seen_cells)


def _has_content(sheet: Any) -> bool:
    sheet.reset_dimensions()
    first_rows = islice(sheet.iter_rows(values_only=True), MAX_ROWS_ABOVE_HEADER + 1)
    return any(value is not None for row in first_rows for value in row)


def _row(place: str, names: Sequence[str], cells: tuple[Any, ...]) -> Row:
    all_names = chain(names, repeat(""))
    named_cells = enumerate(zip(all_names, cells, strict=False))
    filled = {name or unnamed_column(index): cell for index, (name, cell) in named_cells if cell.value is not None}
    errors = [f"{name} is {cell.value}" for name, cell in filled.items() if name in names and cell.data_type == "e"]
    problem = f"{' and '.join(errors)}, an Excel error. Format the cell as text, and type it again" if errors else None
    return Row(place, {name: shown for name, cell in filled.items() if str(shown := _shown(cell)).strip()}, problem)


def _shown(cell: Any) -> Any:
    """A cell's value as its format shows it. Excel takes a typed 6:21 for hours and minutes, and 007 for 7."""
    value, pattern = cell.value, cell.number_format.lower()
    if isinstance(value, time):
        value = datetime.combine(datetime.min, value) - datetime.min
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds(), 3), 60)
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}" + (f":{seconds:02g}" if "s" in pattern or seconds else "")
    if isinstance(value, int) and re.fullmatch(r"00+", pattern):
        return f"{value:0{len(pattern)}}"
    if isinstance(value, str):
        return ESCAPED_CHARACTER.sub(lambda code: chr(int(code[1], 16)), value).replace("\r\n", "\n")
    return value
