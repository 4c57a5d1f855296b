"""Fitting the chosen model to a draft's tables, unless that was done before."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from storage.lake import Lake
from storage.manifest import StoredModel
from storage.parquet import read_rows, write_rows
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
            model, measured = kind.fit(corpus, replace(settings, cache=work.cache), progress)
            with lake.scratch() as scratch:
                model.save(scratch / "model.safetensors")
                return lake.adopt(scratch / "model.safetensors", "models"), measured

        inputs = [*model_inputs(name, settings, work), corpus_key(corpus) if kind.learns_from_corpus else None]
        path, figures = work.once(TRAIN, inputs, fit, is_intact=lambda fitted: lake.is_intact(fitted[0]))
        manifest.model = StoredModel(name=name, path=path)
    rows = ({"model": name, "metric": metric, "value": value} for metric, value in figures.items())
    manifest.tables["metrics"] = write_rows(lake, METRICS, [*rows, *_evaluations(lake, manifest.tables.get("metrics"))])
    return draft


def model_inputs(name: str, settings: ModelSettings, work: Work) -> list[Any]:
    """All but the corpus that a fitted model depends on."""
    kind = model_class(name)
    values = [getattr(settings, setting) for setting in kind.fitted_with]
    return [name, kind.version, [work.cache.digest_of(each) if isinstance(each, Path) else each for each in values]]


def _evaluations(lake: Lake, file: str | None) -> list[dict[str, Any]]:
    return [row for row in read_rows(lake, file) if row.get("evaluated_at")] if file and lake.is_intact(file) else []
