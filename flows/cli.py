"""The `venet` command: its list of commands, and how an error ends it."""

import io
import os
import sys
from collections.abc import Callable

import typer

from flows.commands import operations, pipeline, results
from flows.commands.sql import sql
from flows.local_prefect import configure_environment
from flows.output import say
from storage.errors import LakeCallError, LakeError
from venet.errors import CallError, VenetError

COMMANDS: dict[str, tuple[Callable[..., None], ...]] = {
    "Read courses": (pipeline.demo, pipeline.refresh, pipeline.check, pipeline.segment),
    "Use the results": (sql, results.search, results.report, results.match, results.recommend, results.evaluate),
    "Operate": (
        operations.status,
        operations.rollback,
        operations.vacuum,
        pipeline.forget,
        operations.serve,
        operations.deployments,
    ),
}
# YouTube ids, the files named after them, questions and SQL comments may all begin with a minus sign.
TAKE_ANY_ARGUMENT = (
    pipeline.refresh,
    pipeline.check,
    pipeline.segment,
    pipeline.forget,
    sql,
    results.search,
    results.recommend,
)


def build_app(only: str | None = None) -> typer.Typer:
    """Typer inspects every command that it is given, so a call gets just its own."""
    app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    app.callback(help="Which exercise goes with which video, and with which minute of it.")(lambda: None)
    commands = [(panel, command) for panel, group in COMMANDS.items() for command in group]
    for panel, command in [each for each in commands if each[1].__name__ == only] or commands:
        app.command(rich_help_panel=panel, context_settings={"ignore_unknown_options": command in TAKE_ANY_ARGUMENT})(
            command
        )
    return app


def main() -> None:
    """Exits with 2 on a wrong call, and with 1 when the work could not be done."""
    configure_environment()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        build_app(next(iter(sys.argv[1:]), None))()
    except Exception as error:
        if os.environ.get("VENET_DEBUG"):
            raise
        say(f"Error: {_explain(error)}")
        sys.exit(2 if isinstance(error, CallError | LakeCallError) else 1)


def _explain(error: Exception) -> str:
    if isinstance(error, VenetError | LakeError):
        return str(error)
    if "No space left on device" in str(error) or "Disk quota exceeded" in str(error):  # also from Arrow and DuckDB
        return f"The disk is full ({error}). Free some with `venet vacuum`, and run again: finished work is kept."
    if isinstance(error, OSError):
        return f"{error}. Check the path, its permissions and the free disk space."
    if "Failed to reach API" in str(error):
        return f"{error} Start that Prefect server, or unset PREFECT_API_URL to run without one."
    return f"unexpected {error!r}. Set VENET_DEBUG=1 to see where, and please report it."
