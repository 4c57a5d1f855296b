"""Encoding each video and each exercise once, with a stored model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from storage.cache import ENCODINGS_FOLDER, WorkCache, encodings_stage, work_key
from storage.errors import LakeError
from storage.manifest import StoredModel
from tasks.contents import content_key
from tasks.work import Work
from tasks.workers import IN_PROCESS, Workers
from venet.models import model_class
from venet.models.base import Encoding, Model
from venet.models.content import ExerciseContent, VideoContent
from venet.progress import Progress
from venet.vectors import stacked

STAGE = ENCODINGS_FOLDER
BATCH_SIZES = {"videos": 32, "exercises": 256}


class Encoder:
    def __init__(
        self, work: Work, stored: StoredModel, device: str, progress: Progress, workers: Workers = IN_PROCESS
    ) -> None:
        if not work.lake.is_intact(stored.path):
            raise LakeError(f"The model {work.lake.root / stored.path} is missing or damaged. Run `venet refresh`.")
        self.load_model = partial(_load_model, stored.name, work.lake.root / stored.path, work.lake.cache_path, device)
        """It can be sent to a worker, which then loads the model once."""
        self._work, self._progress, self._workers = work, progress, workers
        self._stage, self._version = encodings_stage(stored.path), model_class(stored.name).version

    @property
    def model(self) -> Model:
        return self.load_model()

    def videos(self, videos: Sequence[VideoContent]) -> list[Encoding]:
        found = dict(self._each("videos", videos))
        return [found[position] for position in range(len(videos))]

    def exercises(self, exercises: Sequence[ExerciseContent]) -> Encoding:
        """Dense rows go straight into their matrix, which for a large course is the largest thing in memory."""
        rows: Any = None
        for position, row in self._each("exercises", exercises):
            if rows is None:
                is_sparse = sparse.issparse(row)
                rows = [None] * len(exercises) if is_sparse else np.empty((len(exercises), *row.shape), row.dtype)
            rows[position] = row
        return stacked(rows) if isinstance(rows, list) else rows

    def _each(self, kind: str, items: Sequence[Any]) -> Iterator[tuple[int, Encoding]]:
        cache, pending = self._work.cache, defaultdict(list)
        for position, item in enumerate(items):
            key = work_key(self._version, content_key(item))
            if (stored := cache.get_array(self._stage, key)) is None:
                pending[key].append(position)
            else:
                yield position, _unpacked(stored)
        self._work.count(STAGE, reused=len(items) - len(pending))
        keys, size, label = list(pending), BATCH_SIZES[kind], f"encoding {kind}"
        batches = {first: keys[first : first + size] for first in range(0, len(keys), size)}
        jobs = (
            (
                f"encode {kind} from {first + 1:,}",
                partial(_encode, self.load_model, kind, [items[pending[key][0]] for key in batch]),
            )
            for first, batch in batches.items()
        )
        results = self._workers.results(jobs)
        for first, batch in batches.items():
            self._progress(label, first, len(keys))
            with self._work.timed(STAGE, processed=len(batch)):
                encodings = next(results)
            for key, encoding in zip(batch, encodings, strict=True):
                with suppress(OSError):  # `venet match` may have a lake that it can only read
                    cache.put_array(self._stage, key, _packed(encoding))
                yield from ((position, encoding) for position in pending[key])
        self._progress(label, len(keys), len(keys))


@lru_cache(maxsize=1)
def _load_model(name: str, path: Path, cache_path: Path, device: str) -> Model:
    model = model_class(name).load(path, device)
    model.use_cache(WorkCache(cache_path))
    return model


def _encode(load_model: "partial[Model]", kind: str, items: Sequence[Any]) -> Encoding:
    model = load_model()
    return model.encode_videos(items) if kind == "videos" else model.encode_exercises(items)


def _packed(encoding: Encoding) -> np.ndarray:
    """A sparse encoding becomes one row of whole numbers, which no dense one is."""
    if not sparse.issparse(encoding):
        return np.asarray(encoding)
    values = encoding.data.astype(np.float32).view(np.int32)
    return np.concatenate([encoding.shape, encoding.indptr, encoding.indices, values]).astype(np.int32)


def _unpacked(stored: np.ndarray) -> Encoding:
    if stored.dtype != np.int32:
        return stored
    shape, starts, cells = np.split(stored, [2, 3 + stored[0]])
    columns, values = np.split(cells, 2)
    return sparse.csr_matrix((values.view(np.float32), columns, starts), tuple(shape))
