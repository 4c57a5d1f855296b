"""Reading and writing the lake's immutable Parquet files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from storage.errors import LakeError
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.schema import Table

ROWS_PER_GROUP = 65_536

Row = Mapping[str, Any]


class TableWriter:
    """Takes rows or Arrow tables, and holds about one row group in memory."""

    def __init__(self, table: Table, path: Path) -> None:
        self.path = path
        self._schema = table.arrow_schema
        self._file = pq.ParquetWriter(path, self._schema, compression="zstd")
        self._pending: list[pa.Table] = []
        self._pending_rows = 0

    def add_rows(self, rows: Iterable[Row]) -> None:
        self.add_table(pa.Table.from_pylist(list(rows), schema=self._schema))

    def add_columns(self, **columns: Any) -> None:
        self.add_table(pa.Table.from_pydict(columns, schema=self._schema))

    def add_table(self, rows: pa.Table) -> None:
        self._pending.append(rows.cast(self._schema))
        self._pending_rows += len(rows)
        if self._pending_rows >= ROWS_PER_GROUP:
            self._flush()

    def close(self) -> None:
        self._flush()
        self._file.close()

    def _flush(self) -> None:
        if self._pending_rows:
            self._file.write_table(pa.concat_tables(self._pending).combine_chunks())
        self._pending, self._pending_rows = [], 0


@contextmanager
def writing(lake: Lake, tables: Sequence[Table], into: TableFiles) -> Iterator[dict[str, TableWriter]]:
    """Yield a writer for each table. When the block succeeds, the files are in the lake and named in `into`."""
    with lake.scratch() as scratch:
        writers = {table.name: TableWriter(table, scratch / f"{table.name}.parquet") for table in tables}
        with ExitStack() as open_files:
            for writer in writers.values():
                open_files.callback(writer.close)
            yield writers
        into.update({name: lake.adopt(writer.path, f"tables/{name}") for name, writer in writers.items()})


def write_rows(lake: Lake, table: Table, rows: Iterable[Row]) -> str:
    return write_table(lake, table, pa.Table.from_pylist(list(rows), schema=table.arrow_schema))


def write_table(lake: Lake, table: Table, rows: pa.Table) -> str:
    files: TableFiles = {}
    with writing(lake, [table], into=files) as writers:
        writers[table.name].add_table(rows)
    return files[table.name]


def row_count(lake: Lake, file: str) -> int:
    return read_table(lake, file, []).num_rows


def read_table(lake: Lake, file: str, columns: Sequence[str] | None = None) -> pa.Table:
    try:
        with pq.ParquetFile(lake.root / file) as parquet:
            return parquet.read(columns)
    except (OSError, pa.ArrowInvalid) as error:
        raise LakeError(
            f"{lake.root / file} is missing or damaged ({error}). Restore it, or run `venet refresh` to rebuild it."
        ) from error


def rows_with(rows: pa.Table, column: str, values: Iterable[str]) -> pa.Table:
    return rows.filter(pc.is_in(rows[column], pa.array(list(values), pa.string())))


def rows_without(rows: pa.Table, column: str, values: Iterable[str]) -> pa.Table:
    return rows.filter(pc.invert(pc.is_in(rows[column], pa.array(list(values), pa.string()))))


def read_rows(lake: Lake, file: str, columns: Sequence[str] | None = None) -> list[dict[str, Any]]:
    return read_table(lake, file, columns).to_pylist()
