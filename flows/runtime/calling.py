"""Calling a task of the graph: through Prefect in a flow run, and as a plain function without a server."""

import errno
from collections.abc import Collection
from dataclasses import is_dataclass
from typing import Any, ParamSpec, TypeVar, cast

from prefect import State, Task
from prefect.cache_policies import NO_CACHE
from prefect.context import TaskRunContext
from prefect.results import ResultRecord
from prefect.states import Failed
from prefect.tasks import exponential_backoff
from prefect.utilities.annotations import opaque
from pydantic import BaseModel

from flows.runtime.cancelling import stop_if_cancelled
from flows.runtime.logs import is_orchestrated, loggable
from flows.settings import RunSettings
from tasks.publishing.destinations import ExportError
from tasks.runtime.failures import TransientError, retried_while

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

TRANSIENT_ERRNOS = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ECONNRESET)
"""A network file system gives these while its server is away."""


class TaskCaller:
    """Calls tasks with one run's retries. Prefect draws an edge from each task whose result is an argument."""

    def __init__(self, settings: RunSettings) -> None:
        self._settings = settings
        self._configured: dict[str, Task[..., Any]] = {}
        self._results: list[object] = []

    def __call__(
        self, task: Task[Parameters, Result], *arguments: Parameters.args, **named: Parameters.kwargs
    ) -> Result:
        if not is_orchestrated():
            return call_plainly(task, *arguments, **named)
        if not task.task_run_name:  # a request for each video would cost too much, and progress reports ask as well
            stop_if_cancelled()
        with retried_while(_has_next_try):
            outcome = self._with_options(task)(*map(_whole, arguments), **named)
        result = _result_of(outcome)
        # Prefect knows the parts of such a result by their addresses. Freed, those would give later values false edges.
        if isinstance(result, Collection | BaseModel) or is_dataclass(result):
            self._results.append(result)
        return result

    def _with_options(self, task: Task[..., Any]) -> Task[..., Any]:
        if task.name not in self._configured:
            self._configured[task.name] = task.with_options(
                task_run_name=task.task_run_name or task.name,
                retries=self._settings.task_retries,
                retry_delay_seconds=exponential_backoff(self._settings.task_backoff_seconds),
                retry_condition_fn=_is_transient,
                cache_policy=NO_CACHE,  # the lake's own cache decides what is redone
                persist_result=False,
            )
        return self._configured[task.name]


def call_plainly(task: Task[Parameters, Result], *arguments: Parameters.args, **named: Parameters.kwargs) -> Result:
    """Calls a task's function. That makes no task run, and has one try."""
    return _result_of(task.fn(*arguments, **named))


def failed_with(result: Result, reason: str) -> Result:
    """What a task returns in order to end Failed, while its caller still gets `result` and the run goes on."""
    return cast(Result, Failed(message=loggable(reason), data=result))


def _result_of(outcome: Any) -> Any:
    if not isinstance(outcome, State):
        return outcome
    return outcome.data.result if isinstance(outcome.data, ResultRecord) else outcome.data


def _whole(argument: object) -> object:
    """Keeps Prefect from walking through a value, which is slow and draws edges for parts that two results share."""
    return [*map(opaque, argument)] if isinstance(argument, list) else opaque(argument)


def _has_next_try() -> bool:
    context = TaskRunContext.get()
    return context is not None and context.task_run.run_count <= context.task.retries


def _is_transient(task: Any, task_run: Any, state: State[Any]) -> bool:
    error = state.data
    if isinstance(error, OSError):
        return error.errno in TRANSIENT_ERRNOS
    return isinstance(error, TransientError | ExportError)
