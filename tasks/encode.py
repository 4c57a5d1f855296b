"""Encoding each video and each exercise once, with a stored model."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from scipy import sparse

from storage.cache import work_key
from storage.errors import LakeError
from storage.manifest import StoredModel
from tasks.contents import content_key
from tasks.work import Work
from venet.models import model_class
from venet.models.base import Encoding
from venet.models.content import ExerciseContent, VideoContent
from venet.progress import Progress

STAGE = "encode"
VIDEOS_PER_BATCH, EXERCISES_PER_BATCH = 32, 256


class Encoder:
    def __init__(self, work: Work, stored: StoredModel, device: str, progress: Progress) -> None:
        if not work.lake.is_intact(stored.path):
            raise LakeError(f"The model {work.lake.root / stored.path} is missing or damaged. Run `venet refresh`.")
        self.model = model_class(stored.name).load(work.lake.root / stored.path, device)
        self.model.use_cache(work.cache)
        self._work, self._progress = work, progress
        self._model_key = work_key(stored.name, stored.path, self.model.version)

    def videos(self, videos: Sequence[VideoContent]) -> list[Encoding]:
        return self._each("encoding videos", videos, self.model.encode_videos, VIDEOS_PER_BATCH)

    def exercises(self, exercises: Sequence[ExerciseContent]) -> Encoding:
        rows = self._each("encoding exercises", exercises, self.model.encode_exercises, EXERCISES_PER_BATCH)
        return sparse.vstack(rows, format="csr") if sparse.issparse(rows[0]) else np.stack(rows)

    def _each(self, label: str, items: Sequence[Any], encode: Callable[[Any], Any], batch_size: int) -> list[Encoding]:
        keys = [work_key(self._model_key, content_key(item)) for item in items]
        is_cached = not self.model.learns_from_corpus
        found = {key: self._work.cache.get_array(STAGE, key) if is_cached else None for key in keys}
        pending = list({key: item for key, item in zip(keys, items, strict=True) if found[key] is None}.items())
        self._work.count(STAGE, reused=len(items) - len(pending))
        for first in range(0, len(pending), batch_size):
            self._progress(label, first, len(pending))
            batch = dict(pending[first : first + batch_size])
            with self._work.timed(STAGE, processed=len(batch)):
                found.update(zip(batch, encode(list(batch.values())), strict=True))
            for key in batch if is_cached else ():
                with suppress(OSError):  # `venet match` may have a lake that it can only read
                    self._work.cache.put_array(STAGE, key, np.asarray(found[key]))
        self._progress(label, len(pending), len(pending))
        return [found[key] for key in keys]
