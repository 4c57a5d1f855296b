"""The graph from the check to the end. The `accept` flow runs just that, for a night that was held back."""

from typing import Any

from prefect import flow

from flows.runtime import events as _events
from flows.runtime.notifications import FLOW_OPTIONS, tell_outcome
from flows.runtime.run import Run, start_run
from flows.runtime.steps import Step
from flows.settings import load_settings
from storage.errors import LakeError
from storage.lake import Lake
from tasks.publishing import afterwards as _afterwards
from tasks.publishing import check as _check
from tasks.publishing import holding as _holding
from tasks.publishing.check import Checked
from tasks.publishing.publish import RunSummary, publish_checked
from tasks.publishing.settings import ExportSettings
from venet.errors import RunError, VenetError

check = Step(_check.check, "check")
hold_back = Step(_holding.hold, "hold back")
take_held = Step(_holding.accept, "accept")
publish = Step(publish_checked, "publish")
export = Step(_afterwards.export, "export")
report = Step(_afterwards.report, "report")
vacuum = Step(_afterwards.vacuum, "vacuum")


@flow(name="accept", **FLOW_OPTIONS)
def accept(snapshot: str | None = None, lake: str | None = None, settings: dict[str, Any] | None = None) -> RunSummary:
    """Publish the night that was held back, with all that follows a publication."""
    chosen = load_settings(settings, lake=lake)
    Lake(chosen.lake).require()
    with start_run(chosen.model_copy(update={"dask_address": None, "device": "cpu"})) as run:
        held = take_held(run.lake, snapshot)
        published = publish(run.lake, held)
        _holding.note_acceptance(run.lake, held.draft.manifest)
        return _deliver(run, published)


def publish_and_report(run: Run, checked: Checked) -> RunSummary:
    if checked.objections:
        error = hold_back(run.lake, checked)
        details = {"snapshot_id": checked.draft.run_id, "objections": list(checked.objections)}
        _events.emit(_events.HELD, run.lake, checked.has_changed, details)
        raise error
    return _deliver(run, publish(run.lake, checked))


def _deliver(run: Run, published: RunSummary) -> RunSummary:
    """An export that fails leaves its readers with old tables, so it fails the run, once the rest is done."""
    _events.tell_of_snapshot(_events.PUBLISHED, run.lake, published)
    try:
        if run.settings.export_to:
            export(run.context, published, run.settings.of(ExportSettings))
            _events.tell_of_snapshot(_events.EXPORTED, run.lake, published)
    except (LakeError, VenetError) as error:
        raise RunError(f"Snapshot {published.snapshot_id} is published, but was not exported. {error}") from None
    finally:
        summary = _report_and_vacuum(run, published)
    tell_outcome(run.lake, summary, run.settings.notify_block)
    return summary


def _report_and_vacuum(run: Run, summary: RunSummary) -> RunSummary:
    """A fault here is only a notice."""
    settings = run.settings
    try:
        if settings.report_dir:
            summary = report(run.context, summary, settings.report_dir)
        if settings.keep_snapshots:
            summary = vacuum(run.lake, summary, settings.keep_snapshots)
    except (LakeError, VenetError, OSError) as error:
        summary = summary.noting(f"The snapshot is published, but the work after that failed: {error}")
    return summary
