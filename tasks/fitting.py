"""Fitting one model to a draft's tables, unless that was done before."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from storage.cache import work_key
from storage.manifest import StoredModel, TableFiles
from tasks._stored_texts import content_files
from tasks.contents import load_corpus
from tasks.training_record import Course, TrainingRecord
from tasks.work import Stage, Work
from tasks.workers import Job, Workers
from venet.models import model_class
from venet.models.base import Model, ModelSettings
from venet.models.content import Corpus
from venet.progress import Progress

TRAIN = Stage("train", version=2)
VIDEOS_PER_PART, EXERCISES_PER_PART = 100, 1000


def model_inputs(name: str, settings: ModelSettings, work: Work) -> list[Any]:
    """All but the corpus that a fitted model depends on."""
    kind = model_class(name)
    values = [getattr(settings, setting) for setting in kind.fitted_with]
    return [name, kind.version, [work.cache.digest_of(each) if isinstance(each, Path) else each for each in values]]


class Fitter:
    def __init__(
        self, work: Work, tables: TableFiles, settings: ModelSettings, progress: Progress, workers: Workers
    ) -> None:
        self._work, self._tables, self._progress, self._workers = work, tables, progress, workers
        self._settings = replace(settings, cache=work.cache)

    def fit(self, name: str, course: Course, held_out: Collection[str], other_than: str | None = None) -> StoredModel:
        """No link of a held-out video is learned. A stored result serves, unless it is the file `other_than`."""
        kind, lake, inputs = model_class(name), self._work.lake, model_inputs(name, self._settings, self._work)
        used = content_files(self._tables) if kind.learns_from_corpus else []
        if kind.learns_from_links:
            used += [self._tables["links"], self._tables["reviews"]]
        key = [*inputs, used, sorted(held_out) if kind.learns_from_links else []]

        def compute() -> tuple[str, str]:
            corpus = load_corpus(lake, self._tables, held_out) if kind.learns_from_corpus else Corpus([], [])
            if self._workers.is_remote and kind.learns_from_links:
                self._prepare(kind, corpus)
            model, figures = kind.fit(corpus, replace(self._settings, resume_key=work_key(key)), self._progress)
            record = TrainingRecord(inputs=inputs, figures=figures)
            if kind.learns_from_links:
                record.trained_on = sorted(course.labelled_video_ids - set(held_out))
                record.links, record.marks = sorted(course.links), sorted(course.marks)
                record.video_ids, record.skill_ids = sorted(course.video_ids), course.skill_ids
            with lake.scratch() as scratch:
                model.save(scratch / "model.safetensors")
                return lake.adopt(scratch / "model.safetensors", "models"), record.write(lake)

        path, record = self._work.once(
            TRAIN, key, compute, is_intact=lambda files: other_than not in files and all(map(lake.is_intact, files))
        )
        return StoredModel(name=name, path=path, record=record)

    def _prepare(self, kind: type[Model], corpus: Corpus) -> None:
        def parts() -> Iterator[Job]:
            for first in range(0, len(corpus.videos), VIDEOS_PER_PART):
                part = Corpus(corpus.videos[first : first + VIDEOS_PER_PART], [])
                yield f"read videos from {first + 1:,}", partial(kind.prepare, part, self._settings)
            for first in range(0, len(corpus.exercises), EXERCISES_PER_PART):
                part = Corpus([], corpus.exercises[first : first + EXERCISES_PER_PART])
                yield f"read exercises from {first + 1:,}", partial(kind.prepare, part, self._settings)

        jobs = list(parts())
        for done, _ in enumerate(self._workers.results(jobs), 1):
            self._progress("reading", done, len(jobs))
