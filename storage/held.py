"""A night that is held back: a whole snapshot that is stored, but is not the current one."""

from storage.files import move_durably
from storage.lake import Lake
from storage.manifest import Manifest, read_manifest
from storage.snapshots import snapshot_ids


def hold_back(lake: Lake, manifest: Manifest) -> None:
    """It takes the place of any earlier one. The caller holds the lock."""
    earlier = list(lake._held_path.glob("*.json"))
    with lake.scratch() as scratch:
        (scratch / "held").write_text(manifest.model_dump_json(indent=2), encoding="utf-8")
        move_durably(scratch / "held", lake._held_path / f"{manifest.snapshot_id}.json")
    for path in earlier:
        path.unlink()


def held_night(lake: Lake) -> Manifest | None:
    """The one that waits to be accepted. A snapshot that was published since has overtaken it."""
    newest = max(lake._held_path.glob("*.json"), default=None)
    if newest is None or newest.stem <= max(snapshot_ids(lake), default=""):
        return None
    return read_manifest(newest)
