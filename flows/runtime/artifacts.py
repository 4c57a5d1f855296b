"""What a run shows in Prefect's UI: progress bars, a page on its outcome, and a table of its failures."""

import re
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

import httpx
from prefect.artifacts import (
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)

from flows.runtime.cancelling import stop_if_cancelled
from storage.lake import Lake
from storage.parquet import read_table
from tasks.publishing.publish import RunSummary
from venet.progress import Progress

ROWS_SHOWN, _FAILURES_LISTED = 30, 1000
SECONDS_BETWEEN_UPDATES = 5


def progress_bars() -> Progress:
    bars: dict[str, tuple[Any, float]] = {}

    def report(stage: str, done: int, total: int) -> None:
        bar, updated = bars.get(stage, (None, 0.0))
        if total and (bar is None or done == total or time.monotonic() - updated >= SECONDS_BETWEEN_UPDATES):
            stop_if_cancelled()
            share, description = 100 * done / total, f"{stage}: {done:,} of {total:,}"
            with suppress(httpx.HTTPError):  # a bar is not worth a run
                if bar is None:
                    bar = create_progress_artifact(share, description=description)
                else:
                    update_progress_artifact(bar, share, description)
                bars[stage] = bar, time.monotonic()

    return report


def show_outcome(lake: Lake, summary: RunSummary) -> None:
    tables = lake.manifest().tables
    counts = ((name, each.total, each.added, each.removed, each.edited) for name, each in summary.changes.items())
    outcome = "Published" if summary.has_changed else "Nothing changed"
    parts = [
        f"# Snapshot {summary.snapshot_id}",
        _text(f"{outcome} in {summary.lake}, in {summary.seconds:,.0f} s."),
        *(f"**Note:** {_text(notice)}" for notice in summary.notices),
        "## What changed",
        _table(("table", "total", "added", "removed", "edited"), counts),
        _first_rows(lake, tables["changes"], ("kind", "item_id", "change", "before", "after")),
        f"## What failed ({summary.failure_count:,})",
        _first_rows(lake, tables["failures"], ("item_id", "stage", "reason", "is_retryable")),
        f"## The model: {summary.model or 'none'}",
        _table(("chosen", "for this course"), summary.reading.items()),
        _table(("metric", "value"), ((name, f"{value:.4g}") for name, value in summary.metrics.items())),
    ]
    with suppress(httpx.HTTPError):  # the snapshot is published whatever the server does
        create_markdown_artifact("\n\n".join(filter(None, parts)), key="venet-refresh", description="The run's outcome")
        _show_failures(lake, tables["failures"])


def _show_failures(lake: Lake, file: str) -> None:
    failures = read_table(lake, file)
    rows = [
        {name: re.sub(r"[\[<]", r"\\\g<0>", str(value)) for name, value in row.items()}  # a cell is read as Markdown
        for row in failures[:_FAILURES_LISTED].to_pylist()
    ]
    description = f"The first {len(rows):,} of {len(failures):,} failures" if rows else "Nothing failed"
    create_table_artifact(rows, key="venet-failures", description=description)


def _first_rows(lake: Lake, file: str, columns: Sequence[str]) -> str:
    rows = read_table(lake, file, columns)
    more = f"\n\nAnd {len(rows) - ROWS_SHOWN:,} more." if len(rows) > ROWS_SHOWN else ""
    return _table(columns, (row.values() for row in rows[:ROWS_SHOWN].to_pylist())) + more


def _table(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    lines = [[_text("" if cell is None else str(cell)) for cell in row] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [columns, ["---"] * len(columns), *lines]) if lines else ""


def _text(text: str) -> str:
    """A title cannot become Markdown, HTML or a link."""
    return re.sub(r"[\\`*_\[\]<>|&~!#:@]|(?<=www)\.", r"\\\g<0>", " ".join(text.split()))
