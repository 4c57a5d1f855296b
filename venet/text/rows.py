"""Rows from CSV and JSON Lines, as people save them: any usual separator, header spelling or title rows."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from venet.errors import InputError
from venet.text.decoding import parse_json, read_text

MAX_TABLE_BYTES = 2_000_000_000
MAX_ROW_CHARACTERS = 10_000_000
MAX_ROWS_ABOVE_HEADER = 50
SEPARATORS = ",;\t|"
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv")


@dataclass(frozen=True)
class Row:
    place: str
    """Such as 'line 7'."""
    fields: dict[str, Any]
    problem: str | None = None


def read_rows(path: Path, required: Collection[str]) -> Iterator[Row]:
    """A row that cannot be read comes with a `problem`. A file that cannot be read raises InputError."""
    text = read_text(path, MAX_TABLE_BYTES)
    if not text.strip():
        return iter(())
    if path.suffix.lower() in JSON_SUFFIXES or re.match(r"\s*\{", text):
        return _json_rows(text)
    return _csv_rows(text, required)


def column_name(header: str) -> str:
    """`Video ID`, `videoId` and `video-id` are all `video_id`."""
    return "_".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header))).lower()


def _json_rows(text: str) -> Iterator[Row]:
    if re.match(r"\s*\[\s*[{\]]", text):
        yield from (_json_row(f"item {number}", item) for number, item in enumerate(parse_json(text), 1))
        return
    for number, line in enumerate(re.finditer(r"^.*$", text, re.MULTILINE), 1):
        content = line[0].strip().removesuffix(",")
        if not content or content.startswith(("//", "```")):
            continue
        try:
            if len(content) > MAX_ROW_CHARACTERS:
                raise InputError(f"it is longer than the limit of {MAX_ROW_CHARACTERS:,} characters. Shorten it")
            yield _json_row(f"line {number}", parse_json(content))
        except InputError as error:
            yield Row(f"line {number}", {}, str(error))


def _json_row(place: str, item: Any) -> Row:
    if not isinstance(item, dict):
        return Row(place, {}, "it is not a JSON object. Write each row as {...} on a line of its own")
    return Row(place, {column_name(name): value for name, value in item.items()})


def _csv_rows(text: str, required: Collection[str]) -> Iterator[Row]:
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    lines = io.StringIO(text).readlines()
    separator, names, position = _find_header(lines, required)
    while position < len(lines):
        place = f"line {position + 1}"
        try:
            cells, line_count = _next_record(lines, position, separator)
        except csv.Error as error:
            # Only this line is given up, so that an open quote does not swallow the rows below it.
            yield Row(place, {}, f'its quotes are not balanced ({error}). Close them, and write a " in a value as ""')
            position += 1
            continue
        position += line_count
        if not any(cell.strip() for cell in cells) or cells[0].startswith("```"):
            continue
        fields = {name: cell for name, cell in zip(names, cells, strict=False) if name}
        problem = None
        if any(cell.strip() for cell in cells[len(names) :]):
            problem = f"it has {len(cells)} values for {len(names)} columns. Quote values that contain {separator!r}"
        yield Row(place, fields, problem)


def _next_record(lines: list[str], position: int, separator: str) -> tuple[list[str], int]:
    """The cells that start at this line, and how many lines they take."""

    def parse(is_strict: bool) -> tuple[list[str], int]:
        rest = (lines[index] for index in range(position, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=True, strict=is_strict)
        return next(reader), reader.line_num

    # Balanced quotes on one line are harmless even when misplaced, as in: "Pi" explained
    return parse(is_strict=lines[position].count('"') % 2 == 1)


def _find_header(lines: list[str], required: Collection[str]) -> tuple[str, list[str], int]:
    """The separator, the column names and the index of the first line of data."""
    for index, line in enumerate(islice(lines, MAX_ROWS_ABOVE_HEADER + 1)):
        for separator in sorted(SEPARATORS, key=line.count, reverse=True):
            header = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
            names = [column_name(cell) for cell in header]
            if set(required) <= set(names):
                if repeated := {name for name in names if name and names.count(name) > 1}:
                    raise InputError(f"its header has {', '.join(sorted(repeated))} twice. Rename or remove one")
                return separator, names, index + 1
    raise InputError(
        f"it has no header with {' and '.join(required)}; its first line is {lines[0].strip()[:80]!r}. "
        "Add or rename that column"
    )
