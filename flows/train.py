"""The `train` flow."""

from typing import Any

from prefect import flow

from flows.cluster import workers_for
from flows.handoff import take_over
from flows.notifications import FLOW_OPTIONS
from flows.progress import showing_progress
from flows.settings import Settings, load_settings
from flows.steps import announce, step
from storage.lake import Lake
from tasks._reading import read_texts
from tasks.draft import Draft
from tasks.train import Policy, train_model
from tasks.training_record import propose

_read = step(read_texts, "read languages and words")
fit = step(train_model, "choose the model")


@flow(name="train", **FLOW_OPTIONS)
def train(
    lake: str | None = None,
    model: str | None = None,
    settings: dict[str, Any] | None = None,
    draft: Draft | None = None,
    handoff: str | None = None,
) -> Draft:
    """Fit a model to the lake's current tables, and leave it for the next `score` or `refresh` with that model.

    `draft` and `handoff` are for the flows that call this one.
    """
    chosen = load_settings(settings, lake=lake, model=model)
    if handoff:
        return take_over(handoff, lambda given: _train(given, chosen.model_copy(update={"dask_address": None})))
    store = Lake(chosen.lake)
    if draft is None:
        store.require()
    with store.locked(chosen.lock_wait_seconds, announce):
        if draft:
            return _train(draft, chosen)
        draft = _train(Draft.start(store), chosen.model_copy(update={"retrain": True}))
        if (fitted := draft.manifest.model) and fitted != store.manifest().model:
            propose(store, fitted)
            draft.notices.append(f"The next refresh or score with the model {fitted.name} and these settings uses it.")
        for notice in draft.notices:
            announce(notice)
        return draft


def _train(draft: Draft, settings: Settings) -> Draft:
    policy = Policy(settings.retrain, settings.retrain_share, settings.accept_worse, settings.retry_failed)
    with showing_progress() as progress, workers_for(settings) as workers:
        lake = Lake(settings.lake)
        draft = _read(lake, draft, settings.model, settings._pretrained, settings.device, progress)
        return fit(lake, draft, settings.model, settings.for_models, progress, policy, workers)
