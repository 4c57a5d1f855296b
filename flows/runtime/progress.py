"""Progress: a bar at a terminal and in Prefect's UI, and a line now and then in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.progress import Progress as Bars

from venet.progress import Progress

SECONDS_BETWEEN_LINES = 20


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A way to report progress, which threads may share."""
    reporting = threading.Lock()
    with _on_terminal() as shown:
        reporters = [shown, *_in_prefect()]

        def report(stage: str, done: int, total: int) -> None:
            with reporting:
                for each in reporters:
                    each(stage, done, total)

        yield report


def _in_prefect() -> list[Progress]:
    if "prefect" not in sys.modules:  # a command that needs no flow does not load it
        return []
    from flows.runtime.logs import is_orchestrated, progress_bars

    return [progress_bars()] if is_orchestrated() else []


@contextmanager
def _on_terminal() -> Iterator[Progress]:
    console = Console(stderr=True, markup=False, highlight=False)
    if not console.is_terminal:
        yield _log_lines(console)
        return
    columns = (TextColumn("{task.description:<18}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Bars(*columns, TimeRemainingColumn(), console=console, redirect_stdout=False) as bars:
        yield _bars(bars)


def _bars(bars: Bars) -> Progress:
    def report(stage: str, done: int, total: int) -> None:
        if total:
            known = [task.id for task in bars.tasks if task.description == stage]
            bars.update(known[0] if known else bars.add_task(stage), completed=done, total=total)

    return report


def _log_lines(console: Console) -> Progress:
    last_line: dict[str, float] = {}

    def report(stage: str, done: int, total: int) -> None:
        is_due = stage not in last_line or time.monotonic() - last_line[stage] >= SECONDS_BETWEEN_LINES
        if total and (is_due or done == total):
            last_line[stage] = time.monotonic()
            console.print(f"{stage}: {done:,} of {total:,}")

    return report
