"""Freeing a forgotten source's vectors. They lie in packs with all others, so each pack keeps what is still needed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from storage.cache import Packs, encodings_stage
from storage.lake import Lake
from storage.manifest import Manifest
from tasks.catalog.catalog import Catalog
from tasks.matching.cached_encoder import GPU_VECTORS, VECTORS, video_inputs
from tasks.matching.snapshot_matcher import FORWARD_INDEXES
from tasks.runtime.stage_cache import Stage
from tasks.scoring.copies import SKETCHES, sketch_inputs
from tasks.scoring.library import LECTURE_STEMS, load_library, openings, stem_inputs
from tasks.scoring.vectors import VIDEO_VECTOR
from tasks.training.item_readings import PLAIN_TEXTS, plain_text_inputs
from venet.models import model_class
from venet.models.base import ModelSettings
from venet.models.content import TrainingCorpus
from venet.models.untrained import UntrainedModel
from venet.neural.encoder import TextEncoder
from venet.progress import Progress, ignore_progress
from venet.retrieval.features import video_vectors


class _Asked(TextEncoder):
    """An encoder that only notes the texts that it is asked for."""

    def __init__(self, name: str) -> None:
        super().__init__(name, "cpu")
        self.items: list[Sequence[str]] = []

    def item_vectors(
        self, items: Sequence[Sequence[str]], progress: Progress = ignore_progress, label: str = ""
    ) -> list[np.ndarray]:
        self.items += items
        return [np.zeros((len(texts), 1), np.float32) for texts in items]


def free_packed_vectors(lake: Lake, manifest: Manifest) -> None:
    """Keeps those of the snapshot's items. One that is freed by mistake is only encoded again."""
    needed: dict[str, set[str]] = defaultdict(set)
    for course in manifest.each_course().values():
        for stage, inputs in _needed_vectors(Catalog(lake, course.tables), course):
            needed[stage.name].update(map(stage.key, inputs))
    for name, keys in needed.items():
        Packs(lake.cache_path, name).keep_only(keys)


def _needed_vectors(catalog: Catalog, manifest: Manifest) -> Iterator[tuple[Stage[Any], list[list[Any]]]]:
    """For each stage that caches vectors or words, the inputs that one course has."""
    if model := manifest.model:
        stage = Stage[np.ndarray](encodings_stage(model.path), model_class(model.name).version)
        yield stage, [[item.key] for items in (catalog.videos, catalog.exercises) for item in items]
    reading = manifest.reading
    encoder_name = reading.encoder if reading else None
    of_videos = [video_inputs(encoder_name, video) for video in catalog.videos]
    yield VIDEO_VECTOR, of_videos
    yield FORWARD_INDEXES, of_videos
    yield SKETCHES, [sketch_inputs(video.key) for video in catalog.videos]
    yield PLAIN_TEXTS, [*map(plain_text_inputs, catalog.exercises)]
    _, library = load_library(catalog.lake, manifest.tables)
    yield LECTURE_STEMS, [*map(stem_inputs, library.lectures)]
    if encoder_name:
        names = {encoder_name, str(manifest.settings.get("encoder"))}  # related videos may use the second
        items = [*_needed_texts(catalog, manifest, _Asked(encoder_name)), *openings(library)]
        for stage in (VECTORS, GPU_VECTORS):
            yield stage, [[name, each] for name in names for each in items]


def _needed_texts(catalog: Catalog, manifest: Manifest, encoder: _Asked) -> list[Sequence[str]]:
    if manifest.model:
        settings = ModelSettings(open_encoder=lambda name, device: encoder)
        model_class(manifest.model.name).prepare(TrainingCorpus(catalog.videos, catalog.exercises), settings)
    if catalog.exercises:
        UntrainedModel(None, encoder).encode_exercises(catalog.exercises)
    video_vectors(encoder, catalog.transcripts.all())
    return encoder.items
