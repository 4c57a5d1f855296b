"""A model that lies in a lake, with the cache of what it has encoded."""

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
from tasks.runtime.stage_cache import Stage, StageCache, in_order
from tasks.runtime.workers import StageContext, release_freed_memory
from venet.models import model_class
from venet.models.base import Encoding, Model, ModelSettings
from venet.models.content import ExerciseContent, VideoContent
from venet.vectors import stacked

COUNTED_AS = "encode"
"""The stage's name in the table `runs`."""
ITEMS_PER_JOB = {"videos": 32, "exercises": 256}
ITEMS_PER_PACK = 256
MANY_EXERCISES = 20_000


class CachedModel:
    """Has the workers encode each video and each exercise once with a stored model."""

    def __init__(self, context: StageContext, stored: StoredModel, device: str, cache: StageCache) -> None:
        lake = context.lake
        if not lake.is_intact(stored.path):
            raise LakeError(f"The model {lake.root / stored.path} is missing or damaged. Run `venet refresh`.")
        kind = model_class(stored.name)
        self.load = partial(_load, stored.name, kind.version, lake.root, stored.path, device, cache.is_read_only)
        """It can be sent to a worker, which then loads the model once."""
        self.device = device if kind.scores_on_device else "cpu"
        self._context = context
        self._stage = Stage(encodings_stage(stored.path), kind.version, np.ndarray)

    def videos(self, videos: Sequence[VideoContent], cache: StageCache) -> list[Encoding]:
        return in_order(self._encodings("videos", videos, cache))

    def exercises(self, exercises: Sequence[ExerciseContent], cache: StageCache) -> Encoding:
        """One row an exercise."""
        rows = peekable(self._encodings("exercises", exercises, cache))
        _, first_row = rows.peek()
        if sparse.issparse(first_row):
            return stacked(in_order(rows))

        # For a large course this is the largest thing in memory, so each row goes straight into it.
        if len(exercises) >= MANY_EXERCISES:
            release_freed_memory()
        matrix = np.empty((len(exercises), *first_row.shape), first_row.dtype)
        for position, row in rows:
            matrix[position] = row
        return matrix

    def _encodings(self, kind: str, items: Sequence[Any], cache: StageCache) -> Iterator[tuple[int, Encoding]]:
        cache.count(COUNTED_AS, reused=len(items))  # until they turn out to be missing
        encode = partial(self._encode, kind, cache)
        for position, stored in cache.many(self._stage, items, lambda item: [item.key], encode, ITEMS_PER_PACK):
            yield position, _from_array(stored)

    def _encode(self, kind: str, cache: StageCache, items: Sequence[Any]) -> Iterator[np.ndarray]:
        workers, size = self._context.workers, ITEMS_PER_JOB[kind]
        cache.note_device(COUNTED_AS, workers.device(self.device))
        cache.count(COUNTED_AS, reused=-len(items))
        batches = workers.in_blocks(f"encode {kind}", partial(_encode_batch, self.load, kind), items, size)
        for start in range(0, len(items), size):
            end = min(start + size, len(items))
            with cache.timed(COUNTED_AS, processed=end - start):
                batch = next(batches)
            yield from map(_as_array, batch)
            self._context.progress(f"placing {kind}", end, len(items))


@lru_cache(maxsize=2)  # the gate compares two
def _load(name: str, version: int, lake_root: Path, path: str, device: str, is_read_only: bool) -> Model:
    """`version` is here so that a model whose code has changed is loaded again."""
    cache = StageCache(Lake(lake_root), is_read_only=is_read_only)
    return model_class(name).load(lake_root / path, with_cached_vectors(ModelSettings(device=device), cache))


def _encode_batch(load_model: Callable[[], Model], kind: str, items: Sequence[Any]) -> Encoding:
    model = load_model()
    return model.encode_videos(items) if kind == "videos" else model.encode_exercises(items)


def _as_array(encoding: Encoding) -> np.ndarray:
    """The cache holds one array an item. A sparse matrix becomes a row of whole numbers, which no dense one is.

    That row has the shape, where each of the matrix's rows starts, the columns of its values, and the values' bits.
    """
    if not sparse.issparse(encoding):
        return np.asarray(encoding, np.float32)
    value_bits = encoding.data.astype(np.float32).view(np.int32)
    return np.concatenate([encoding.shape, encoding.indptr, encoding.indices, value_bits]).astype(np.int32)


def _from_array(stored: np.ndarray) -> Encoding:
    if stored.dtype != np.int32:
        return stored
    (row_count, column_count), rest = np.split(stored, [2])
    row_starts, cells = np.split(rest, [row_count + 1])
    columns, value_bits = np.split(cells, 2)
    return sparse.csr_matrix((value_bits.view(np.float32), columns, row_starts), (row_count, column_count))
