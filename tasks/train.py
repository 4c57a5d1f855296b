"""Fitting the chosen model to a draft's tables, unless that was done before."""

from pathlib import Path

from storage.lake import Lake
from storage.manifest import StoredModel
from storage.parquet import write_rows
from storage.tables import METRICS
from tasks.contents import corpus_key, load_corpus
from tasks.draft import Draft
from tasks.work import Stage, Work
from venet.models import DEFAULT_MODEL, model_class
from venet.models.base import ModelSettings
from venet.progress import Progress

TRAIN = Stage("train", version=1)


def train_model(lake: Lake, draft: Draft, chosen: str | None, settings: ModelSettings, progress: Progress) -> Draft:
    """With no videos or no exercises there is nothing to compare, and the snapshot has no model."""
    manifest = draft.manifest
    manifest.chosen_model = chosen or manifest.chosen_model
    name = manifest.chosen_model or DEFAULT_MODEL
    corpus = load_corpus(lake, manifest.tables)
    manifest.model, figures = None, {}
    if corpus.videos and corpus.exercises:
        kind, work = model_class(name), Work(lake, draft.stages)

        def fit() -> tuple[str, dict[str, float]]:
            model, measured = kind.fit(corpus, settings, progress)
            with lake.scratch() as scratch:
                model.save(scratch / "model.safetensors")
                return lake.adopt(scratch / "model.safetensors", "models"), measured

        values = [getattr(settings, setting) for setting in kind.fitted_with]
        used = [work.cache.digest_of(value) if isinstance(value, Path) else value for value in values]
        inputs = [name, kind.version, used, corpus_key(corpus) if kind.learns_from_corpus else None]
        path, figures = work.once(TRAIN, inputs, fit, is_intact=lambda fitted: lake.is_intact(fitted[0]))
        manifest.model = StoredModel(name=name, path=path)
    rows = ({"model": name, "metric": metric, "value": value} for metric, value in figures.items())
    manifest.tables["metrics"] = write_rows(lake, METRICS, rows)
    return draft
