"""Storing a new version of a large table as what differs from an earlier one."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from storage.catalog import count_rows, file_scan, slices, sql_text, working_database
from storage.errors import LakeError
from storage.files import file_digest
from storage.lake import Lake
from storage.parquet import ROWS_PER_GROUP, KeptRows, read_table, row_count, rows_with, write_table
from storage.parts import NO_DIGEST, POSITION, SUFFIX, Parts, is_in_parts
from storage.tables import Table

PATCHED_TABLES = (
    *("captions", "sentences", "segments", "best_clips", "related_videos", "history"),
    *("video_similarity", "skill_similarity", "segment_similarity", "video_vectors", "exercise_vectors"),
)
"""The large ones. Their rows may come in any order, as long as the key can restore it."""
LEAST_BYTES = 1_000_000
MOST_FILES = 30
MOST_CHANGED_SHARE = 0.5
"""Past either limit, a query would slow down or read much that is dropped, so the table is stored whole again."""


def adopt_table(lake: Lake, table: Table, written: Path, kept: KeptRows | None = None) -> str:
    """Move a finished table from a scratch folder into the lake, whole or as a patch. Any `kept` rows join it."""
    if not (kept and table.name in kept.files):
        return _adopt_whole(lake, table, written)
    earlier = kept.files[table.name]
    if not is_large(lake, table, earlier):
        return _rewritten(lake, table, written, kept)
    with _comparing(lake, table, earlier, written) as comparison:
        comparison.keep(kept)
        return comparison.patch(NO_DIGEST) or comparison.whole()


def is_large(lake: Lake, table: Table, file: str) -> bool:
    """Whether a later version of a stored table would be a patch of it."""
    parts = _parts_of(lake, table, file) if table.name in PATCHED_TABLES else None
    return parts is not None and (lake.root / parts.files[0]).stat().st_size >= LEAST_BYTES


def _adopt_whole(lake: Lake, table: Table, whole: Path) -> str:
    if table.name not in PATCHED_TABLES or whole.stat().st_size < LEAST_BYTES:
        return lake.adopt(whole, _folder(table))
    digest = file_digest(whole)
    published = _published_versions(lake, table)
    for file, parts in published.items():
        if parts.whole_digest == digest and lake.is_intact(file):
            return file
    # The lake has this table once for each source and each course. The nearest in size is the same one.
    new_count = pq.read_metadata(whole).num_rows
    file = min(published, key=lambda each: abs(row_count(lake, each) - new_count), default="")
    if file and lake.is_intact(file):
        with _comparing(lake, table, file, whole) as comparison:
            if patch := comparison.patch(digest):
                return patch
    return lake.adopt(whole, _folder(table))


def _rewritten(lake: Lake, table: Table, written: Path, kept: KeptRows) -> str:
    """A small table as one file. The same rows in another order keep their file, or later stages would run again."""
    earlier = read_table(lake, kept.files[table.name])
    later = pa.concat_tables([rows_with(earlier, kept.column, kept.ids), read_table(lake, str(written))])
    is_same = later.sort_by(kept.column).equals(earlier.sort_by(kept.column))
    return kept.files[table.name] if is_same else write_table(lake, table, later)


def _published_versions(lake: Lake, table: Table) -> dict[str, Parts]:
    """Each file of this table in the current snapshot that can be patched."""
    manifest = lake.manifest_or_empty()
    of_courses = (result.own_tables for result in manifest.by_course.values())
    files = (tables.get(table.name) for tables in (manifest.tables, *manifest.sources.values(), *of_courses))
    return {file: parts for file in files if file and (parts := _parts_of(lake, table, file))}


def _parts_of(lake: Lake, table: Table, file: str) -> Parts | None:
    """None for a file that cannot be patched: it is damaged, empty or a union, or lacks the table's present columns."""
    with suppress(LakeError, OSError, pa.ArrowInvalid):
        if is_in_parts(file):
            parts = Parts.read(lake.root / file)
        else:
            parts = Parts([file], [row_count(lake, file)], None, list(table.key), Path(file).stem)
        if not parts.is_union and row_count(lake, file):
            return parts if pq.read_schema(lake.root / parts.files[0]).equals(table.arrow_schema) else None
    return None


@contextmanager
def _comparing(lake: Lake, table: Table, earlier_file: str, later: Path) -> Iterator["_Comparison"]:
    with working_database(lake) as database, lake.scratch() as scratch:
        yield _Comparison(lake, table, earlier_file, later, database, scratch)


