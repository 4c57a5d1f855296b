"""Released names that nothing of ours calls any more."""

from collections.abc import Callable
from typing import Any

from prefect import Flow

from flows._publish import publish_and_report
from flows.runtime._run import start_run
from flows.runtime._steps import new_task
from flows.runtime.logs import is_orchestrated
from flows.runtime.terminal import without_control_codes as inert  # noqa: F401
from flows.settings import Settings
from tasks.publishing._check import check_draft
from tasks.publishing.publish import RunSummary
from tasks.runtime.draft import Draft


def step(function: Callable[..., Any], name: str, run_name: str | None = None) -> Callable[..., Any]:
    task = new_task(function, name, run_name)
    return lambda *arguments, **named: (task if is_orchestrated() else function)(*arguments, **named)


def subflow(flow: Flow[..., Any]) -> Callable[..., Any]:
    return flow if is_orchestrated() else flow.fn


def publish_scored(draft: Draft, settings: Settings) -> RunSummary:
    with start_run(settings.model_copy(update={"dask_address": None}), takes_lock=False) as run:
        return publish_and_report(run, check_draft(run.lake, draft.extended(settings=settings.for_the_record())))
