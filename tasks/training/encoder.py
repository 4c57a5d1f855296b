"""Encoding each video and each exercise once, with a stored model."""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from more_itertools import peekable
from scipy import sparse

from storage.cache import encodings_stage
from storage.errors import LakeError
from storage.lake import Lake
from storage.manifest import StoredModel
from tasks.matching.cached_encoder import with_cached_vectors
from tasks.runtime.memory import release_freed_memory
from tasks.runtime.stage_cache import Stage, StageCache
from tasks.runtime.workers import IN_PROCESS, Workers
from tasks.training.contents import content_key
from venet.models import model_class
from venet.models.base import Encoding, Model, ModelSettings
from venet.models.content import ExerciseContent, VideoContent
from venet.progress import Progress
from venet.vectors import stacked

STAGE = "encode"
BATCH_SIZES = {"videos": 32, "exercises": 256}
_MANY_EXERCISES = 20_000


class Encoder:
    """A stored model, with the cache of what it has encoded."""

    def __init__(
        self, cache: StageCache, stored: StoredModel, device: str, progress: Progress, workers: Workers = IN_PROCESS
    ) -> None:
        lake = cache.lake
        if not lake.is_intact(stored.path):
            raise LakeError(f"The model {lake.root / stored.path} is missing or damaged. Run `venet refresh`.")
        self.load_model = partial(_load_model, stored.name, lake.root / stored.path, lake.root, device)
        """It can be sent to a worker, which then loads the model once."""
        self._cache, self._progress, self._workers = cache, progress, workers
        self._cache_stage = encodings_stage(stored.path)
        self._model_version = model_class(stored.name).version
        self._device = device if model_class(stored.name)._scores_on_device else "cpu"

    @property
    def model(self) -> Model:
        return self.load_model()

    def videos(self, videos: Sequence[VideoContent]) -> list[Encoding]:
        by_position = dict(self._encodings("videos", videos))
        return [by_position[position] for position in range(len(videos))]

    def exercises(self, exercises: Sequence[ExerciseContent]) -> Encoding:
        """One row an exercise."""
        if not exercises:
            return None
        rows = peekable(self._encodings("exercises", exercises))
        _, first_row = rows.peek()
        if sparse.issparse(first_row):
            by_position = dict(rows)
            return stacked([by_position[position] for position in range(len(exercises))])
        # For a large course this is the largest thing in memory, so each row goes straight into it.
        if len(exercises) >= _MANY_EXERCISES:
            release_freed_memory()
        matrix = np.empty((len(exercises), *first_row.shape), first_row.dtype)
        for position, row in rows:
            matrix[position] = row
        return matrix

    def _encodings(self, kind: str, items: Sequence[Any]) -> Iterator[tuple[int, Encoding]]:
        """Each item's position and its encoding: first the cached ones, then the others."""
        stage = Stage(self._cache_stage, self._model_version, np.ndarray)

        def encode(missing: list[Any]) -> Iterator[np.ndarray]:
            return map(_packed, self._encode(kind, missing))

        for position, stored in self._cache.many(stage, items, lambda item: [content_key(item)], encode, 256):
            yield position, _unpacked(stored)

    def _encode(self, kind: str, items: Sequence[Any]) -> Iterator[Encoding]:
        if items:
            self._cache.note_device(STAGE, self._workers.device(self._device))
        job, size = partial(_encode_batch, self.load_model, kind), BATCH_SIZES[kind]
        batches = self._workers.in_blocks(f"encode {kind}", job, items, size)
        for start in range(0, len(items), size):
            end = min(start + size, len(items))
            with self._cache.timed(STAGE, processed=end - start):
                batch = next(batches)
            yield from batch
            self._progress(f"placing {kind}", end, len(items))


@lru_cache(maxsize=1)
def _load_model(name: str, path: Path, lake_root: Path, device: str) -> Model:
    return model_class(name).load(path, with_cached_vectors(ModelSettings(device=device), StageCache(Lake(lake_root))))


def _encode_batch(load_model: Callable[[], Model], kind: str, items: Sequence[Any]) -> Encoding:
    model = load_model()
    return model.encode_videos(items) if kind == "videos" else model.encode_exercises(items)


def _packed(encoding: Encoding) -> np.ndarray:
    """The cache holds one array an item. A sparse matrix becomes a row of whole numbers, which no dense one is.

    That row has the shape, where each of the matrix's rows starts, the columns of its values, and the values' bits.
    """
    if not sparse.issparse(encoding):
        return np.asarray(encoding)
    value_bits = encoding.data.astype(np.float32).view(np.int32)
    return np.concatenate([encoding.shape, encoding.indptr, encoding.indices, value_bits]).astype(np.int32)


def _unpacked(stored: np.ndarray) -> Encoding:
    if stored.dtype != np.int32:
        return stored
    (row_count, column_count), rest = np.split(stored, [2])
    row_starts, cells = np.split(rest, [row_count + 1])
    columns, value_bits = np.split(cells, 2)
    return sparse.csr_matrix((value_bits.view(np.float32), columns, row_starts), (row_count, column_count))
