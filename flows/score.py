"""The `score` flow."""

from typing import Any

from prefect import flow, get_run_logger

from flows.artifacts import show_outcome
from flows.cluster import workers_for
from flows.handoff import take_over
from flows.notifications import FLOW_OPTIONS, notify
from flows.progress import showing_progress
from flows.settings import Settings, load_settings
from flows.steps import announce, is_orchestrated, step, subflow
from flows.summary import describe
from flows.train import train
from storage.errors import LakeError
from storage.lake import Lake
from tasks._clips import find_clips
from tasks.care import vacuum_lake
from tasks.draft import Draft
from tasks.publish import RunSummary, publish_draft
from tasks.related import relate_videos
from tasks.report.site import write_report
from tasks.score import score_all
from tasks.training_record import settle_proposal
from venet.errors import VenetError

score_pairs = step(score_all, "score pairs")
_find_clips = step(find_clips, "find clips")
relate = step(relate_videos, "relate videos")
check_and_publish = step(publish_draft, "check and publish")
report = step(write_report, "write the report")
free_old_snapshots = step(vacuum_lake, "vacuum")


@flow(name="score", **FLOW_OPTIONS)
def score(
    lake: str | None = None,
    model: str | None = None,
    settings: dict[str, Any] | None = None,
    draft: Draft | None = None,
    handoff: str | None = None,
) -> RunSummary | None:
    """Score the lake's current videos and exercises, and publish. The model is trained first if that is due.

    `draft` and `handoff` are for the flows that call this one. With `handoff`, the caller publishes.
    """
    chosen = load_settings(settings, lake=lake, model=model)
    if handoff:
        take_over(handoff, lambda given: _score(given, chosen.model_copy(update={"dask_address": None})))
        return None
    store = Lake(chosen.lake)
    if draft is None:
        store.require()
    with store.locked(chosen.lock_wait_seconds, announce):
        trained = draft or subflow(train)(lake, model, settings, Draft.start(store))
        return publish_scored(_score(trained, chosen), chosen)


def publish_scored(draft: Draft, settings: Settings) -> RunSummary:
    """The caller holds the lock."""
    store = Lake(settings.lake)
    draft.manifest.settings = settings.model_dump(mode="json", exclude={"lake"})
    summary = check_and_publish(store, draft)
    try:
        settle_proposal(store, draft.manifest)
        if settings.report_dir:
            with showing_progress() as progress:
                summary.notices.append(f"The report is at {report(store, settings.report_dir, progress)}")
        if settings.keep_snapshots:
            free_old_snapshots(store, settings.keep_snapshots)
    except (LakeError, VenetError, OSError) as error:
        summary.notices.append(f"The snapshot is published, but the work after that failed: {error}")
    if is_orchestrated():
        get_run_logger().info("%s", describe(summary))
        show_outcome(store, summary)
        if summary.held_sources:
            notify(settings.notify_block, "venet: a source was not updated", describe(summary))
    return summary


def _score(draft: Draft, settings: Settings) -> Draft:
    with showing_progress() as progress, workers_for(settings) as workers:
        draft = score_pairs(Lake(settings.lake), draft, settings.device, progress, workers)
        draft = _find_clips(Lake(settings.lake), draft, settings.device, progress, workers)
        return relate(Lake(settings.lake), draft, settings.recommender, settings.encoder, settings.device, progress)
