"""How a plain function from `tasks` becomes a node of the graph, with its name, its edges and its retries."""

import errno
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Generic, ParamSpec, Self, TypeVar
from uuid import UUID, uuid4

from prefect import State, Task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import RunInput, TaskRunResult
from prefect.task_engine import run_task
from prefect.tasks import exponential_backoff

from flows.runtime.cancelling import stop_if_cancelled
from flows.runtime.edges import made_by, makers_of
from flows.runtime.logs import is_orchestrated, loggable
from flows.settings.run import RunSettings
from tasks.publishing.destinations import ExportError
from tasks.runtime.attempts import Attempt, RetryError, attempting
from venet.errors import VenetError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

PASSING_ERRNOS = (errno.EIO, errno.ESTALE, errno.ETIMEDOUT, errno.ECONNRESET)
"""A network file system gives these while its server is away."""

_run_settings: ContextVar[RunSettings] = ContextVar("run_settings")


@dataclass(frozen=True)
class Step(Generic[Parameters, Result]):
    """A stage as a Prefect task, with an edge from each task that made one of its arguments.

    Outside a flow run it is just the function.
    """

    function: Callable[Parameters, Result]
    name: str
    subject: str = ""

    def on(self, subject: str) -> Self:
        """The same step, with a source or a video in the name of its task run."""
        return replace(self, subject=subject)

    def __call__(self, *arguments: Parameters.args, **named: Parameters.kwargs) -> Result:
        if not is_orchestrated():
            return self.function(*arguments, **named)
        if not self.subject:  # a request for each video would cost too much, and progress reports ask as well
            stop_if_cancelled()
        settings, task_run_id = _run_settings.get(), uuid4()
        run_name = loggable(f"{self.name} {self.subject}".strip())
        call = _Call(partial(self.function, *arguments, **named), run_name, settings.task_retries)
        task = _task(self.name, settings.task_retries, settings.task_backoff_seconds)
        edges = {"call": as_inputs(makers_of(*arguments, *named.values()))}
        try:
            run_task(task, task_run_id, parameters={"call": call}, dependencies=edges, return_type="result")
        except VenetError as error:
            made_by(error, [task_run_id])  # for the step that deals with it
            raise
        return made_by(call.result, [task_run_id])


@contextmanager
def retrying_by(settings: RunSettings) -> Iterator[None]:
    token = _run_settings.set(settings)
    try:
        yield
    finally:
        _run_settings.reset(token)


def new_task(
    function: Callable[Parameters, Result], name: str, run_name: str | None = None
) -> Task[Parameters, Result]:
    """Prefect neither hashes the arguments nor stores the result. The lake's own cache decides what is redone."""
    return Task(function, name=name, task_run_name=run_name or name, cache_policy=NO_CACHE, persist_result=False)


def as_inputs(task_run_ids: Iterable[UUID]) -> set[RunInput]:
    return {TaskRunResult(id=each) for each in task_run_ids}


class _Call(Generic[Result]):
    """One call of a stage through all its tries. Its arguments and its result are out of Prefect's sight in here."""

    result: Result

    def __init__(self, work: Callable[[], Result], run_name: str, retries: int) -> None:
        self.work, self.run_name, self.retries_left = work, run_name, retries


def _try_once(call: _Call[Any]) -> None:
    attempt = Attempt.EARLY if call.retries_left else Attempt.LAST
    call.retries_left -= 1
    with attempting(attempt):
        call.result = call.work()


@cache
def _task(name: str, retries: int, backoff_seconds: float) -> Task[..., None]:
    return new_task(_try_once, name, "{call.run_name}").with_options(
        retries=retries, retry_delay_seconds=exponential_backoff(backoff_seconds), retry_condition_fn=_may_pass
    )


def _may_pass(task: Any, task_run: Any, state: State[Any]) -> bool:
    error = state.data
    return isinstance(error, RetryError | ExportError) or (isinstance(error, OSError) and error.errno in PASSING_ERRNOS)
