"""The graph from the check to the end."""

from flows.runtime._run import Run
from flows.runtime._steps import Step
from flows.runtime.notifications import _tell_outcome
from storage.errors import LakeError
from tasks.publishing import _afterwards, _check
from tasks.publishing._check import Checked
from tasks.publishing.publish import RunSummary, _publish
from venet.errors import VenetError

check = Step(_check.check, "check")
publish = Step(_publish, "publish")
report = Step(_afterwards.report, "report")
vacuum = Step(_afterwards.vacuum, "vacuum")


def publish_and_report(run: Run, checked: Checked) -> RunSummary:
    """Once the snapshot is published the run has succeeded, so a later fault is only a notice."""
    settings = run.settings
    summary = publish(run.lake, checked)
    try:
        if settings.report_dir:
            summary = report(run.tools, summary, settings.report_dir)
        if settings.keep_snapshots:
            summary = vacuum(run.lake, summary, settings.keep_snapshots)
    except (LakeError, VenetError, OSError) as error:
        summary = summary.noting(f"The snapshot is published, but the work after that failed: {error}")
    _tell_outcome(run.lake, summary, settings.notify_block)
    return summary
