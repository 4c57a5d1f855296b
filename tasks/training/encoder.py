"""Encoding each video and each exercise once, with a stored model."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from more_itertools import first, peekable
from scipy import sparse

from storage.cache import ENCODINGS_FOLDER, WorkCache, encodings_stage, work_key
from storage.errors import LakeError
from storage.manifest import StoredModel
from tasks.runtime._memory import release_freed_memory
from tasks.runtime.work import Work
from tasks.runtime.workers import IN_PROCESS, Workers
from tasks.training.contents import content_key
from venet.models import model_class
from venet.models.base import Encoding, Model
from venet.models.content import ExerciseContent, VideoContent
from venet.progress import Progress
from venet.vectors import stacked

STAGE = ENCODINGS_FOLDER
BATCH_SIZES = {"videos": 32, "exercises": 256}
_MANY_EXERCISES = 20_000


class Encoder:
    """A stored model, with the cache of what it has encoded."""

    def __init__(
        self, work: Work, stored: StoredModel, device: str, progress: Progress, workers: Workers = IN_PROCESS
    ) -> None:
        lake = work.lake
        if not lake.is_intact(stored.path):
            raise LakeError(f"The model {lake.root / stored.path} is missing or damaged. Run `venet refresh`.")
        self.load_model = partial(_load_model, stored.name, lake.root / stored.path, lake.cache_path, device)
        """It can be sent to a worker, which then loads the model once."""
        self._work, self._progress, self._workers = work, progress, workers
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
        missing: dict[str, list[int]] = defaultdict(list)  # items with the same content share a key
        for position, item in enumerate(items):
            key = work_key(self._model_version, content_key(item))
            stored = self._work.cache.get_array(self._cache_stage, key)
            if stored is None:
                missing[key].append(position)
            else:
                yield position, _unpacked(stored)
        self._work.count(STAGE, reused=len(items) - len(missing))

        distinct_items = [items[first(positions)] for positions in missing.values()]
        for key, encoding in zip(missing, self._encode(kind, distinct_items), strict=True):
            with suppress(OSError):  # `venet match` may have a lake that it can only read
                self._work.cache.put_array(self._cache_stage, key, _packed(encoding))
            for position in missing[key]:
                yield position, encoding

    def _encode(self, kind: str, items: Sequence[Any]) -> Iterator[Encoding]:
        if items:
            self._work.note_device(STAGE, self._workers.device(self._device))
        job, size = partial(_encode_batch, self.load_model, kind), BATCH_SIZES[kind]
        batches = self._workers.in_blocks(f"encode {kind}", job, items, size)
        for start in range(0, len(items), size):
            end = min(start + size, len(items))
            with self._work.timed(STAGE, processed=end - start):
                batch = next(batches)
            yield from batch
            self._progress(f"placing {kind}", end, len(items))


@lru_cache(maxsize=1)
def _load_model(name: str, path: Path, cache_path: Path, device: str) -> Model:
    model = model_class(name).load(path, device)
    model.use_cache(WorkCache(cache_path))
    return model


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
