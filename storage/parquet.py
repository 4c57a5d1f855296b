"""Reading and writing the lake's immutable Parquet files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parts import POSITION, Parts, damaged_table, is_in_parts
from storage.tables import Table

ROWS_PER_GROUP = 65_536

Row = Mapping[str, Any]


class KeptRows(NamedTuple):
    """The rows of some stored tables that have one of these ids in a column."""

    files: TableFiles
    column: str
    ids: set[str]


class TableWriter:
    """Writes one table to a file, from rows or from Arrow tables. It holds about one row group in memory."""

    def __init__(self, table: Table, path: Path) -> None:
        self.path = path
        self._schema = table.arrow_schema
        self._nullable_names = [column.name for column in table.columns if column.is_nullable]
        self._file = pq.ParquetWriter(path, self._schema, compression="zstd")
        self._pending: list[pa.Table] = []
        self._pending_rows = 0

    def add_rows(self, rows: Iterable[Row]) -> None:
        self.add_table(pa.Table.from_pylist(list(rows), schema=self._schema))

    def add_columns(self, **columns: Any) -> None:
        schema = pa.schema(field for field in self._schema if field.name in columns)
        self.add_table(pa.Table.from_pydict(columns, schema=schema))

    def add_table(self, rows: pa.Table) -> None:
        """A column that may be null may be left out."""
        for name in self._nullable_names:
            if name not in rows.column_names:
                rows = rows.append_column(name, pa.nulls(len(rows), self._schema.field(name).type))
        self._pending.append(rows.select(self._schema.names).cast(self._schema))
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
def writing(
    lake: Lake, tables: Sequence[Table], into: TableFiles, kept: KeptRows | None = None
) -> Iterator[dict[str, TableWriter]]:
    """Yield a writer for each table. When the block succeeds, the files are in the lake, with any `kept` rows too.

    They are then named in `into`.
    """
    from storage.patching import adopt_table  # it loads DuckDB and the views, which reading a table does without

    with lake.scratch() as scratch:
        writers = {table.name: TableWriter(table, scratch / f"{table.name}.parquet") for table in tables}
        with ExitStack() as open_files:
            for writer in writers.values():
                open_files.callback(writer.close)
            yield writers
        into.update({table.name: adopt_table(lake, table, writers[table.name].path, kept) for table in tables})


def write_rows(lake: Lake, table: Table, rows: Iterable[Row]) -> str:
    return write_table(lake, table, pa.Table.from_pylist(list(rows), schema=table.arrow_schema))


def write_table(lake: Lake, table: Table, rows: pa.Table) -> str:
    files: TableFiles = {}
    with writing(lake, [table], into=files) as writers:
        writers[table.name].add_table(rows)
    return files[table.name]


def row_count(lake: Lake, file: str) -> int:
    if not is_in_parts(file):
        return read_table(lake, file, []).num_rows
    parts = Parts.read(lake.root / file)
    return sum(parts.row_counts) - (row_count(lake, parts.dropped) if parts.dropped else 0)


def read_table(lake: Lake, file: str, columns: Sequence[str] | None = None) -> pa.Table:
    """A table's rows, from its file in the manifest. A table in parts comes in the order of its key."""
    if is_in_parts(file):
        return _read_parts(lake, Parts.read(lake.root / file), columns)
    try:
        with pq.ParquetFile(lake.root / file) as parquet:
            return parquet.read(columns)
    except (OSError, pa.ArrowInvalid) as error:
        raise damaged_table(lake.root / file, error) from error


def read_rows(lake: Lake, file: str, columns: Sequence[str] | None = None) -> list[dict[str, Any]]:
    return read_table(lake, file, columns).to_pylist()


def _read_parts(lake: Lake, parts: Parts, columns: Sequence[str] | None) -> pa.Table:
    with_key = None if columns is None else list(dict.fromkeys([*columns, *parts.key]))
    rows = pa.concat_tables(read_table(lake, file, with_key) for file in parts.files)
    if parts.dropped:
        is_kept = np.ones(len(rows), bool)
        is_kept[read_table(lake, parts.dropped)[POSITION].to_numpy()] = False
        rows = rows.filter(is_kept)
    if parts.key:
        rows = rows.sort_by([(name, "ascending") for name in parts.key])
    return rows if columns is None else rows.select([name for name in columns if name in rows.column_names])


def rows_by_video(rows: pa.Table, index_column: str) -> dict[str, pa.Table]:
    """Each video's rows of a table such as `captions`, in order. They stay in Arrow, so few need be read."""
    rows = rows.sort_by([("video_id", "ascending"), (index_column, "ascending")])
    runs = pc.run_end_encode(rows["video_id"].combine_chunks())
    bounds = pairwise([0, *runs.run_ends.to_pylist()])
    return {each: rows[start:end] for each, (start, end) in zip(runs.values.to_pylist(), bounds, strict=True)}


def rows_with(rows: pa.Table, column: str, values: Iterable[str]) -> pa.Table:
    return rows.filter(pc.is_in(rows[column], pa.array(list(values), pa.string())))


def rows_without(rows: pa.Table, column: str, values: Iterable[str]) -> pa.Table:
    return rows.filter(pc.invert(pc.is_in(rows[column], pa.array(list(values), pa.string()))))
