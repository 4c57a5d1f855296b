"""The tables of a course folder: their columns, and reading them into checked rows."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from tasks.runtime.failures import Failure
from tasks.sources.folder.table_files import TABLE_SUFFIXES, UNREAD_TABLE_SUFFIXES, read_table_file
from tasks.sources.folder.table_names import table_of_like_name, table_of_own_name
from venet.errors import InputError
from venet.text.dates import parse_moment
from venet.text.decoding import one_line
from venet.text.rows import Row
from venet.text.table_furniture import is_totals
from venet.text.values import parse_count, parse_date, parse_id, parse_list, parse_seconds, parse_text, parse_verdict

STAGE = "source"
Parser = Callable[[Any], Any]


class SourceTable(NamedTuple):
    """The columns that one table of a course folder may have."""

    required: tuple[str, ...]
    columns: Mapping[str, Parser]
    has_unique_keys: bool = True
    other_names: Mapping[str, tuple[str, ...]] = {}
    """What people also call a column, best first. Such a name counts only in a file that lacks the column."""
    telling_columns: tuple[str, ...] = ()
    """A file whose name only suggests this table needs one of these."""


def table_name(file: PurePosixPath | Path) -> str | None:
    """Which table a file's name says or suggests that it is."""
    suffix = file.suffix.lower()
    if file.name.startswith(("~$", ".")):  # the lock of a spreadsheet that is open
        return None
    if suffix in (*TABLE_SUFFIXES, *UNREAD_TABLE_SUFFIXES):
        return table_of_own_name(file) or table_of_like_name(file)
    return table_of_like_name(file) if suffix == ".txt" else None  # as Excel saves "Unicode Text"


def parse_line(value: Any) -> str:
    return one_line(parse_text(value))


def _path(value: Any) -> str:
    """A course may come from anyone, so it cannot name files outside its folder."""
    path = PurePosixPath(os.path.normpath(parse_id(value).replace("\\", "/")))
    if path.is_absolute() or path.parts[:1] == ("..",):
        raise ValueError("a path must lie inside the folder and be relative to it. Move the file there, or link to it")
    return str(path)


def _list_of(parse: Parser, separators: str = r"[|;\n]") -> Parser:
    return lambda value: [parse(item) for item in parse_list(value, separators)]


def _hint(value: Any) -> str:
    return parse_text(value.get("content") or "" if isinstance(value, dict) else value)


_TOPIC_IDS = _list_of(parse_id, r"[|;,\n]|^\s*\[|\]\s*$")
VIDEO_COLUMNS: Mapping[str, Parser] = {
    **{"video_id": parse_id, "title": parse_line, "description": parse_text, "url": parse_line},
    **{"media": _path, "captions": _path, "thumbnail": _path, "duration_seconds": parse_seconds},
    **{"language": parse_line, "published": parse_date, "views": parse_count, "topic_ids": _TOPIC_IDS},
    **{"slide_titles": _list_of(parse_line), "authors": _list_of(parse_line)},
    **{"youtube_id": parse_line, "license": parse_line, "attribution": parse_line},
}
_SHARED_NAMES = {"title": ("name",), "url": ("link",), "license": ("licence",), "topic_ids": ("topic_id",)}
_PAIR_NAMES = {"video_id": ("video",), "exercise_id": ("question_id", "exercise"), "skill_id": ("skill",)}
SOURCE_TABLES = {
    "videos": SourceTable(
        ("video_id",),
        VIDEO_COLUMNS,
        other_names={
            **_SHARED_NAMES,
            "video_id": ("id", "lecture_id"),
            "media": ("file", "filename", "file_name", "video_file"),
            "captions": ("caption_file", "captions_file", "subtitle_file"),
        },
    ),
    "exercises": SourceTable(
        ("exercise_id",),
        {
            **{"exercise_id": parse_id, "skill_id": parse_id, "title": parse_line, "topic_ids": _TOPIC_IDS},
            **{"url": parse_line, "license": parse_line, "attribution": parse_line},
            # Only a line break parts hints, since | and ; are mathematics.
            **{"text": parse_text, "hints": _list_of(_hint, r"\n"), "perseus": lambda item: item},
        },
        other_names={
            **_SHARED_NAMES,
            "exercise_id": ("question_id", "problem_id", "item_id", "id"),
            "text": ("question_text", "question", "exercise_text", "prompt", "problem", "stem"),
            "hints": ("hint",),
            "skill_id": ("skill",),
        },
        telling_columns=("text", "perseus"),
    ),
    "links": SourceTable(
        ("video_id",),
        {"video_id": parse_id, "skill_id": parse_id, "exercise_id": parse_id, "kind": parse_line},
        has_unique_keys=False,
        other_names=_PAIR_NAMES,
        telling_columns=("skill_id", "exercise_id"),
    ),
    "topics": SourceTable(
        ("topic_id",),
        {"topic_id": parse_id, "parent_id": parse_id, "title": parse_line, "kind": parse_line},
        other_names={"topic_id": ("id",), "parent_id": ("parent",), "title": ("name",)},
    ),
    "coviews": SourceTable(
        ("video_id", "other_video_id"), {"video_id": parse_id, "other_video_id": parse_id, "count": parse_count}
    ),
    "clicks": SourceTable(
        ("session_id", "video_id"), {"session_id": parse_id, "video_id": parse_id, "time": str}, has_unique_keys=False
    ),
    "reviews": SourceTable(
        ("video_id", "verdict"),
        {
            **{"video_id": parse_id, "exercise_id": parse_id, "skill_id": parse_id, "verdict": parse_verdict},
            **{"start_seconds": parse_seconds, "end_seconds": parse_seconds},
            **{"reviewer": parse_line, "reviewed_at": parse_moment},
        },
        has_unique_keys=False,
        other_names={
            **_PAIR_NAMES,
            "start_seconds": ("start",),
            "end_seconds": ("end",),
            "reviewed_at": ("timestamp", "date"),
        },
    ),
}


