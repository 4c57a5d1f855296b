"""Stopping a run that was cancelled, and closing what a stopped run has left open."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any
from uuid import UUID

import httpx
from prefect import get_client, runtime
from prefect.client.schemas.filters import FlowRunFilter, TaskRunFilter
from prefect.client.schemas.objects import FlowRun, State, StateType
from prefect.context import FlowRunContext
from prefect.exceptions import Abort
from prefect.states import Cancelled, Cancelling

from venet.errors import RunError

OPEN_STATES = {"type": {"any_": [StateType.SCHEDULED, StateType.PENDING, StateType.RUNNING]}}


class CancelledError(RunError):
    """Someone has cancelled this run in Prefect."""


def stop_if_cancelled() -> None:
    """Raises if the run was cancelled. A worker is slow to stop a run, and one from the command line has none."""
    context = FlowRunContext.get()
    if not (context and context.flow_run):
        return
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:  # a server that is away stops no run
        state = client.read_flow_run(context.flow_run.id).state
        if state and (state.is_cancelling() or state.is_cancelled()):
            raise CancelledError("The run was cancelled in Prefect. Finished work is kept.")


@contextmanager
def ending_cancelled() -> Iterator[None]:
    """Ends a cancelled run in the state Cancelled. Any error but Prefect's own signal Abort would make it Failed."""
    try:
        yield
    except CancelledError as error:
        with get_client(sync_client=True) as client:
            client.set_flow_run_state(runtime.flow_run.id, Cancelled(message=str(error)))
        raise Abort(str(error)) from None


def cancel_run(flow_run_id: UUID, reason: str) -> None:
    """Stops another run. One that has started needs the state Cancelling, since Cancelled would only relabel it."""
    with get_client(sync_client=True) as client:
        state = client.read_flow_run(flow_run_id).state
        if state and not state.is_final():
            client.set_flow_run_state(flow_run_id, (Cancelling if state.is_running() else Cancelled)(message=reason))


def close_children(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    """A hook that ends a killed run's tasks, and the runs that it has handed to the GPU pool."""
    reason = f"The run {flow_run.name} has ended {state.name}."
    own = {"any_": [flow_run.id]}
    children = FlowRunFilter.model_validate({"parent_flow_run_id": own, "state": OPEN_STATES})
    tasks = TaskRunFilter.model_validate({"flow_run_id": own, "state": OPEN_STATES})
    ended = StateType.CRASHED if state.is_crashed() else StateType.CANCELLED
    with get_client(sync_client=True) as client:
        for child in client.read_flow_runs(flow_run_filter=children):
            cancel_run(child.id, reason)
        for task_run in client.read_task_runs(task_run_filter=tasks):
            client.set_task_run_state(task_run.id, State(type=ended, message=reason), force=True)
