"""The SQL face of a snapshot: one commented view a table, as text and as a DuckDB file."""

from pathlib import Path

import duckdb

from storage.lake import CATALOG_NAME
from storage.manifest import TableFiles
from storage.tables import TABLES

# DuckDB otherwise writes its newest file format, which an analyst's older client refuses.
OLDEST_READER = "v1.0.0"


def sql_text(value: str) -> str:
    return "'" + value.replace("'", "''") + "'"


def views_sql(root: Path, files: TableFiles) -> str:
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
        scan = f"read_parquet(lake_path({sql_text(files[name])}), hive_partitioning = false)"
        statements.append(f"\nCREATE OR REPLACE VIEW {name} AS SELECT * FROM {scan};")
        statements.append(f"COMMENT ON VIEW {name} IS {sql_text(table.comment)};")
        statements += [f'COMMENT ON COLUMN {name}."{each.name}" IS {sql_text(each.comment)};' for each in table.columns]
    return "\n".join(statements) + "\n"


def write_catalog(path: Path, root: Path, views: str) -> None:
    with duckdb.connect(path, config={"storage_compatibility_version": OLDEST_READER}) as database:
        database.execute(f"SET VARIABLE venet_lake = {sql_text(str(root))}")
        database.execute(views)
