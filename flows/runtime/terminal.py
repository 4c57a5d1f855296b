"""What people read at a terminal: messages, errors and the outcome of a run."""

import re
import shlex
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

from storage.errors import LakeError, machine_fault
from venet.errors import VenetError

CONTROL_CODES = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
PROBLEMS_SHOWN = 20


def say(message: str) -> None:
    print(without_control_codes(message), file=sys.stderr)


def without_control_codes(text: str) -> str:
    """The text made safe to print, so that a title cannot drive the terminal."""
    return CONTROL_CODES.sub("\ufffd", text)


def listing(heading: str, problems: Sequence[str]) -> str:
    more = [f"And {len(problems) - PROBLEMS_SHOWN:,} more."] if len(problems) > PROBLEMS_SHOWN else []
    return "\n".join([heading, *problems[:PROBLEMS_SHOWN], *more])


def explain(error: Exception) -> str:
    """Any error as one message with its cause and its remedy."""
    if isinstance(error, VenetError | LakeError):
        return str(error)
    if fault := machine_fault(error):
        return fault
    if isinstance(error, OSError):
        return f"{error}. Check the path and its permissions."
    if "Failed to reach API" in str(error):
        return f"{error} Start that Prefect server, or unset PREFECT_API_URL to run without one."
    return f"unexpected {error!r}. Set VENET_DEBUG=1 to see where, and please report it."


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
