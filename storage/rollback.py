"""Making an earlier snapshot the current one again, with its tables, sources and model."""

from storage.errors import LakeCallError, LakeError, NewerFormatError
from storage.lake import Lake
from storage.manifest import Manifest
from storage.publication import make_current
from storage.snapshots import damaged_files, read_snapshot, snapshot_ids


def roll_back(lake: Lake, snapshot_id: str | None) -> Manifest:
    """Makes an earlier snapshot current. Naming a later one undoes that. The caller holds the lock."""
    try:
        default = _before(lake, lake.manifest())
    except NewerFormatError:
        raise
    except LakeError:  # the manifest is lost, and the newest snapshot is a copy of it
        default = max(snapshot_ids(lake), default=None)
    if not (chosen := snapshot_id or default):
        raise LakeCallError(
            f"{lake.root} keeps no earlier snapshot with other content. See `venet status --snapshots`."
        )
    restored = read_snapshot(lake, chosen)
    if damaged := damaged_files(lake, restored):
        raise LakeError(
            f"Snapshot {restored.snapshot_id} was not restored: {len(damaged):,} of its files are missing or damaged, "
            f"such as {damaged[0]}. Copy them from a backup, or choose another snapshot."
        )
    make_current(lake, restored)
    return restored


def _before(lake: Lake, current: Manifest) -> str | None:
    """The snapshot at `previous_id` or, if that has been vacuumed, the last one before it."""
    return max((each for each in snapshot_ids(lake) if each <= (current.previous_id or "")), default=None)
