"""A source's rows as the merge reads them. They are stored with its own ids, and get its course's name only here."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa

from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import read_table
from storage.tables import FAILURES, TABLES
from tasks.ingest.origins import Origins, pair_id
from tasks.ingest.renaming import NewNames, renamed_rows
from tasks.sources.records import SOURCE_STAGE

ITEM_TABLE_OF = {"video_id": "videos", "exercise_id": "exercises", "skill_id": "exercises"}

GivenIds = Callable[[str], Collection[str]]
"""For an id column, the ids that some sources give."""


def in_course(course: str | None, item_id: str) -> str:
    return f"{course}/{item_id}" if course else item_id


def own_id(course: str | None, item_id: str) -> str:
    """An id of the lake, as its source gives it."""
    return item_id.removeprefix(f"{course}/") if course else item_id


def given_ids(lake: Lake, sources: Collection[TableFiles], column: str) -> set[str]:
    tables = (read_table(lake, files[ITEM_TABLE_OF[column]], [column]) for files in sources)
    return {each for rows in tables for each in _values(rows, [column])}


class SourceTables:
    """The rows of one source."""

    def __init__(self, lake: Lake, files: TableFiles) -> None:
        self.files = files
        self._lake = lake
        self._origins = Origins(lake, files)

    def table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        return read_table(self._lake, self.files[name], columns)

    def rows(self, name: str, columns: Sequence[str] | None = None) -> list[dict[str, Any]]:
        return self.table(name, columns).to_pylist()

    def place_of(self, table: str, item_id: str) -> str | None:
        return self._origins.place_of(table, item_id)

    def is_taken_whole(self, video_ids: list[str]) -> bool:
        """Whether these ids of the lake are just those that its videos are stored with."""
        return video_ids == read_table(self._lake, self.files["videos"], ["video_id"])["video_id"].to_pylist()


class DealtTables(SourceTables):
    """What a source of no course gives to one course. Its links, marks and co-views may name any id of the lake."""

    def __init__(self, lake: Lake, files: TableFiles, pairs: Mapping[str, pa.Table], has_items: bool) -> None:
        super().__init__(lake, files)
        self._pairs = pairs
        self._has_items = has_items

    def table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        if self._has_items and name not in self._pairs:
            return super().table(name, columns)
        rows = self._pairs.get(name, TABLES[name].arrow_schema.empty_table())
        return rows if columns is None else rows.select(columns)


class CourseTables(SourceTables):
    """The rows of a source that is in a course, with the lake's ids."""

    def __init__(
        self, lake: Lake, files: TableFiles, source: str, course: str, own: GivenIds, shared: GivenIds
    ) -> None:
        super().__init__(lake, files)
        self._source = source
        self._course = course
        self._own = own
        self._shared = shared

    def table(self, name: str, columns: Sequence[str] | None = None) -> pa.Table:
        rows = super().table(name, columns)
        rows = renamed_rows(rows, self._failed_ids(rows) if name == FAILURES.name else self._lake_ids(rows))
        if columns is None and name in ITEM_TABLE_OF.values():
            others = [column for column in rows.column_names if column != "course"]
            return rows.select(others).append_column("course", pa.repeat(self._course, len(rows)))
        return rows

    def place_of(self, table: str, item_id: str) -> str | None:
        return super().place_of(table, self._given_pairs.get(item_id) or own_id(self._course, item_id))

    def _lake_ids(self, rows: pa.Table) -> NewNames:
        used = {
            "video_id": _values(rows, ("video_id", "other_video_id")),
            "exercise_id": _values(rows, ["exercise_id"]),
            "skill_id": _values(rows, ["skill_id"]),
            "topic_id": _values(rows, ("topic_id", "parent_id", "topic_ids")),
        }
        return {column: {each: self._meant(column, each) for each in ids} for column, ids in used.items()}

    def _meant(self, column: str, item_id: str) -> str:
        """The lake's id for an id in a course's file: its own item first, and else a video of no course."""
        if column not in ITEM_TABLE_OF or item_id in self._own(column):
            return in_course(self._course, item_id)
        is_whole_already = own_id(self._course, item_id) in self._own(column)  # as in marks that the report has saved
        is_shared = column == "video_id" and item_id in self._shared(column)
        return item_id if is_whole_already or is_shared else in_course(self._course, item_id)

    def _failed_ids(self, failures: pa.Table) -> NewNames:
        """The listing's failures may name a file or a line, which are no ids."""
        items = {
            row["item_id"]
            for row in failures.to_pylist()
            if row["stage"] != SOURCE_STAGE or any(row["item_id"] in self._own(each) for each in ITEM_TABLE_OF)
        }
        return {"item_id": {each: in_course(self._course, each) for each in items - {self._source}}}

    @cached_property
    def _given_pairs(self) -> dict[str, str]:
        """Each link and co-view as its source names it, by its name in the lake."""
        pairs: dict[str, str] = {}
        for name in ("links", "coviews"):
            given = read_table(self._lake, self.files[name]).to_pylist()
            pairs.update(zip(map(pair_id, self.rows(name)), map(pair_id, given), strict=True))
        return pairs


def _values(rows: pa.Table, columns: Collection[str]) -> set[str]:
    """The ids in those of these columns that the table has."""
    found: set[str] = set()
    for column in (rows[name] for name in columns if name in rows.column_names):
        for chunk in column.chunks:
            found.update((chunk.flatten() if pa.types.is_list(chunk.type) else chunk).unique().drop_null().to_pylist())
    return found
