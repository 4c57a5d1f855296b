"""The `score` flow."""

from typing import Any

from prefect import flow, get_run_logger

from flows.progress import showing_progress
from flows.settings import load_settings
from flows.steps import step
from flows.summary import describe
from flows.train import train
from storage.lake import Lake
from tasks.draft import Draft
from tasks.publish import RunSummary, publish_draft
from tasks.score import score_all

score_pairs = step(score_all, "score pairs")
check_and_publish = step(publish_draft, "check and publish")


@flow(name="score", persist_result=False)
def score(
    lake: str | None = None,
    model: str | None = None,
    settings: dict[str, Any] | None = None,
    draft: Draft | None = None,
) -> RunSummary:
    """Score the lake's current videos and exercises, and publish. The model is trained first if it has not been.

    `draft` is for the flows that call this one.
    """
    chosen = load_settings(settings, lake=lake, model=model)
    store = Lake(chosen.lake)
    if draft is None:
        store.manifest()  # there has to be one
    with store.locked():
        trained = draft or train(lake, model, settings)
        with showing_progress() as progress:
            scored = score_pairs(store, trained, chosen.device, progress)
        summary = check_and_publish(store, scored)
    get_run_logger().info("%s", describe(summary))
    return summary
