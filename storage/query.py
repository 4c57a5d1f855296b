"""Read-only SQL on a snapshot. Kept light, since `venet sql` starts through it."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import duckdb

from storage.errors import LakeCallError, LakeError
from storage.lake import Lake
from storage.snapshots import read_snapshot

ROWS_PER_FETCH = 10_000
OFFLINE = {"autoinstall_known_extensions": False}
EXPLAIN_PREFIX = re.compile(r"\s*explain(\s+analy[sz]e)?\s", re.IGNORECASE)
READING_KINDS = ("SELECT", "MULTI")  # DuckDB takes a PIVOT for several statements


@contextmanager
def run_query(
    lake: Lake, query: str, parameters: Sequence[Any] = (), snapshot_id: str | None = None
) -> Iterator[tuple[list[str], Iterator[tuple[Any, ...]]]]:
    """Yield the column names and a stream of rows."""
    with _connect(lake, snapshot_id) as database:
        try:
            _require_one_reading_statement(database, query)
            result = database.execute(query, parameters)
            yield [column[0] for column in result.description], _stream(result)
        except duckdb.Error as error:
            raise LakeCallError(f'{error}\n`venet sql "SHOW TABLES"` lists the tables.') from error


def _connect(lake: Lake, snapshot_id: str | None) -> duckdb.DuckDBPyConnection:
    manifest = lake.manifest()  # refuses a missing lake or a newer format
    if snapshot_id is None:
        with suppress(duckdb.Error):  # someone has it open for writing, or it is damaged
            return duckdb.connect(lake.catalog_path, read_only=True, config={**OFFLINE})
    else:
        manifest = read_snapshot(lake, snapshot_id)
    from storage.catalog import sql_text, views_sql  # they load Arrow

    database = duckdb.connect(config={**OFFLINE})
    try:
        database.execute(f"SET VARIABLE venet_lake = {sql_text(str(lake.root))}")
        return database.execute(views_sql(lake.root, manifest.tables))
    except duckdb.Error as error:
        raise LakeError(
            f"Cannot read snapshot {manifest.snapshot_id}: {error}\nRun `venet status --verify`."
        ) from error


def _require_one_reading_statement(database: duckdb.DuckDBPyConnection, query: str) -> None:
    """A read-only connection would still let COPY overwrite the lake's files."""
    explain = EXPLAIN_PREFIX.match(query)
    statements = database.extract_statements(query[explain.end() :] if explain else query)
    if len(statements) != 1:
        raise LakeCallError(f"Give exactly one SQL statement, not {len(statements)}.")
    kind = "COPY" if _has_copy_keyword(query) else statements[0].type.name
    if kind not in READING_KINDS:
        raise LakeCallError(
            f"`venet sql` is read-only and does not run {kind} statements. "
            "To save rows, use --format csv and redirect the output."
        )


def _has_copy_keyword(query: str) -> bool:
    """COPY can also stand inside a WITH clause, or around a PIVOT."""
    text = query.encode()
    keywords = (offset for offset, kind in duckdb.tokenize(query) if kind == duckdb.token_type.keyword)
    return any(text[offset : offset + 4].lower() == b"copy" for offset in keywords)


def _stream(result: duckdb.DuckDBPyConnection) -> Iterator[tuple[Any, ...]]:
    while rows := result.fetchmany(ROWS_PER_FETCH):
        yield from rows
