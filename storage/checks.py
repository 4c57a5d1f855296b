"""What must hold before a snapshot is published, derived from the table declarations."""

import re
from collections.abc import Collection, Iterator

import duckdb
import pyarrow as pa

from storage.catalog import slices, sql_text
from storage.tables import TABLES, Column, Table

EXAMPLES_SHOWN = 20

_CAN_BE_SCORED = "EXISTS (FROM videos) AND EXISTS (FROM exercises)"
# Each gives the rows that another table leaves out.
COVERAGE = {
    "videos: a video has no segments": "SELECT video_id FROM videos ANTI JOIN segments USING (video_id)",
    "segments: a segment does not start where the one before it ends": """
        SELECT video_id, segment_index FROM segments
        QUALIFY start_seconds != lag(end_seconds, 1, 0) OVER (PARTITION BY video_id ORDER BY segment_index)""",
    "video_similarity: a pair has no segment scores": """
        SELECT video_id, exercise_id FROM video_similarity
        ANTI JOIN (FROM segment_similarity WHERE segment_index = 0) USING (video_id, exercise_id)""",
    "best_clips: an exercise has no first clip": f"""
        SELECT exercise_id FROM exercises ANTI JOIN (FROM best_clips WHERE rank = 1) USING (exercise_id)
        WHERE {_CAN_BE_SCORED}""",
    **{
        f"{side}s: a {side} has no best match in {scores}": f"""
            SELECT {side}_id FROM {side}s ANTI JOIN (FROM {scores} WHERE rank_for_{side} = 1) USING ({side}_id)
            WHERE {_CAN_BE_SCORED}"""
        for scores, other in (("video_similarity", "exercise"), ("skill_similarity", "skill"))
        for side in ("video", other)
    },
}


def find_problems(database: duckdb.DuckDBPyConnection, changed: Collection[str], empty: Collection[str]) -> list[str]:
    """One line for each broken rule, with the keys of the offending rows.

    Only `changed` tables can break one, and an `empty` table breaks none of its own.
    """
    checks: dict[str, str] = {}
    for table in (table for table in TABLES.values() if table.name not in empty):
        is_changed = table.name in changed
        if is_changed and table.key and _repeats_a_key(database, table):
            checks[f"{table.name}: a key is repeated"] = _repeated_keys(table, "true")
        broken_rules = _broken_rules(database, table) if is_changed else []
        checks |= {f"{table.name}: {fault}": query for fault, query in _checks(table, broken_rules)}

    problems = []
    for fault, query in (checks | COVERAGE).items():
        reads_changed_table = any(word in changed for word in re.findall(r"\w+", query))
        if reads_changed_table and (offenders := _offenders(database, query)):
            problems.append(f"{fault} ({offenders})")
    return problems


def _offenders(database: duckdb.DuckDBPyConnection, query: str) -> str | None:
    """The keys of the query's first rows, and how many more there are. None if it gives no row."""
    rows = database.execute(f"SELECT *, count(*) OVER () FROM ({query}) ORDER BY ALL").fetchmany(EXAMPLES_SHOWN)
    if not rows:
        return None
    examples = ", ".join("/".join(map(str, key)) for *key, _ in rows)
    *_, total = rows[0]
    return f"{examples} and {total - len(rows):,} more" if total > len(rows) else examples


def _repeats_a_key(database: duckdb.DuckDBPyConnection, table: Table) -> bool:
    queries = (_repeated_keys(table, condition) for condition in slices(database, table.name, table.key[0]))
    return any(database.execute(f"{query} LIMIT 1").fetchall() for query in queries)


def _repeated_keys(table: Table, condition: str) -> str:
    return f"SELECT {', '.join(table.key)} FROM {table.name} WHERE {condition} GROUP BY ALL HAVING count(*) > 1"


def _broken_rules(database: duckdb.DuckDBPyConnection, table: Table) -> list[str]:
    """The rules of a table and of its columns that some row breaks, found in one pass."""
    rules = [*table.rules, *(rule for column in table.columns for rule in _column_rules(column))]
    aggregates = ", ".join(f"bool_and({rule})" for rule in rules)
    (results,) = database.execute(f"SELECT {aggregates} FROM {table.name}").fetchall()
    return [rule for rule, holds in zip(rules, results, strict=True) if holds is False]


def _checks(table: Table, broken_rules: list[str]) -> Iterator[tuple[str, str]]:
    key = ", ".join(table.key or [table.columns[0].name])
    select = f"SELECT {key} FROM {table.name} AS checked"
    for rule in broken_rules:
        yield f"expected {rule}", f"{select} WHERE NOT ({rule})"
    for reference in table.references:
        pairs = zip(reference.columns, TABLES[reference.table].key, strict=True)
        matches = " AND ".join(f"checked.{ours} = target.{theirs}" for ours, theirs in pairs)
        is_set = " AND ".join(f"checked.{name} IS NOT NULL" for name in reference.columns)
        yield (
            f"{', '.join(reference.columns)} is not in {reference.table}",
            f"{select} ANTI JOIN {reference.table} AS target ON {matches} WHERE {is_set}",
        )


def _column_rules(column: Column) -> Iterator[str]:
    name = f'"{column.name}"'
    if not column.is_nullable:
        yield f"{name} IS NOT NULL"
    if pa.types.is_floating(column.type):
        yield f"isfinite({name})"
    if column.minimum is not None:
        yield f"{name} >= {column.minimum}"
    if column.maximum is not None:
        yield f"{name} <= {column.maximum}"
    if column.choices:
        yield f"{name} IN ({', '.join(map(sql_text, column.choices))})"
