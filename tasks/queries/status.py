"""The state of a lake, for `venet status`. It takes no lock, so it also works beside a refresh."""

import os
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from storage.errors import LakeError
from storage.journal import Journal
from storage.lake import Lake
from storage.manifest import Manifest
from storage.parquet import read_rows, row_count
from storage.snapshots import held_night, read_snapshot, snapshot_ids
from tasks.catalog.languages import describe_reading
from tasks.queries.health import latest_failure_count
from tasks.training.record import proposed

COUNTED = ("videos", "segments", "exercises", "skills", "links", "video_similarity", "related_videos", "failures")
FOLDERS = ("tables", "keyframes", "models", "cache", "downloads")
SNAPSHOT_COLUMNS = ("snapshot_id", "is_current", "published_at", "model", "videos", "exercises", "code_version")


def status_rows(lake: Lake) -> Iterator[tuple[str, Any]]:
    """Each item of the status, with its value."""
    manifest = lake.manifest()
    yield "lake", str(lake.root)
    yield "snapshot", manifest.snapshot_id
    yield "published_at", _when(manifest.published_at)
    yield "age_hours", _age_hours(manifest.published_at)
    yield "model", manifest.model and manifest.model.name
    yield "code_version", manifest.code_version
    yield "format_version", manifest.format_version
    yield "kept_snapshots", len(snapshot_ids(lake))
    yield from describe_reading(manifest).items()
    yield from _latest_run(lake, manifest)
    if writer := lake.writer():
        yield "unfinished_run", writer
    yield from (("waiting_model", name) for name in proposed(lake))
    for source in manifest.sources:
        yield f"age_hours of {source}", _age_hours(manifest.read_at.get(source))
    yield from ((name, _count(lake, manifest, name)) for name in COUNTED)
    with suppress(LakeError):  # its count says so
        failures = read_rows(lake, manifest.tables["failures"], ["stage", "is_retryable"])
        yield "retryable_failures", sum(row["is_retryable"] for row in failures)
        yield from ((f"failures in {stage}", n) for stage, n in Counter(row["stage"] for row in failures).most_common())
    sizes = {folder: _bytes_in(lake.root / folder) for folder in FOLDERS}
    yield from ((f"{folder}_bytes", size) for folder, size in sizes.items())
    yield "disk_use_bytes", sum(sizes.values())
    yield "disk_free_bytes", shutil.disk_usage(lake.root).free


def snapshot_rows(lake: Lake) -> Iterator[tuple[Any, ...]]:
    """A row of `SNAPSHOT_COLUMNS` for each kept snapshot."""
    current = lake.manifest().snapshot_id
    for snapshot_id in snapshot_ids(lake):
        try:
            each = read_snapshot(lake, snapshot_id)
        except LakeError:
            yield snapshot_id, snapshot_id == current, None, None, "damaged", "damaged", None
            continue
        counts = (_count(lake, each, name) for name in ("videos", "exercises"))
        model = each.model and each.model.name
        yield snapshot_id, snapshot_id == current, _when(each.published_at), model, *counts, each.code_version


def _latest_run(lake: Lake, manifest: Manifest) -> Iterator[tuple[str, Any]]:
    if latest := Journal(lake).latest():
        yield "last_run", latest.run_id
        yield "last_run_started_at", _when(latest.started_at)
        yield "last_run_outcome", latest.outcome
        if latest.reason:
            yield "last_run_reason", latest.reason
    with suppress(LakeError):
        yield "last_run_failures", latest_failure_count(lake, manifest, latest)
    if held := held_night(lake):
        yield "held_snapshot", held.snapshot_id


def _count(lake: Lake, manifest: Manifest, name: str) -> int | str:
    try:
        return row_count(lake, manifest.tables[name])
    except LakeError:
        return "damaged"


def _when(time: datetime | None) -> str | None:
    return f"{time:%F %T} UTC" if time else None


def _age_hours(time: datetime | None) -> float | None:
    return round((datetime.now(UTC) - time).total_seconds() / 3600, 1) if time else None


def _bytes_in(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):  # a run may be at work
                total += Path(parent, name).stat().st_size
    return total
