"""The graph from the model to the scores, clips and related videos. The `score` flow runs that, and publishes."""

from typing import Any

from prefect import flow

from flows.publish import check, publish_and_report
from flows.runtime.night import recorded_night
from flows.runtime.notifications import FLOW_OPTIONS
from flows.runtime.run import Run, run_for_refresh, start_run
from flows.runtime.steps import Step
from flows.settings import load_settings
from flows.train import encode_and_train
from storage.lake import Lake
from tasks.publishing.publish import RunSummary
from tasks.publishing.settings import CheckSettings
from tasks.runtime.draft import Draft
from tasks.runtime.settings import DeviceSettings
from tasks.scoring.related import relate_videos
from tasks.scoring.reviewed_clips import find_all_clips
from tasks.scoring.score import score_catalog
from tasks.scoring.settings import RelateSettings

score_pairs = Step(score_catalog, "score")
clips = Step(find_all_clips, "clips")
relate = Step(relate_videos, "relate")


def score_and_clip(run: Run, trained: Draft) -> Draft:
    scored = score_pairs(run.context, trained, run.settings.of(DeviceSettings))
    return clips(run.context, scored, run.settings.of(DeviceSettings))


@flow(name="score", **FLOW_OPTIONS)
def score(
    lake: str | None = None,
    model: str | None = None,
    settings: dict[str, Any] | None = None,
    draft: Draft | None = None,
    handoff: str | None = None,
) -> RunSummary | None:
    """Score the lake's current videos and exercises, and publish. The model is trained first if that is due.

    Given a `draft` that has its model, it scores that. A refresh with use_gpu_pool gives `handoff`, and publishes.
    """
    chosen = load_settings(settings, lake=lake, model=model)
    if handoff:
        run_for_refresh(_score_and_relate, handoff, chosen)
        return None
    if draft is None:
        Lake(chosen.lake).require()
    with start_run(chosen) as run, recorded_night(run, draft) as start:
        trained = draft or encode_and_train(run, start)
        clipped = score_and_clip(run, trained)
        related = relate(run.context, trained, chosen.of(RelateSettings))
        checked = check(run.lake, clipped, related, chosen.for_the_record(), chosen.of(CheckSettings))
        return publish_and_report(run, checked)


def _score_and_relate(run: Run, trained: Draft) -> Draft:
    """`relate` has use for a GPU too. The refresh's own `relate` then finds the table in the cache."""
    return relate(run.context, trained, run.settings.of(RelateSettings)).added_to(score_and_clip(run, trained))
