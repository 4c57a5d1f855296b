"""Writing a snapshot's tables and views as plain Parquet, for readers who have neither the lake nor venet.

DEST/snapshots/ID/NAME.parquet   never changed once the folder has its _snapshot.json
DEST/latest/NAME.parquet         the same files, at names that stay
DEST/latest.json                 written last: it names the snapshot that is whole
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
from pydantic import BaseModel

from storage.catalog import set_up_for_work, sql_text
from storage.errors import LakeError, machine_fault
from storage.files import file_digest
from storage.lake import Lake
from storage.manifest import Manifest
from storage.query import connect, explaining_damage
from storage.tables import TABLES
from storage.views import VIEWS
from tasks.publishing.destinations import Destination
from venet.progress import Progress

LATEST = "latest"
SNAPSHOTS = "snapshots"
MARKER = "latest.json"
OWN_MARKER = "_snapshot.json"
NAMES = (*TABLES, *(view.name for view in VIEWS if not view.parameter))
_SNAPSHOT_ID = re.compile(r"\d{8}T\d{6}\.\d{3}Z-[0-9a-f]{4}")


class ExportedFile(BaseModel):
    """One table or view of an export."""

    row_count: int
    byte_count: int
    sha256: str


class Exported(BaseModel):
    """The content of a marker."""

    snapshot_id: str
    published_at: datetime | None
    folder: str
    """Relative to the destination."""
    files: dict[str, ExportedFile]


def export_snapshot(
    lake: Lake, manifest: Manifest, destination: Destination, keep: int | None, progress: Progress
) -> Exported:
    """Exports a snapshot. After a fault the marker still names the one before, and exporting again finishes it."""
    folder = f"{SNAPSHOTS}/{manifest.snapshot_id}"
    with TemporaryDirectory(prefix="venet-") as temporary, destination.explaining_errors():
        scratch = Path(temporary)
        exported = _already_there(destination, folder)
        if exported is None:
            files = _put_tables(lake, manifest, destination, folder, scratch, progress)
            exported = Exported(
                snapshot_id=manifest.snapshot_id, published_at=manifest.published_at, folder=folder, files=files
            )
            destination.put(_marker(exported, scratch), f"{folder}/{OWN_MARKER}")
        destination.mirror(folder, list(exported.files), LATEST)
        destination.put(_marker(exported, scratch), MARKER)
        if keep:
            _remove_old(destination, keep, manifest.snapshot_id)
    return exported


def _already_there(destination: Destination, folder: str) -> Exported | None:
    with suppress(ValueError):  # no marker, or a damaged one
        exported = Exported.model_validate_json(destination.read(f"{folder}/{OWN_MARKER}") or b"")
        sizes = destination.sizes(folder)
        if all(sizes.get(name) == file.byte_count for name, file in exported.files.items()):
            return exported
    return None


def _put_tables(
    lake: Lake, manifest: Manifest, destination: Destination, folder: str, scratch: Path, progress: Progress
) -> dict[str, ExportedFile]:
    files = {}
    for file, row_count in _parquet_files(lake, manifest, scratch):
        destination.put(file, f"{folder}/{file.name}")
        files[file.name] = ExportedFile(row_count=row_count, byte_count=file.stat().st_size, sha256=file_digest(file))
        progress("export", len(files), len(NAMES))
    return files


def _marker(exported: Exported, scratch: Path) -> Path:
    (scratch / MARKER).write_text(exported.model_dump_json(indent=2), encoding="utf-8")
    return scratch / MARKER


def _parquet_files(lake: Lake, manifest: Manifest, scratch: Path) -> Iterator[tuple[Path, int]]:
    """A file for each table and view, with its number of rows. Only one lies on the local disk at a time."""
    with connect(lake, manifest.snapshot_id) as database:
        set_up_for_work(database, lake.root, scratch)
        database.execute("SET preserve_insertion_order = true")  # some views are in order of importance
        options = f"FORMAT parquet, COMPRESSION zstd, KV_METADATA {{snapshot_id: {sql_text(manifest.snapshot_id)}}}"
        for name in NAMES:
            file = scratch / f"{name}.parquet"
            try:
                with explaining_damage(lake, manifest):
                    ((row_count,),) = database.execute(f"COPY {name} TO {sql_text(str(file))} ({options})").fetchall()
            except duckdb.Error as error:
                raise LakeError(f"Cannot write {name} for the export. {machine_fault(error) or error}") from error
            yield file, row_count
            file.unlink()


def _remove_old(destination: Destination, keep: int, current_id: str) -> None:
    """Removes older snapshots. Each loses its marker first, so that a half-removed one does not pass for whole."""
    snapshot_ids = sorted(filter(_SNAPSHOT_ID.fullmatch, destination.sizes(SNAPSHOTS)))
    for snapshot_id in snapshot_ids[:-keep]:
        if snapshot_id != current_id:
            destination.remove(f"{SNAPSHOTS}/{snapshot_id}/{OWN_MARKER}")
            destination.remove(f"{SNAPSHOTS}/{snapshot_id}")
