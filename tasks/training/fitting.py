"""Fitting one model to a draft's tables, unless that was done before."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from storage.cache import cache_key
from storage.manifest import StoredModel, TableFiles
from tasks.catalog.catalog import Catalog, content_files
from tasks.catalog.labels import training_corpus
from tasks.matching.cached_encoder import with_cached_vectors
from tasks.runtime.stage_cache import Stage, StageCache
from tasks.training.record import CourseLinks, ModelInputs, TrainingRecord
from venet.models import model_class
from venet.models.base import ModelSettings
from venet.models.content import TrainingCorpus
from venet.neural.devices import device_in_use
from venet.progress import Progress


class _Fitted(NamedTuple):
    """The files of a fitted model and of its record."""

    path: str
    record: str


TRAIN = Stage("train", version=2, result_type=_Fitted)


def model_inputs(name: str, settings: ModelSettings, cache: StageCache) -> ModelInputs:
    """A file among the settings counts by its content."""
    kind = model_class(name)
    values = [getattr(settings, setting) for setting in kind.fitted_with]
    return ModelInputs(
        name, kind.version, [cache.digest_of(each) if isinstance(each, Path) else each for each in values]
    )


class Fitter:
    """Fits a model in this process. The stage `encode` has had the workers do the part that can be spread."""

    def __init__(self, cache: StageCache, tables: TableFiles, settings: ModelSettings, progress: Progress) -> None:
        self._cache = cache
        self._tables = tables
        self._progress = progress
        self._settings = with_cached_vectors(settings, cache)

    def fit(
        self, name: str, course: CourseLinks, held_out: Collection[str], other_than: str | None = None
    ) -> StoredModel:
        """No link of a held-out video is learned. A stored result serves, unless it is the file `other_than`."""
        kind, lake, inputs = model_class(name), self._cache.lake, model_inputs(name, self._settings, self._cache)
        used = content_files(self._tables) if kind.learns_from_corpus else []
        if kind.learns_from_links:
            used += [self._tables["links"], self._tables["reviews"]]
        key = [*inputs, used, sorted(held_out) if kind.learns_from_links else []]

        def compute() -> _Fitted:
            corpus = (
                training_corpus(Catalog.for_run(lake, self._tables), self._tables, held_out)
                if kind.learns_from_corpus
                else TrainingCorpus([], [])
            )
            self._cache.note_device(
                TRAIN.name, device_in_use(self._settings.device if kind.trains_on_device else "cpu")
            )
            model, figures = kind.fit(
                corpus, replace(self._settings, resume_file=lake.cache_path / "epochs" / cache_key(key)), self._progress
            )
            record = TrainingRecord(inputs=inputs, figures=figures)
            if kind.learns_from_links:
                record.trained_on = sorted(course.labelled_video_ids - set(held_out))
                record.links, record.marks = sorted(course.links), sorted(course.marks)
                record.video_ids, record.skill_ids = sorted(course.video_ids), course.skill_ids
            with lake.scratch() as scratch:
                model.save(scratch / "model.safetensors")
                return _Fitted(lake.adopt(scratch / "model.safetensors", "models"), record.write(lake))

        def may_serve(fitted: _Fitted) -> bool:
            return fitted.path != other_than and all(map(lake.is_intact, fitted))

        fitted = self._cache.once(TRAIN, key, compute, is_intact=may_serve)
        return StoredModel(name=name, path=fitted.path, record=fitted.record)
