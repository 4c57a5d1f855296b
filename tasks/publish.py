"""Recording the run, publishing its draft, and summing up what changed."""

from datetime import UTC, datetime
from importlib.metadata import version

from pydantic import BaseModel

from storage.errors import LakeError
from storage.lake import Lake
from storage.manifest import Manifest
from storage.parquet import read_rows, read_table, write_rows
from storage.publication import publish
from storage.tables import RELATED_VIDEOS, RUNS
from tasks.draft import Draft, StageRecord

FAILURES_SHOWN = 5
COUNTED = {
    "videos": ["video_id"],
    "exercises": ["exercise_id"],
    "links": ["video_id", "skill_id", "exercise_id", "kind"],
}


class Change(BaseModel):
    total: int
    added: int
    removed: int


class RunSummary(BaseModel):
    lake: str
    snapshot_id: str
    seconds: float
    model: str | None
    metrics: dict[str, float]
    has_changed: bool
    changes: dict[str, Change]
    failure_count: int
    first_failures: list[str]
    notices: list[str]


def publish_draft(lake: Lake, draft: Draft) -> RunSummary:
    """A run that changed nothing still publishes, with the same files but for its own rows in `runs`."""
    before, manifest = lake.manifest_or_empty(), draft.manifest
    manifest.snapshot_id, manifest.code_version = draft.run_id, version("venet")
    manifest.published_at = datetime.now(UTC)
    seconds = (manifest.published_at - draft.started_at).total_seconds()
    manifest.tables["related_videos"] = write_rows(lake, RELATED_VIDEOS, [])
    manifest.tables["runs"] = _write_runs(lake, draft, seconds)
    publish(lake, manifest)

    failures = read_table(lake, manifest.tables["failures"], ["reason"])["reason"]
    figures = read_rows(lake, manifest.tables["metrics"])
    return RunSummary(
        lake=str(lake.root),
        snapshot_id=manifest.snapshot_id,
        seconds=seconds,
        model=manifest.model and manifest.model.name,
        metrics={row["metric"]: row["value"] for row in figures if not row["evaluated_at"]},
        has_changed=any(file != before.tables.get(name) for name, file in manifest.tables.items() if name != "runs"),
        changes={name: _change(_keys(lake, before, name), _keys(lake, manifest, name)) for name in COUNTED},
        failure_count=len(failures),
        first_failures=failures[:FAILURES_SHOWN].to_pylist(),
        notices=draft.notices,
    )


def _write_runs(lake: Lake, draft: Draft, seconds: float) -> str:
    manifest = draft.manifest
    total = StageRecord(
        seconds=seconds,
        processed_count=sum(record.processed_count for record in draft.stages.values()),
        reused_count=sum(record.reused_count for record in draft.stages.values()),
    )
    run = {"run_id": draft.run_id, "started_at": draft.started_at, "model": manifest.model and manifest.model.name}
    rows = [
        {**run, "stage": stage, **record.model_dump(), "seconds": round(record.seconds, 3)}
        for stage, record in {**draft.stages, "total": total}.items()
    ]
    earlier = manifest.tables.get("runs")
    # The history is the one table that cannot be made again, and losing it must not block every later run.
    return write_rows(lake, RUNS, [*(read_rows(lake, earlier) if earlier and lake.is_intact(earlier) else []), *rows])


def _keys(lake: Lake, manifest: Manifest, name: str) -> set[tuple[str, ...]]:
    try:
        return {tuple(row.values()) for row in read_rows(lake, manifest.tables[name], COUNTED[name])}
    except (KeyError, LakeError):  # a new lake, or one that this run has repaired
        return set()


def _change(before: set[tuple[str, ...]], after: set[tuple[str, ...]]) -> Change:
    return Change(total=len(after), added=len(after - before), removed=len(before - after))
