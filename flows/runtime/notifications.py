"""Telling people how a run has ended: in its log and its artifacts and, if it needs them, by a notification."""

import logging
import os
from typing import Any

from prefect import get_run_logger
from prefect.blocks.core import Block
from prefect.client.schemas.objects import FlowRun, State

from flows.runtime.artifacts import show_outcome
from flows.runtime.cancelling import close_children
from flows.runtime.logs import announce, is_orchestrated, loggable
from flows.runtime.summary import describe
from flows.settings import load_settings
from storage.lake import Lake
from tasks.publishing.holding import HELD_BACK
from tasks.publishing.publish import RunSummary
from venet.errors import CallError


def notify(block: str | None, subject: str, body: str) -> None:
    """A notification that cannot be sent does not change how the run ends."""
    if block:
        try:
            loaded: Any = Block.load(block)
            loaded.notify(body, subject)
        except Exception as error:
            message = f"The block {block} could not notify ({error}). `prefect block ls` shows each block's slug."
            announce(message)
            logging.getLogger("prefect").error("%s", message)


def tell_outcome(lake: Lake, summary: RunSummary, block: str | None) -> None:
    if is_orchestrated():
        get_run_logger().info("%s", loggable(describe(summary)))
        show_outcome(lake, summary)
        if summary.held_sources:
            notify(block, "venet: a source was not updated", describe(summary))


def _notify_of_failure(flow: Any, flow_run: FlowRun, state: State[Any]) -> None:
    if flow_run.parent_task_run_id:  # the run above it fails too
        return
    given = (flow_run.parameters.get("settings") or {}).get("notify_block")
    try:
        block = given or load_settings().notify_block
    except CallError:  # that may be why the run failed
        block = os.environ.get("VENET_NOTIFY_BLOCK")
    ended = f"The run {flow_run.name} of {flow.name} ended {state.name}, and readers still see a whole snapshot."
    what = "was held back" if HELD_BACK in (state.message or "") else "did not finish"
    notify(block, f"venet: {flow.name} {what}", f"{ended} {state.message or ''}")


FLOW_OPTIONS: dict[str, Any] = {
    "persist_result": False,
    "on_failure": [_notify_of_failure],
    "on_crashed": [_notify_of_failure, close_children],
    "on_cancellation": [close_children],
}
