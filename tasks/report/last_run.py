"""The line on the overview that says how the last run went. A run keeps it true even when it publishes nothing."""

import re
from contextlib import suppress
from pathlib import Path

from storage.files import write_atomically
from storage.journal import Journal
from storage.lake import Lake
from tasks.report.pages import TEMPLATES
from tasks.sources.files import REPORT_MARKER

_LINE = re.compile(r'<p id="last-run".*?</p>', re.DOTALL)


def show_in_report(lake: Lake, folder: Path) -> None:
    """Brings the overview's line on the last run up to date. It needs no table, so it works on a damaged lake."""
    folder = folder.expanduser()
    with suppress(OSError):  # there is no report yet, or the disk is full
        if (folder / REPORT_MARKER).exists() and (night := Journal(lake).latest()):
            line = TEMPLATES.get_template("last_run.html").render(night=night)
            page = (folder / "index.html").read_text(encoding="utf-8")
            write_atomically(folder / "index.html", _LINE.sub(lambda _: line.strip(), page, count=1).encode())
