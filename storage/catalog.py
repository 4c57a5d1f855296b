"""The SQL face of a snapshot: one commented view a table, as text and as a DuckDB file."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import duckdb
import pyarrow as pa

from storage.lake import CATALOG_NAME, Lake
from storage.manifest import TableFiles
from storage.parts import Parts, is_in_parts
from storage.schema import Table
from storage.tables import TABLES
from storage.views import URL_MACRO, VIEWS, View

# DuckDB otherwise writes its newest file format, which an analyst's older client refuses.
OLDEST_READER = "v1.0.0"
WORK_MEMORY_LIMIT = "1GB"
_ROWS_PER_SLICE = 2_500_000
"""So many can be grouped or joined within that memory, without spilling to the disk."""
_LATER_COLUMNS = {
    "runs": ("device",),
    "exercises": ("markup", "hints_markup"),
    "reviews": ("reviewer", "reviewed_at", "scope", "start_seconds", "end_seconds"),
}
"""A file from before such a column has it as null."""
_SQL_TYPES = {
    pa.string(): "TEXT",
    pa.bool_(): "BOOLEAN",
    pa.int32(): "INTEGER",
    pa.int64(): "BIGINT",
    pa.float64(): "DOUBLE",
    pa.timestamp("ms"): "TIMESTAMP",
    pa.date32(): "DATE",
    pa.list_(pa.string()): "TEXT[]",
}
# A snapshot from before a table has it empty, or as given here: each match's best segment serves as its clip.
_STAND_INS = {
    "best_clips": """
        SELECT exercise_id, rank_for_exercise AS rank, pair.video_id, segment_index, start_seconds, end_seconds, score,
            text
        FROM video_similarity AS pair
        JOIN segments ON segments.video_id = pair.video_id AND segment_index = best_segment_index
        WHERE rank_for_exercise <= 25"""
}


def sql_text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def views_sql(root: Path, files: TableFiles) -> str:
    views = [statement for view in VIEWS for statement in _view_statements(view)]
    return "\n".join([tables_sql(root, files), URL_MACRO, *views]) + "\n"


def tables_sql(root: Path, files: TableFiles) -> str:
    """A view cannot hold a relative path, so each one finds the lake when it is queried.

    DuckDB sets `temp_directory` to the open database's path plus `.tmp`. That is the only constant which tells
    where the file lies now, and it is what lets a moved or copied lake read its own files.
    """
    beside_catalog = f"regexp_extract(current_setting('temp_directory'), '^(.*){CATALOG_NAME}[.]tmp$', 1)"
    statements = [
        "-- If the lake has moved, first run: SET VARIABLE venet_lake = '/its/new/path'",
        "CREATE OR REPLACE MACRO lake_path(file) AS coalesce(",
        "    getvariable('venet_lake') || '/',",
        f"    nullif({beside_catalog}, ''),",
        f"    {sql_text(f'{root}/')}",
        ") || file;",
    ]
    for name, table in TABLES.items():
        if name in files:
            scan = table_scan(root, files[name], lambda file: f"lake_path({sql_text(file)})")
            if name in _LATER_COLUMNS:
                scan += f" UNION ALL BY NAME {_no_rows(table, _LATER_COLUMNS[name])}"
        else:
            scan = f"({_STAND_INS.get(name) or _no_rows(table)})"
        statements.append(f"\nCREATE OR REPLACE VIEW {name} AS SELECT * FROM {scan};")
        statements.append(f"COMMENT ON VIEW {name} IS {sql_text(table.comment)};")
        statements += [f'COMMENT ON COLUMN {name}."{each.name}" IS {sql_text(each.comment)};' for each in table.columns]
    return "\n".join(statements)


def _no_rows(table: Table, only: Collection[str] | None = None) -> str:
    columns = (column for column in table.columns if only is None or column.name in only)
    nulls = (f'NULL::{_SQL_TYPES[column.type]} AS "{column.name}"' for column in columns)
    return f"SELECT {', '.join(nulls)} WHERE false"


def table_scan(root: Path, file: str, path_of: Callable[[str], str]) -> str:
    """What follows FROM to read a table. `path_of` gives the SQL for the whole path of a file in the lake."""
    if not is_in_parts(file):
        return file_scan(path_of(file), has_row_numbers=False)
    rows = Parts.read(root / file).rows_with_places(lambda part, is_numbered: file_scan(path_of(part), is_numbered))
    return f"(SELECT * EXCLUDE (place) FROM ({rows}))"


def file_scan(path: str, has_row_numbers: bool) -> str:
    return f"read_parquet({path}, hive_partitioning = false{', file_row_number = true' * has_row_numbers})"


def _view_statements(view: View) -> list[str]:
    query = f"SELECT {', '.join(f'found.{name}' for name in view.columns)} FROM ({view.query}) AS found"
    if view.parameter:
        return [
            f"\nCREATE OR REPLACE MACRO {view.name}({view.parameter}) AS TABLE {query};",
            f"COMMENT ON MACRO TABLE {view.name} IS {sql_text(view.comment)};",
        ]
    return [
        f"\nCREATE OR REPLACE VIEW {view.name} AS {query};",
        f"COMMENT ON VIEW {view.name} IS {sql_text(view.comment)};",
        *(f'COMMENT ON COLUMN {view.name}."{name}" IS {sql_text(view.comment_on(name))};' for name in view.columns),
    ]


def point_at_lake(database: duckdb.DuckDBPyConnection, root: Path) -> None:
    """For a database that does not lie in the lake, where `lake_path` could not find it."""
    database.execute(f"SET VARIABLE venet_lake = {sql_text(str(root))}")


@contextmanager
def working_database(lake: Lake) -> Iterator[duckdb.DuckDBPyConnection]:
    """An empty database for a run's own queries. Past its memory limit, it spills into the lake."""
    with lake.scratch() as scratch, duckdb.connect() as database:
        set_up_for_work(database, lake.root, scratch)
        yield database


