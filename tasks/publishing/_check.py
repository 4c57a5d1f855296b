"""The stage `check`: completing a draft, and refusing it if its tables break a rule."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from storage.changes import find_changes
from storage.lake import Lake
from storage.parquet import read_rows, write_rows, write_table
from storage.publication import _check_tables
from storage.tables import CHANGES, RUN_TABLES, RUNS
from tasks.runtime.code_version import code_version
from tasks.runtime.draft import Draft, StageRecord
from tasks.runtime.work import log
from tasks.scoring.related import _Related


@dataclass(frozen=True)
class Checked:
    """A draft that may be published."""

    draft: Draft
    has_changed: bool
    seconds: float


def check(lake: Lake, clipped: Draft, related: _Related, run_settings: dict[str, Any]) -> Checked:
    """`run_settings` go on record in the manifest."""
    return check_draft(lake, related.added_to(clipped).extended(settings=run_settings))


def check_draft(lake: Lake, draft: Draft) -> Checked:
    """A run that changed nothing is still published, with the same files but for its own rows in `runs`."""
    before, manifest, now = lake.manifest_or_empty(), draft.manifest, datetime.now(UTC)
    content = manifest.tables.keys() - {table.name for table in RUN_TABLES}
    changed = sorted(name for name in content if manifest.tables[name] != before.tables.get(name))
    has_changed = bool(changed) or manifest.model != before.model
    seconds = (now - draft.started_at).total_seconds()
    complete = draft.extended(
        tables={
            "changes": write_table(lake, CHANGES, find_changes(lake, before.tables, manifest.tables)),
            "runs": _write_runs(lake, draft, seconds),
        },
        format_version=manifest._needed_format(),
        snapshot_id=draft.run_id,
        previous_id=(before.snapshot_id or None) if has_changed else before.previous_id,
        published_at=now,
        code_version=code_version(),
    )
    _check_tables(lake, complete.manifest)
    log.info(
        f"These tables have changed, and pass their checks: {', '.join(changed)}."
        if changed
        else "No table has changed."
    )
    return Checked(complete, has_changed, seconds)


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
