"""The stage `check`: completing a draft, refusing it if its tables break a rule, and comparing it with the last."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from storage.changes import find_changes
from storage.journal import Journal, Night
from storage.lake import Lake
from storage.manifest import Manifest
from storage.parquet import write_table
from storage.publication import check_tables
from storage.tables import CHANGES, RUN_TABLES
from tasks.publishing.history import night_figures, write_history, write_nights, write_runs
from tasks.publishing.limits import compare, describe_held
from tasks.publishing.settings import CheckSettings
from tasks.runtime.code_version import code_version
from tasks.runtime.draft import Draft
from tasks.runtime.stage_cache import log
from tasks.scoring.related import Related


@dataclass(frozen=True)
class Checked:
    """A draft whose tables are sound."""

    draft: Draft
    has_changed: bool
    seconds: float
    objections: Sequence[str] = ()
    """In what it is worse than the current snapshot. With any, it is held back."""


def check(lake: Lake, clipped: Draft, related: Related, run_settings: dict[str, Any], limits: CheckSettings) -> Checked:
    """`run_settings` go on record in the manifest."""
    return check_draft(lake, related.added_to(clipped).extended(settings=run_settings), limits)


def check_draft(lake: Lake, draft: Draft, limits: CheckSettings | None = None) -> Checked:
    """A run that changed nothing is still published, with the same files but for those that describe runs.

    Without `limits`, the draft is no night's work, and is not compared.
    """
    before, manifest, now = lake.manifest_or_empty(), draft.manifest, datetime.now(UTC)
    content = manifest.tables.keys() - {table.name for table in RUN_TABLES}
    changed = sorted(name for name in content if manifest.tables[name] != before.tables.get(name))
    has_changed = bool(changed) or manifest.model != before.model
    seconds = (now - draft.started_at).total_seconds()
    tonight = [_tonight(lake, before, draft, limits if changed else None, seconds)] if limits else []
    earlier_nights = [night for night in Journal(lake).nights() if night.outcome != "running"]
    changes = find_changes(lake, before.tables, manifest.tables)
    complete = draft.extended(
        tables={
            "changes": write_table(lake, CHANGES, changes),
            "history": write_history(lake, draft, changes, now, limits.history_days if limits else None),
            "runs": write_runs(lake, draft, seconds),
            **write_nights(lake, manifest.tables, [*earlier_nights, *tonight]),
        },
        snapshot_id=draft.run_id,
        previous_id=(before.snapshot_id or None) if has_changed else before.previous_id,
        published_at=now,
        code_version=code_version(),
    )
    complete.manifest.format_version = complete.manifest._needed_format()
    check_tables(lake, complete.manifest)
    log.info(f"These tables have changed, and are sound: {', '.join(changed)}." if changed else "No table has changed.")
    return Checked(complete, has_changed, seconds, [line for night in tonight for line in describe_held(night.checks)])


def _tonight(lake: Lake, before: Manifest, draft: Draft, limits: CheckSettings | None, seconds: float) -> Night:
    """As it will stand in its own snapshot. The journal gets the figures now, and the outcome when there is one."""
    checks = compare(lake, before, draft.manifest, limits) if limits else []
    figures = {**night_figures(lake, draft), "checks": checks}
    Journal(lake).update(draft.run_id, **figures)
    objections = describe_held(checks)
    return Night(
        run_id=draft.run_id,
        started_at=draft.started_at,
        outcome="held" if objections else "published",
        seconds=round(seconds, 3),
        reason=" ".join(objections) or None,
        **figures,
    )
