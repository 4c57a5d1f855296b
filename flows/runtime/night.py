"""The start and the end of a run that may publish, as the lake's journal has them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from flows.runtime.cancelling import CancelledError
from flows.runtime.errors import explain
from flows.runtime.logs import announce, loggable
from flows.runtime.run import Run
from storage.errors import LakeError
from storage.journal import Journal, Night
from storage.lake import Lake
from storage.parquet import row_count
from storage.repair import restore_manifest
from tasks.publishing.holding import HeldBackError
from tasks.report.last_run import show_in_report
from tasks.runtime.draft import Draft


@contextmanager
def recorded_night(run: Run, given: Draft | None = None) -> Iterator[Draft]:
    """Yields the draft to start from. Whatever ends the run, `venet status` knows of it afterwards."""
    lake, journal = run.lake, Journal(run.lake)
    if restored := restore_manifest(lake):
        announce(restored)
    start = given or Draft.start(lake)
    night = Night(run_id=start.run_id, started_at=start.started_at, failure_count=_published_failures(lake, start))

    def end(outcome: str, reason: str | None = None) -> None:
        seconds = (datetime.now(UTC) - start.started_at).total_seconds()
        with suppress(OSError):  # on a full disk it will count as crashed
            journal.update(start.run_id, outcome=outcome, seconds=round(seconds, 3), reason=reason and loggable(reason))

    def show() -> None:
        """Also at the start, since a run that is killed cannot say so."""
        if run.settings.report_dir:
            show_in_report(lake, run.settings.report_dir)

    with journal.running(night):
        try:
            show()
            lake._require_writable()
            yield start
        except BaseException as error:
            end(*_ending(error))
            raise
        else:
            end("published")
        finally:
            show()


def _published_failures(lake: Lake, start: Draft) -> int:
    """They stand until the run has read its sources."""
    with suppress(LakeError, KeyError):
        return row_count(lake, start.manifest.tables["failures"])
    return 0


def _ending(error: BaseException) -> tuple[str, str]:
    if isinstance(error, CancelledError) or not isinstance(error, Exception):
        return "cancelled", "It was stopped."
    return "held" if isinstance(error, HeldBackError) else "failed", explain(error)