def set_up_for_work(database: duckdb.DuckDBPyConnection, root: Path, scratch: Path) -> None:
    database.execute(f"""
        SET memory_limit = '{WORK_MEMORY_LIMIT}'; SET temp_directory = {sql_text(str(scratch / "spill"))};
        SET preserve_insertion_order = false; SET enable_progress_bar = false""")
    point_at_lake(database, root)


def slices(database: duckdb.DuckDBPyConnection, table: str, column: str, row_count: int | None = None) -> list[str]:
    """Conditions that divide a table's rows, keeping those with the same value in a column together."""
    slice_count = 1 + count_rows(database, table) // (row_count or _ROWS_PER_SLICE)
    return [f"hash({column}) % {slice_count} = {number}" for number in range(slice_count)]


def count_rows(database: duckdb.DuckDBPyConnection, table: str) -> int:
    ((count,),) = database.execute(f"SELECT count(*) FROM {table}").fetchall()
    return count


def write_catalog(path: Path, root: Path, views: str) -> None:
    with duckdb.connect(path, config={"storage_compatibility_version": OLDEST_READER}) as database:
        point_at_lake(database, root)
        database.execute(f"BEGIN; {views} COMMIT")  # each statement alone would wait for the disk
        database.execute("CHECKPOINT")  # closing does that too, but keeps quiet if the disk refuses


def query_every_view(path: Path, root: Path, row_count: int) -> None:
    """As a reader would. With no rows asked for, each view is still bound to its files."""
    macros = (f"{view.name}({view.example})" if view.parameter else view.name for view in VIEWS)
    with duckdb.connect(path, read_only=True) as database:
        set_up_for_work(database, root, path.parent)
        for name in (*TABLES, *macros):
            database.execute(f"FROM {name} LIMIT {row_count}").fetchall()
