"""The sentence encoder with the lake's cache in front of it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from storage.cache import PACKS_FOLDER
from tasks.runtime.stage_cache import Stage, StageCache, in_order
from venet.models.base import ModelSettings
from venet.models.content import VideoContent
from venet.neural.devices import runs_on_cpu
from venet.neural.encoder import TextEncoder
from venet.progress import Progress, ignore_progress

VECTORS = Stage("vectors", version=2, result_type=np.ndarray)
"""Those that a CPU has made, with a network in 8 bits."""
GPU_VECTORS = VECTORS._replace(name="vectors in half precision")
ITEMS_PER_PACK = 250

_Items = Sequence[Sequence[str]]
_Encode = Callable[[_Items], Iterable[np.ndarray]]


class CachedEncoder(TextEncoder):
    """Encodes each item's texts once. The vectors outlast any training, and all models and stages share them.

    A GPU never takes the vectors of a CPU. A CPU does take a GPU's, which are more exact, so that a search need not
    encode a course again that a GPU has scored.
    """

    def __init__(self, name: str, device: str, cache: StageCache) -> None:
        super().__init__(name, device)
        self._cache = cache

    def item_vectors(
        self, items: Sequence[Sequence[str]], progress: Progress = ignore_progress, label: str = "encoding"
    ) -> list[np.ndarray]:
        encode = partial(self._in_half_precision, progress=progress, label=label)

        def through(cache: StageCache, stage: Stage[np.ndarray], compute: _Encode, wanted: _Items) -> list[np.ndarray]:
            found = cache.many(stage, wanted, lambda texts: [self.name, texts], compute, ITEMS_PER_PACK)
            return in_order((position, vectors.astype(np.float32)) for position, vectors in found)

        if not runs_on_cpu(self.device):
            return through(self._cache, GPU_VECTORS, encode, items)
        on_cpu = partial(through, self._cache, VECTORS, encode)
        if not (self._cache.lake.cache_path / PACKS_FOLDER / GPU_VECTORS.name).is_dir():
            return on_cpu(items)
        return through(StageCache(self._cache.lake, is_read_only=True), GPU_VECTORS, on_cpu, items)


def video_inputs(encoder_name: str | None, video: VideoContent) -> list[str | None]:
    """The inputs of all that is cached of a video's sentence vectors."""
    return [encoder_name, video.key]


def with_cached_vectors(settings: ModelSettings, cache: StageCache) -> ModelSettings:
    return replace(settings, open_encoder=partial(CachedEncoder, cache=cache))