class _Earlier(NamedTuple):
    """The first row that had a key."""

    file: Path
    place: str
    fields: Mapping[str, Any]


def read_source_table(
    files: Sequence[Path],
    table: SourceTable,
    failures: list[Failure],
    rows_in: Callable[[Path], Iterable[Row]] | None = None,
    folder: Path | None = None,
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each sound row with its file and line. A bad value costs only that value, unless it is the row's id."""
    first_rows: dict[tuple[str, ...], _Earlier] = {}
    for file in files:
        name = file.relative_to(folder or file.parent).as_posix()
        try:
            for row in rows_in(file) if rows_in else read_table_file(file, table.required):
                place = f"{name} {row.place}"
                fields, faults = parse_fields(row.fields, table.columns)
                key = tuple(fields.get(column, "") for column in table.required)
                earlier = first_rows.get(key)
                if earlier and earlier.file != file and earlier.fields == fields and not (row.problem or faults):
                    continue  # a table that was downloaded twice
                if problem := _row_problem(row, fields, faults, table, earlier.place if earlier else None):
                    failures.append(Failure("/".join(key) if all(key) else place, STAGE, f"{place}: {problem}."))
                    continue
                if table.has_unique_keys:
                    first_rows[key] = _Earlier(file, place, fields)
                failures += value_failures("/".join(key), place, faults)
                yield place, fields
        except (InputError, OSError) as error:
            failures.append(Failure.of(name, STAGE, name, error))


def parse_fields(given: Mapping[str, Any], columns: Mapping[str, Parser]) -> tuple[dict[str, Any], dict[str, str]]:
    """The values that were given and are sound, and what is wrong with each of the others."""
    fields, faults = {}, {}
    for name, parse in columns.items():
        value = given.get(name)
        if value is None or (isinstance(value, str) and not value.strip()):
            continue
        try:
            if (parsed := parse(value)) is not None:
                fields[name] = parsed
        except ValueError as error:
            faults[name] = f"{name} is {str(value)[:80]!r}: {error}"
    return fields, faults


def value_failures(item_id: str, place: str, faults: Mapping[str, str]) -> list[Failure]:
    return [Failure(item_id, STAGE, f"{place}: {fault}. The value was left out.") for fault in faults.values()]


def _row_problem(
    row: Row, fields: Mapping[str, Any], faults: Mapping[str, str], table: SourceTable, earlier_place: str | None
) -> str | None:
    if row.problem:
        return row.problem
    if is_totals(row):
        return "it looks like a row of totals. Remove it, or give it a title if it is an item"
    for name in table.required:
        if name not in fields:
            return faults.get(name, f"it has no {name}. Fill it in, or remove the row")
    if earlier_place:
        key = " and ".join(table.required)
        return f"it repeats the {key} of {earlier_place}, which was kept. Change or remove one"
    return None
