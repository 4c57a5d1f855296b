"""The snapshots that a lake keeps, and the files that each one needs."""

from contextlib import suppress

from storage.errors import LakeCallError, LakeError
from storage.lake import Lake
from storage.manifest import Manifest, read_manifest
from storage.parquet import read_table
from storage.parts import Parts, is_in_parts

IDS_SHOWN = 5


def snapshot_ids(lake: Lake) -> list[str]:
    """Oldest first."""
    return sorted(path.stem for path in lake.snapshots_path.glob("*.json"))


def read_snapshot(lake: Lake, snapshot_id: str) -> Manifest:
    """By its id, or by the start of it. It may be a night that is held back."""
    paths = {path.stem: path for folder in (lake._held_path, lake.snapshots_path) for path in folder.glob("*.json")}
    with suppress(LakeError):  # the current one is read even if its copy is lost
        paths[lake.manifest().snapshot_id] = lake.manifest_path
    known = sorted(paths)
    found = [snapshot_id] if snapshot_id in known else [each for each in known if each.startswith(snapshot_id)]
    if len(found) != 1:
        raise LakeCallError(
            f"{lake.root} keeps {'several snapshots that start with' if found else 'no snapshot'} {snapshot_id!r}. "
            f"The newest are: {', '.join((found or known)[-IDS_SHOWN:])}. `venet status --snapshots` lists them all."
        )
    copy = lake.snapshots_path / f"{found[0]}.json"
    with suppress(LakeError, FileNotFoundError):  # a run may replace the manifest at any moment, but never the copy
        return read_manifest(copy)
    return read_manifest(paths[found[0]])


def needed_files(lake: Lake, manifest: Manifest) -> set[str]:
    """Raises LakeError when a `segments` table or a list of parts cannot be read, since they name other files."""
    files = manifest.files()
    for table in list(filter(is_in_parts, files)):
        files.update(Parts.read(lake.root / table).all_files())
    for segments in {tables["segments"] for tables in (manifest.tables, *manifest.sources.values())}:
        files.update(read_table(lake, segments, ["keyframe_path"])["keyframe_path"].drop_null().unique().to_pylist())
    return files


def damaged_files(lake: Lake, manifest: Manifest) -> list[str]:
    """Those that are missing, or that no longer match their SHA-256."""
    files = manifest.files()
    with suppress(LakeError):  # that table is then in the list itself
        files = needed_files(lake, manifest)
    return sorted(file for file in files if not lake.is_intact(file))
