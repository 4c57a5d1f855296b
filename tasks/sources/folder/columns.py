"""From the columns that a user's file has to those of our table."""

import hashlib
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from more_itertools import spy

from tasks.sources.folder.media_files import stem_of
from tasks.sources.folder.notices import Notices, Remark
from tasks.sources.folder.table_files import read_table_file
from tasks.sources.folder.tables import SOURCE_TABLES, SourceTable
from venet.text.decoding import one_line
from venet.text.rows import MissingHeaderError, Row
from venet.text.table_furniture import is_totals
from venet.text.values import parse_seconds

SAMPLED_ROWS = 1000
"""JSON has no header, so a file's columns are those of its first rows."""
ID_SOURCES = {"exercises": "text", "videos": "media"}
"""The column from which the ids are made, in a file of exercises or videos that has none."""
_DECIMAL_COMMA = re.compile(r"[\d.]+,(\d{1,2}|\d{4,})")
_THOUSANDS_POINT = re.compile(r"[1-9]\d{0,2}\.\d{3}")
_MADE_IDS = Remark(
    "these tables have no exercise_id, so each question's id is made from its text, and changes with it",
    "To link to a question, or to keep its reviews when it is edited, add that column",
)


class TableFile:
    """One file of one table. It gives rows under our column names, and notes what it leaves unused."""

    def __init__(self, path: Path, name: str, table_name: str, encoding: str, notices: Notices) -> None:
        self._path, self._name, self._encoding, self._notices = path, name, encoding, notices
        self._table: SourceTable = SOURCE_TABLES[table_name]
        self._key = self._table.required[0]
        may_be_prose = path.suffix.lower() == ".txt"  # in which a line may well start with "problem,"
        self._id_source = None if may_be_prose else ID_SOURCES.get(table_name)
        self._other_sheets: list[str] = []

    def rows(self, is_sure: bool) -> Iterator[Row]:
        """Unless its name makes it sure to be this table, a file without the table's columns raises."""
        sample, rows = self._opened()
        given = {name for row in sample for name in row.fields}
        new_names = {name: column for column in self._table.columns if (name := self._name_for(column, given))}
        columns = set(new_names.values())
        needs_ids = self._key not in columns and self._id_source in columns
        if not is_sure and not sample:
            raise MissingHeaderError("it has no rows. Fill it in, or remove it")
        if not is_sure:
            self._require_columns(columns | {self._key} if needs_ids else columns)
        if needs_ids and self._key == "exercise_id":
            self._notices.add(_MADE_IDS, self._name)

        times = [name for name, column in new_names.items() if self._table.columns[column] is parse_seconds]
        if any(_DECIMAL_COMMA.fullmatch(str(row.fields.get(name))) for row in sample for name in times):
            rows = (_without_thousands_points(row, times) for row in rows)

        unused: dict[str, None] = {}
        is_renamed = any(name != column for name, column in new_names.items())
        for row in rows:
            if is_renamed:
                row = replace(row, fields={new_names.get(name, name): value for name, value in row.fields.items()})
            for name, value in row.fields.items():
                if name not in self._table.columns and _is_filled(value):
                    unused[name] = None
            yield self._with_made_id(row) if needs_ids else row
        self._note_unused(unused)

    def _opened(self) -> tuple[list[Row], Iterator[Row]]:
        """Our own names are sought first, since a line above the header may have a word such as `ID`."""
        try:
            return self._rows_below(self._table.required)
        except MissingHeaderError as error:
            header = [self._name_for(column, error.seen_names) for column in self._table.required]
            if self._id_source and not header[0]:
                header[0] = self._name_for(self._id_source, error.seen_names)
            if not all(header) or tuple(header) == self._table.required:
                raise
        return self._rows_below(header)

    def _rows_below(self, header: Collection[str]) -> tuple[list[Row], Iterator[Row]]:
        return spy(read_table_file(self._path, header, self._encoding, self._other_sheets), SAMPLED_ROWS)

    def _name_for(self, column: str, given: Collection[str]) -> str:
        return next((name for name in (column, *self._table.other_names.get(column, ())) if name in given), "")

    def _require_columns(self, columns: set[str]) -> None:
        if lacking := [column for column in self._table.required if column not in columns]:
            raise MissingHeaderError(f"it has no {' and no '.join(lacking)}. Add or rename that column")
        if self._table.telling_columns and columns.isdisjoint(self._table.telling_columns):
            wanted = " or ".join(self._table.telling_columns)
            raise MissingHeaderError(f"it has no {wanted}. Add or rename that column")

    def _with_made_id(self, row: Row) -> Row:
        if row.problem or is_totals(row) or _is_filled(row.fields.get(self._key)):
            return row
        value = row.fields.get(self._id_source or "")
        if not _is_filled(value):
            return replace(row, problem=f"it has no {self._id_source}. Fill it in, or remove the row")
        if self._key == "video_id":
            made_id = stem_of(str(value).strip().replace("\\", "/"))
        else:
            made_id = f"q-{hashlib.sha256(one_line(str(value)).encode()).hexdigest()[:12]}"
        return replace(row, fields={**row.fields, self._key: made_id})

    def _note_unused(self, columns: Collection[str]) -> None:
        remedy = f"To use one, give it one of these names, or move its content there: {', '.join(self._table.columns)}"
        self._notices.add(Remark(f"these columns of {self._name} are not used", remedy), *columns)
        remedy = "Only one sheet of a workbook is read. To use another, save it as a file of its own"
        self._notices.add(Remark(f"these sheets of {self._name} are not used", remedy), *self._other_sheets)


def _without_thousands_points(row: Row, columns: Collection[str]) -> Row:
    """In a table that writes 62,5, the number 1.262 is over a thousand."""
    cells = ((name, row.fields.get(name)) for name in columns)
    whole = {
        name: cell.replace(".", "")
        for name, cell in cells
        if isinstance(cell, str) and _THOUSANDS_POINT.fullmatch(cell)
    }
    return replace(row, fields=row.fields | whole)


def _is_filled(value: Any) -> bool:
    return bool(value.strip()) if isinstance(value, str) else value not in (None, [], {})
