"""Texts to unit vectors, quickly: in 8 bits on a CPU, in half precision on a GPU, and each text once."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np

from venet.models import eight_bit
from venet.models.eight_bit import Encode
from venet.models.encoder import load_encoder
from venet.progress import Progress, ignore_progress
from venet.vectors import _split_rows, unit

CACHE_STAGE, CACHE_VERSION = "vectors", 1
TEXTS_PER_STEP = 1500
_GPU_BATCH_SIZE = 512
MAX_CHARACTERS = 5000
"""More than any encoder reads."""


class ArrayCache(Protocol):
    """A store of arrays that outlasts a run, such as a lake's work cache."""

    def get_array(self, stage: str, key: str) -> np.ndarray | None: ...

    def put_array(self, stage: str, key: str, array: np.ndarray) -> None: ...

    def discard(self, stage: str, key: str) -> None: ...


class TextEncoder:
    """A pretrained sentence encoder, which is loaded only when a text is not in the cache."""

    def __init__(self, name: str, device: str, cache: ArrayCache | None = None) -> None:
        self.name = str(Path(name).resolve()) if Path(name).is_dir() else name
        self._device, self.cache = device, cache

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """An empty text gets zeros, so it is similar to nothing."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = unit(_fastest(self.name, self._device)([text[:MAX_CHARACTERS] for text in rows]))
        if "" in rows:
            vectors[rows[""]] = 0
        return vectors[[rows[text] for text in texts]]

    def item_vectors(
        self, items: Sequence[Sequence[str]], progress: Progress = ignore_progress, label: str = "encoding"
    ) -> list[np.ndarray]:
        """For each item, the vectors of its texts. They are cached by item, and outlast any training."""
        keys = [hashlib.sha256(json.dumps([CACHE_VERSION, self.name, each]).encode()).hexdigest() for each in items]
        found = {key: self.cache.get_array(CACHE_STAGE, key) if self.cache else None for key in keys}
        pending = {key: texts for key, texts in zip(keys, items, strict=True) if found[key] is None}
        step: dict[str, Sequence[str]] = {}
        for done, (key, texts) in enumerate(pending.items(), 1):
            step[key] = texts
            if done == len(pending) or sum(map(len, step.values())) >= TEXTS_PER_STEP:
                found.update(self._encode_and_keep(step))
                progress(label, done, len(pending))
                step = {}
        # Popping frees each half-precision copy as its full one is made.
        whole = {key: np.asarray(found.pop(key), np.float32) for key in list(found)}
        return [whole[key] for key in keys]

    def _encode_and_keep(self, items: dict[str, Sequence[str]]) -> dict[str, np.ndarray]:
        vectors = self.vectors([text for texts in items.values() for text in texts]).astype(np.float16)
        arrays = dict(zip(items, _split_rows(vectors, [len(texts) for texts in items.values()]), strict=True))
        if self.cache:
            with suppress(OSError):  # a lake may be read-only
                for key, array in arrays.items():
                    self.cache.put_array(CACHE_STAGE, key, array)
        return arrays


@lru_cache(maxsize=2)  # a lake's own encoder, and the one that translates
def _fastest(name: str, device: str) -> Encode:
    if quick := eight_bit.converted_before(name, device):
        return quick
    import torch

    from venet._batches import BatchSize

    model = load_encoder(name, device)
    is_gpu = model.device.type == "cuda"
    batch_size = BatchSize(_GPU_BATCH_SIZE if is_gpu else 16)

    def plain(texts: list[str]) -> np.ndarray:
        with torch.autocast(model.device.type, torch.float16, enabled=is_gpu):
            vectors = batch_size.run(lambda size: model.encode(texts, batch_size=size, show_progress_bar=False))
        return vectors.astype(np.float32)

    if is_gpu:
        return plain
    return eight_bit.convert(name, model, plain) or plain
