"""Making a snapshot the current one: write everything, check it, then rename it into place."""

from storage.catalog import tables_sql, views_sql, working_database, write_catalog
from storage.checks import find_problems
from storage.errors import LakeError
from storage.files import move_durably
from storage.lake import Lake
from storage.manifest import Manifest
from storage.readers import watch_catalog


def publish(lake: Lake, manifest: Manifest) -> None:
    _check_tables(lake, manifest)
    make_current(lake, manifest)


def _check_tables(lake: Lake, manifest: Manifest) -> None:
    """Those that the current snapshot has as well were checked when they were new."""
    checked = lake.manifest_or_empty().tables
    changed = [name for name, file in manifest.tables.items() if file != checked.get(name)]
    with working_database(lake) as database:
        database.execute(tables_sql(lake.root, manifest.tables))
        if problems := find_problems(database, changed):
            raise LakeError("Nothing was published, because the new tables failed checks:\n" + "\n".join(problems))


def make_current(lake: Lake, manifest: Manifest) -> None:
    """Each renamed file names one whole snapshot, so a reader sees the old one or the new one, never a mix."""
    views = views_sql(lake.root, manifest.tables)
    with lake.scratch() as scratch:
        write_catalog(scratch / "catalog", lake.root, views)
        watch_catalog(lake, scratch / "catalog", manifest.snapshot_id)
        (scratch / "views").write_text(views, encoding="utf-8")
        for name in ("snapshot", "manifest"):
            (scratch / name).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")

        move_durably(scratch / "snapshot", lake.snapshots_path / f"{manifest.snapshot_id}.json")
        move_durably(scratch / "views", lake.views_path)
        # The log of someone who opened the old catalog for writing would be replayed on the new one.
        lake.catalog_path.with_suffix(".duckdb.wal").unlink(missing_ok=True)
        move_durably(scratch / "catalog", lake.catalog_path)
        # Last, so that a lake with a manifest always has a catalog.
        move_durably(scratch / "manifest", lake.manifest_path)
