"""How a plain function from `tasks` becomes a Prefect task."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

from prefect import Task
from prefect.cache_policies import NO_CACHE

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def step(function: Callable[Parameters, Result], name: str, run_name: str | None = None) -> Task[Parameters, Result]:
    """Prefect neither hashes the arguments nor stores the result. The lake's own cache decides what is redone."""
    return Task(function, name=name, task_run_name=run_name, cache_policy=NO_CACHE, persist_result=False)