class _Comparison:
    """A stored table beside its later rows, as the views `earlier` and `later` of a database."""

    def __init__(
        self, lake: Lake, table: Table, file: str, later: Path, database: duckdb.DuckDBPyConnection, scratch: Path
    ) -> None:
        parts = _parts_of(lake, table, file)
        assert parts is not None
        self._lake, self._table, self._file, self._parts = lake, table, file, parts
        self._database, self._scratch = database, scratch
        self._new_count = pq.read_metadata(later).num_rows
        database.execute(f"""
            CREATE VIEW stored AS {parts.rows_with_positions(self._scan)};
            CREATE VIEW earlier AS FROM stored;
            CREATE VIEW later AS FROM {file_scan(sql_text(str(later)), has_row_numbers=True)}""")

    def keep(self, kept: KeptRows) -> None:
        """These rows stay without being compared."""
        self._database.register("kept_ids", pa.table({kept.column: pa.array(list(kept.ids), pa.string())}))
        self._database.execute(f"""
            CREATE VIEW kept AS FROM stored SEMI JOIN kept_ids USING ({kept.column});
            CREATE OR REPLACE VIEW earlier AS FROM stored ANTI JOIN kept_ids USING ({kept.column})""")
        self._new_count += count_rows(self._database, "kept")

    def patch(self, whole_digest: str) -> str | None:
        """Stores what differs, and returns the list of parts. None if a patch is not worth it."""
        earlier, new_count = self._parts, self._new_count
        if not self._compare(most_added=MOST_CHANGED_SHARE * new_count - sum(earlier.row_counts[1:])):
            return None
        added_count = count_rows(self._database, "added")
        dropped_count = count_rows(self._database, "dropped")
        if row_count(self._lake, self._file) - dropped_count + added_count != new_count:
            return None  # a row is repeated, which the checks are to see
        if not added_count and not dropped_count:
            return self._file
        unused_count = sum(earlier.row_counts) + added_count - new_count
        if len(earlier.files) >= MOST_FILES or unused_count > MOST_CHANGED_SHARE * new_count:
            return None
        parts = earlier._replace(whole_digest=whole_digest)
        if added_count:
            rows = "SELECT * EXCLUDE (file_row_number) FROM later SEMI JOIN added USING (file_row_number)"
            added = self._store(f"{rows} ORDER BY file_row_number")
            parts = parts._replace(files=[*parts.files, added], row_counts=[*parts.row_counts, added_count])
        if dropped_count:
            parts = parts._replace(dropped=self._store_dropped())
        return self._lake.add_file(parts.encoded(), _folder(self._table), SUFFIX)

    def whole(self) -> str:
        """Stores the kept rows and the later ones as one file. A video's rows compress best side by side."""
        return self._store(f"""
            SELECT * EXCLUDE ({POSITION}) FROM kept UNION ALL SELECT * EXCLUDE (file_row_number) FROM later
            ORDER BY {", ".join(dict.fromkeys(["video_id", *self._table.key]))}""")

    def _compare(self, most_added: float) -> bool:
        """Fills the tables `added` and `dropped`. Gives up as soon as too much is new."""
        database, table = self._database, self._table
        database.execute(f"CREATE TABLE added (file_row_number BIGINT); CREATE TABLE dropped ({POSITION} BIGINT)")
        same = " AND ".join(f'earlier."{each.name}" IS NOT DISTINCT FROM later."{each.name}"' for each in table.columns)
        for in_slice in slices(database, "later", table.key[0]):
            database.execute(f"""
                CREATE OR REPLACE TABLE differing AS SELECT {POSITION}, file_row_number
                FROM (FROM earlier WHERE {in_slice}) AS earlier
                FULL JOIN (FROM later WHERE {in_slice}) AS later ON {same}
                WHERE {POSITION} IS NULL OR file_row_number IS NULL;
                INSERT INTO added SELECT file_row_number FROM differing WHERE {POSITION} IS NULL;
                INSERT INTO dropped SELECT {POSITION} FROM differing WHERE {POSITION} IS NOT NULL""")
            if count_rows(database, "added") > most_added:
                return False
        return True

    def _store(self, query: str) -> str:
        path, schema = self._scratch / "rows.parquet", self._table.arrow_schema
        with pq.ParquetWriter(path, schema, compression="zstd") as writer:
            for batch in self._database.sql(query).to_arrow_reader(ROWS_PER_GROUP):
                writer.write_batch(batch.cast(schema))
        return self._lake.adopt(path, _folder(self._table))

    def _store_dropped(self) -> str:
        """The positions of all dropped rows so far. They come in runs, so their differences take next to no space."""
        if self._parts.dropped:
            self._database.execute(f"INSERT INTO dropped FROM {self._scan(self._parts.dropped, False)}")
        path = self._scratch / "dropped.parquet"
        positions = pa.table(self._database.sql(f"FROM dropped ORDER BY {POSITION}")).combine_chunks()
        pq.write_table(positions, path, compression="zstd", use_dictionary=False, column_encoding="DELTA_BINARY_PACKED")
        return self._lake.adopt(path, _folder(self._table))

    def _scan(self, file: str, has_row_numbers: bool) -> str:
        return file_scan(sql_text(str(self._lake.root / file)), has_row_numbers)


def _folder(table: Table) -> str:
    return f"tables/{table.name}"
