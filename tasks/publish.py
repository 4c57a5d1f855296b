"""Recording the run, publishing its draft, and summing up what changed."""

from collections import Counter
from datetime import UTC, datetime

import pyarrow as pa
from pydantic import BaseModel

from storage.changes import find_changes
from storage.lake import Lake
from storage.parquet import read_rows, read_table, row_count, rows_with, write_rows, write_table
from storage.publication import publish
from storage.tables import CHANGES, RUN_TABLES, RUNS
from tasks._choices import describe_reading
from tasks.code_version import code_version
from tasks.draft import Draft, StageRecord

FAILURES_SHOWN = 5
COUNTED = {"videos": "video", "exercises": "exercise", "links": "link"}


class Change(BaseModel):
    total: int
    added: int
    removed: int
    edited: int = 0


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
    held_sources: list[str] = []
    reading: dict[str, str] = {}
    """The course's languages, and the encoder, rerankers and stemmers that were chosen for them."""


def publish_draft(lake: Lake, draft: Draft) -> RunSummary:
    """A run that changed nothing still publishes, with the same files but for its own rows in `runs`."""
    before, manifest = lake.manifest_or_empty(), draft.manifest
    content = manifest.tables.keys() - {table.name for table in RUN_TABLES}
    has_changed = manifest.model != before.model or any(
        manifest.tables[name] != before.tables.get(name) for name in content
    )
    changes = find_changes(lake, before.tables, manifest.tables)
    manifest.tables["changes"] = write_table(lake, CHANGES, changes)
    manifest.snapshot_id, manifest.code_version = draft.run_id, code_version()
    manifest.previous_id = (before.snapshot_id or None) if has_changed else before.previous_id
    manifest.published_at = datetime.now(UTC)
    seconds = (manifest.published_at - draft.started_at).total_seconds()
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
        has_changed=has_changed,
        changes={
            name: _change(changes, kind, row_count(lake, manifest.tables[name])) for name, kind in COUNTED.items()
        },
        failure_count=len(failures),
        first_failures=failures[:FAILURES_SHOWN].to_pylist(),
        notices=draft.notices,
        held_sources=draft.held_sources,
        reading=describe_reading(manifest),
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


def _change(changes: pa.Table, kind: str, total: int) -> Change:
    counts = Counter(rows_with(changes, "kind", [kind])["change"].to_pylist())
    return Change(total=total, added=counts["added"], removed=counts["removed"], edited=counts["edited"])
