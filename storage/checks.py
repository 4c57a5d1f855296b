"""What must hold before a snapshot is published, derived from the table declarations."""

from collections.abc import Iterator

import duckdb
import pyarrow as pa

from storage.catalog import sql_text
from storage.schema import Column, Table
from storage.tables import TABLES

EXAMPLES_SHOWN = 5


def find_problems(database: duckdb.DuckDBPyConnection) -> list[str]:
    """One line for each broken rule, with the keys of some offending rows."""
    problems = []
    for table in TABLES.values():
        for fault, offenders in _checks(table):
            rows = database.execute(f"{offenders} LIMIT {EXAMPLES_SHOWN}").fetchall()
            if rows:
                examples = ", ".join("/".join(map(str, row)) for row in rows)
                problems.append(f"{table.name}: {fault} ({examples})")
    return problems


def _checks(table: Table) -> Iterator[tuple[str, str]]:
    key = ", ".join(table.key or [table.columns[0].name])
    select = f"SELECT {key} FROM {table.name} AS checked"
    if table.key:
        yield "a key is repeated", f"{select} GROUP BY ALL HAVING count(*) > 1"
    for rule in (*table.rules, *(rule for column in table.columns for rule in _column_rules(column))):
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
