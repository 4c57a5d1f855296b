"""The sentence encoder with the lake's cache in front of it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from tasks.runtime.stage_cache import Stage, StageCache, in_order
from venet.models.base import ModelSettings
from venet.neural.encoder import TextEncoder
from venet.progress import Progress, ignore_progress

VECTORS = Stage("vectors", version=2, result_type=np.ndarray)
ITEMS_PER_PACK = 250


class CachedEncoder(TextEncoder):
    """Encodes each item's texts once. The vectors outlast any training, and all models and stages share them."""

    def __init__(self, name: str, device: str, cache: StageCache) -> None:
        super().__init__(name, device)
        self._cache = cache

    def item_vectors(
        self, items: Sequence[Sequence[str]], progress: Progress = ignore_progress, label: str = "encoding"
    ) -> list[np.ndarray]:
        encode = partial(self._in_half_precision, progress=progress, label=label)
        found = self._cache.many(VECTORS, items, lambda texts: [self.name, texts], encode, ITEMS_PER_PACK)
        return in_order((position, vectors.astype(np.float32)) for position, vectors in found)


def with_cached_vectors(settings: ModelSettings, cache: StageCache) -> ModelSettings:
    return replace(settings, open_encoder=partial(CachedEncoder, cache=cache))
