"""Making a snapshot the current one: write everything, check it, then rename it into place."""

from contextlib import suppress
from pathlib import Path

import duckdb

from storage.catalog import query_every_view, tables_sql, views_sql, working_database, write_catalog
from storage.checks import find_problems
from storage.errors import LakeError, machine_fault
from storage.files import move_durably
from storage.lake import Lake
from storage.manifest import Manifest, TableFiles
from storage.parquet import row_count
from storage.query import explaining_damage
from storage.snapshots import watch_catalog
from storage.tables import RUN_TABLES
from storage.upgrade import format_of


def check_tables(lake: Lake, manifest: Manifest, checked: TableFiles) -> None:
    """Refuses tables that break a rule. The `checked` files are known to be sound."""
    changed = [name for name, file in manifest.tables.items() if file != checked.get(name)]
    if not changed:
        return
    empty = [name for name in changed if not row_count(lake, manifest.tables[name])]
    with explaining_damage(lake, manifest), working_database(lake) as database:
        database.execute(tables_sql(lake.root, manifest.tables))
        if problems := find_problems(database, changed, empty):
            raise LakeError("Nothing was published, because the new tables failed checks:\n" + "\n".join(problems))


def make_current(lake: Lake, manifest: Manifest) -> None:
    """Publishes a snapshot. Each renamed file names a whole one, so a reader sees the old or the new, never a mix."""
    views = f"-- Snapshot {manifest.snapshot_id}\n{views_sql(lake.root, manifest.tables)}"
    with lake.scratch() as scratch:
        _write_tested_catalog(lake, manifest, views, scratch / "catalog")
        watch_catalog(lake, scratch / "catalog", manifest.snapshot_id)
        (scratch / "views").write_text(views, encoding="utf-8")
        _write_manifest(manifest, scratch / "snapshot")
        _write_manifest(manifest, scratch / "manifest")

        move_durably(scratch / "snapshot", lake.snapshots_path / f"{manifest.snapshot_id}.json")
        move_durably(scratch / "views", lake.views_path)
        # The log of someone who opened the old catalog for writing would be replayed on the new one.
        lake.catalog_path.with_suffix(".duckdb.wal").unlink(missing_ok=True)
        move_durably(scratch / "catalog", lake.catalog_path)
        # Last, so that a lake with a manifest always has a catalog.
        move_durably(scratch / "manifest", lake.manifest_path)


def hold_back(lake: Lake, manifest: Manifest) -> None:
    """Stores a whole snapshot without making it current, in place of any earlier such. The caller holds the lock."""
    earlier = list(lake.held_path.glob("*.json"))
    store_manifest(lake, manifest, lake.held_path / f"{manifest.snapshot_id}.json")
    for path in earlier:
        path.unlink()


def store_manifest(lake: Lake, manifest: Manifest, destination: Path) -> None:
    with lake.scratch() as scratch:
        _write_manifest(manifest, scratch / "manifest")
        move_durably(scratch / "manifest", destination)


def _write_manifest(manifest: Manifest, path: Path) -> None:
    numbered = manifest.model_copy(update={"format_version": format_of(manifest)})
    path.write_text(numbered.model_dump_json(indent=2), encoding="utf-8")


def _write_tested_catalog(lake: Lake, manifest: Manifest, views: str, path: Path) -> None:
    try:
        with explaining_damage(lake, manifest):
            write_catalog(path, lake.root, views)
            # Some views read every course before their first row, which a night that changed one cannot afford.
            is_run = _has_new_content(lake, manifest) and not manifest.by_course
            query_every_view(path, lake.root, row_count=int(is_run))
    except duckdb.Error as error:
        cause = machine_fault(error) or f"{error}\nThat is a fault in venet: please report it."
        raise LakeError(f"Nothing was published, because the new catalog does not work. {cause}") from error


def _has_new_content(lake: Lake, manifest: Manifest) -> bool:
    with suppress(LakeError):  # a lost manifest is being restored
        changed = {name for name, _ in manifest.tables.items() - lake.manifest().tables.items()}
        return bool(changed - {table.name for table in RUN_TABLES})
    return True
