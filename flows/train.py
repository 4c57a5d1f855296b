"""The `train` flow."""

from typing import Any

from prefect import flow

from flows.progress import showing_progress
from flows.settings import load_settings
from flows.steps import step
from storage.lake import Lake
from tasks.draft import Draft
from tasks.train import train_model

fit = step(train_model, "fit")


@flow(name="train", persist_result=False)
def train(
    lake: str | None = None,
    model: str | None = None,
    settings: dict[str, Any] | None = None,
    draft: Draft | None = None,
) -> Draft:
    """Fit a model to the lake's current tables, and store it for the next `score` or `refresh` with that model.

    `draft` is for the flows that call this one.
    """
    chosen = load_settings(settings, lake=lake, model=model)
    store = Lake(chosen.lake)
    if draft is None:
        store.manifest()  # there has to be one
    with store.locked(), showing_progress() as progress:
        return fit(store, draft or Draft.start(store), chosen.model, chosen.for_models, progress)
