"""The line on the overview that says how the last run went. A run keeps it true even when it publishes nothing."""

import re
from contextlib import suppress
from pathlib import Path

from storage.files import write_atomically
from storage.journal import Journal, Night
from storage.lake import Lake
from tasks.report import REPORT_MARKER
from tasks.report.templates import TEMPLATES

_LINE = re.compile(r'<p id="last-run".*?</p>', re.DOTALL)


def last_run(lake: Lake, snapshot_id: str) -> Night | None:
    """The run that writes a report is still running, but has published."""
    night = Journal(lake).latest()
    if night and night.outcome == "running" and night.run_id == snapshot_id:
        return night.model_copy(update={"outcome": "published"})
    return night


def show_in_report(lake: Lake, folder: Path) -> None:
    """It needs no table, so it works when a run has failed on a damaged lake."""
    folder = folder.expanduser()
    with suppress(OSError):  # there is no report yet, or the disk is full
        if (folder / REPORT_MARKER).exists() and (night := Journal(lake).latest()):
            line = TEMPLATES.get_template("last_run.html").render(night=night)
            page = (folder / "index.html").read_text(encoding="utf-8")
            write_atomically(folder / "index.html", _LINE.sub(lambda _: line.strip(), page, count=1).encode())
