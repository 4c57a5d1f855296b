"""What a run and its tasks write to Prefect's log."""

import logging

from prefect import get_run_logger
from prefect.context import FlowRunContext, TaskRunContext

from flows.runtime.terminal import say, without_control_codes
from tasks.runtime.stage_cache import log


def is_orchestrated() -> bool:
    """False when a flow's function was called directly, as `venet refresh` does without a Prefect server."""
    return FlowRunContext.get() is not None


def announce(message: str) -> None:
    """On the terminal, and in the run's log."""
    say(message)
    if is_orchestrated():
        get_run_logger().warning("%s", loggable(message))


class _TaskLog(logging.Handler):
    """Passes what a stage says on to the log of its task. A stage that makes no task is not heard."""

    def emit(self, record: logging.LogRecord) -> None:
        if TaskRunContext.get():
            get_run_logger().log(record.levelno, "%s", loggable(record.getMessage()))


def loggable(message: str) -> str:
    """A file's name may hold bytes that are not UTF-8, and the server takes nothing else."""
    return without_control_codes(message).encode(errors="backslashreplace").decode()


log.addHandler(_TaskLog())
log.setLevel(logging.INFO)
log.propagate = False
