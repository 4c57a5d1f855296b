"""A run's outcome in a few lines, for the terminal and for Prefect's log."""

import shlex
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tasks.publishing.publish import Change, RunSummary


def describe(summary: "RunSummary") -> str:
    """A run's outcome in a few lines, for the terminal and for Prefect's log."""
    outcome = "Published" if summary.has_changed else "Nothing has changed. Recorded the run as"
    lines = [f"{outcome} snapshot {summary.snapshot_id} in {summary.seconds:,.0f} s."]
    lines += [f"  {name:<10} {_counts(change)}" for name, change in summary.changes.items()]
    figures = "".join(
        f", {name} {value:.3g}" for name, value in summary.metrics.items() if name.endswith(("auc", "ndcg10"))
    )
    lines.append(f"  {'model':<10} {summary.model or 'none: scoring needs both videos and exercises'}{figures}")
    lines += [f"  {name:<10} {choice}" for name, choice in summary.reading.items()]
    lines.append(f"  {'failures':<10} {summary.failure_count:,}")
    lines += [f"    {reason}" for reason in summary.first_failures if reason not in summary.notices]
    if summary.failure_count:
        lines.append(f'    All of them: venet sql --lake {shlex.quote(summary.lake)} "SELECT * FROM failures"')
    lines += [f"Note: {notice}" for notice in summary.notices]
    lines.append(f"The lake is at {summary.lake}")
    return "\n".join(lines)


def _counts(change: "Change") -> str:
    more = "".join(
        f", {count:,} {how}" for how, count in (("removed", change.removed), ("edited", change.edited)) if count
    )
    return f"{change.total:,} ({change.added:,} added{more})"
