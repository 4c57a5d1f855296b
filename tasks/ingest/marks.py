"""Which marks stand, and which verdict is in force on each pair, by the rules in storage/views/steps/marks.sql."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any

import duckdb
import pyarrow as pa

from storage.marks import REVIEW_SOURCE, Mark
from storage.tables import MARKS
from storage.views import with_steps

MarkRow = dict[str, Any]
"""A row of `marks`."""
Pair = tuple[str, str]
"""A video's id and an exercise's."""

_EXACT_MARKS = pa.schema(
    field.with_type(pa.timestamp("us")) if field.name == "reviewed_at" else field for field in MARKS.arrow_schema
)
"""The table keeps milliseconds, but marks are put in order by their exact times."""
_SKILL_MEMBERS = pa.schema({"exercise_id": pa.string(), "skill_id": pa.string()})


def mark_row(mark: Mark, place: str | None = None, source: str = REVIEW_SOURCE) -> MarkRow:
    return {**mark.model_dump(), "place": place, "source": source}


def settle(marks: Iterable[MarkRow]) -> list[MarkRow]:
    """The marks in order of time, each with its scope and whether it stands."""
    given = [{**mark, "mark_index": position} for position, mark in enumerate(marks)]
    if not given:
        return []
    return _apply_rules("FROM settled_marks ORDER BY mark_index", given_marks=_as_table(given))


def in_force(settled: Sequence[MarkRow], skill_of: Mapping[str, str]) -> dict[Pair, MarkRow]:
    """The mark that holds on each pair, among those that `settle` gave. `skill_of` has every exercise's skill."""
    if not settled:
        return {}
    exercises = pa.table({"exercise_id": list(skill_of), "skill_id": list(skill_of.values())}, _SKILL_MEMBERS)
    query = "FROM marks_in_force ORDER BY video_id, exercise_id"
    marks = _apply_rules(query, marks=_as_table(settled), exercises=exercises)
    return {(mark["video_id"], mark["exercise_id"]): mark for mark in marks}


def _as_table(marks: Sequence[MarkRow]) -> pa.Table:
    return pa.Table.from_pylist(list(marks), schema=_EXACT_MARKS)


def _apply_rules(query: str, **tables: pa.Table) -> list[MarkRow]:
    with _empty_database().cursor() as database:
        for name, table in tables.items():
            database.register(name, table)
        return pa.table(database.sql(with_steps(query))).to_pylist()


@cache
def _empty_database() -> duckdb.DuckDBPyConnection:
    """Opening one takes longer than the rules do. Each cursor on it has its own tables, so threads can share it."""
    return duckdb.connect(config={"threads": 1})
