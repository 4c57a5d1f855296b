"""The graph from the merge to the model. The `train` flow runs just that."""

from typing import Any

from prefect import flow

from flows.runtime.logs import announce
from flows.runtime.notifications import FLOW_OPTIONS
from flows.runtime.run import Run, run_for_refresh, start_run
from flows.runtime.steps import Step
from flows.settings import load_settings
from storage.lake import Lake
from tasks.runtime.draft import Draft
from tasks.training import encode as _encode
from tasks.training.record import propose
from tasks.training.settings import EncodeSettings, TrainSettings
from tasks.training.train import choose_model

encode = Step(_encode.encode, "encode")
fit = Step(choose_model, "train")


def encode_and_train(run: Run, merged: Draft) -> Draft:
    encoded = encode(run.context, merged, run.settings.of(EncodeSettings))
    return fit(run.context, encoded, run.settings.of(TrainSettings))


@flow(name="train", **FLOW_OPTIONS)
def train(
    lake: str | None = None,
    model: str | None = None,
    settings: dict[str, Any] | None = None,
    draft: Draft | None = None,
    handoff: str | None = None,
) -> Draft:
    """Fit a model to the lake's current tables, and leave it for the next `score` or `refresh` with that model.

    Given a `draft`, it trains on that if training is due, and returns it. A refresh with use_gpu_pool gives `handoff`.
    """
    chosen = load_settings(settings, lake=lake, model=model)
    if handoff:
        return run_for_refresh(encode_and_train, handoff, chosen)
    if draft:
        with start_run(chosen) as run:
            return encode_and_train(run, draft)
    Lake(chosen.lake).require()
    with start_run(chosen.model_copy(update={"retrain": True})) as run:
        trained = encode_and_train(run, Draft.start(run.lake))
        if (fitted := trained.manifest.model) and fitted != run.lake.manifest().model:
            propose(run.lake, fitted)
            waiting = f"The next refresh or score with the model {fitted.name} and these settings uses it."
            trained = trained.extended(notices=[waiting])
    for notice in trained.notices:
        announce(notice)
    return trained
