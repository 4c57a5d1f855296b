"""Making a snapshot the current one: write everything, check it, then rename it into place."""

import duckdb

from storage.catalog import sql_text, views_sql, write_catalog
from storage.checks import find_problems
from storage.errors import LakeError
from storage.files import move_durably
from storage.lake import Lake
from storage.manifest import Manifest

CHECK_MEMORY_LIMIT = "1GB"


def publish(lake: Lake, manifest: Manifest) -> None:
    """Each renamed file names one whole snapshot, so a reader sees the old one or the new one, never a mix."""
    views = views_sql(lake.root, manifest.tables)
    with lake.scratch() as scratch:
        config = {"memory_limit": CHECK_MEMORY_LIMIT, "temp_directory": str(scratch / "spill")}
        with duckdb.connect(config={**config}) as database:
            database.execute(f"SET VARIABLE venet_lake = {sql_text(str(lake.root))}")
            database.execute(views)
            if problems := find_problems(database):
                raise LakeError("Nothing was published, because the new tables failed checks:\n" + "\n".join(problems))

        write_catalog(scratch / "catalog", lake.root, views)
        (scratch / "views").write_text(views, encoding="utf-8")
        for name in ("snapshot", "manifest"):
            (scratch / name).write_text(manifest.model_dump_json(indent=2), encoding="utf-8")

        move_durably(scratch / "snapshot", lake.root / "snapshots" / f"{manifest.snapshot_id}.json")
        move_durably(scratch / "views", lake.views_path)
        move_durably(scratch / "catalog", lake.catalog_path)
        # Last, so that a lake with a manifest always has a catalog.
        move_durably(scratch / "manifest", lake.manifest_path)
