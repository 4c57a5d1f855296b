"""How plain functions from `tasks` become Prefect tasks. Outside a flow run they are called as they are."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, Task, get_run_logger
from prefect.cache_policies import NO_CACHE
from prefect.context import FlowRunContext

from flows.output import inert, say

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Submit = Callable[..., Future[Any]]


def is_orchestrated() -> bool:
    return FlowRunContext.get() is not None


def new_task(
    function: Callable[Parameters, Result], name: str, run_name: str | None = None
) -> Task[Parameters, Result]:
    """Prefect neither hashes the arguments nor stores the result. The lake's own cache decides what is redone."""
    return Task(function, name=name, task_run_name=run_name or name, cache_policy=NO_CACHE, persist_result=False)


def step(
    function: Callable[Parameters, Result], name: str, run_name: str | None = None
) -> Callable[Parameters, Result]:
    task: Any = new_task(function, name, run_name)
    return lambda *arguments, **named: (task if is_orchestrated() else function)(*arguments, **named)


def subflow(flow: Flow[Parameters, Result]) -> Callable[Parameters, Result]:
    return flow if is_orchestrated() else flow.fn


@contextmanager
def threads(count: int) -> Iterator[Submit]:
    """Runs steps side by side. Each thread gets the run's context, so its step is a task of this flow."""
    executor = ThreadPoolExecutor(count)

    def submit(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return executor.submit(copy_context().run, partial(function, *arguments))

    try:
        yield submit
    finally:
        executor.shutdown(cancel_futures=True)


def announce(message: str) -> None:
    """On the terminal, and in the run's log."""
    say(message)
    if is_orchestrated():
        get_run_logger().warning("%s", inert(message))
