"""Texts to unit vectors, quickly: in 8 bits on a CPU, in half precision on a GPU, and each text once."""

import hashlib
import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from venet.cores import thread_budget
from venet.models.encoder import load_encoder
from venet.progress import Progress, ignore_progress
from venet.vectors import unit

CACHE_STAGE, CACHE_VERSION = "vectors", 1
TOKENS_PER_BATCH = 768
TEXTS_PER_STEP = 1500
MAX_CHARACTERS = 5000
"""More than any encoder reads."""
PROBE = [
    "Add 3/4 and 1/8.",
    "A circle's area grows with the square of its radius, so doubling one quadruples the other.",
]
MIN_AGREEMENT = 0.98

Encode = Callable[[list[str]], np.ndarray]


class ArrayCache(Protocol):
    def get_array(self, stage: str, key: str) -> np.ndarray | None: ...

    def put_array(self, stage: str, key: str, array: np.ndarray) -> None: ...


class TextEncoder:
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

    def item_vectors(self, items: Sequence[Sequence[str]], progress: Progress = ignore_progress) -> list[np.ndarray]:
        """For each item, the vectors of its texts. They are cached by item, and outlast any training."""
        keys = [hashlib.sha256(json.dumps([CACHE_VERSION, self.name, each]).encode()).hexdigest() for each in items]
        found = {key: self.cache.get_array(CACHE_STAGE, key) if self.cache else None for key in keys}
        pending = {key: texts for key, texts in zip(keys, items, strict=True) if found[key] is None}
        step: dict[str, Sequence[str]] = {}
        for done, (key, texts) in enumerate(pending.items(), 1):
            step[key] = texts
            if done == len(pending) or sum(map(len, step.values())) >= TEXTS_PER_STEP:
                found.update(self._encode_and_keep(step))
                progress("encoding", done, len(pending))
                step = {}
        return [np.asarray(found[key], np.float32) for key in keys]

    def _encode_and_keep(self, items: dict[str, Sequence[str]]) -> dict[str, np.ndarray]:
        vectors = self.vectors([text for texts in items.values() for text in texts]).astype(np.float16)
        arrays = dict(zip(items, np.split(vectors, np.cumsum([*map(len, items.values())])[:-1]), strict=True))
        if self.cache:
            with suppress(OSError):  # a lake may be read-only
                for key, array in arrays.items():
                    self.cache.put_array(CACHE_STAGE, key, array)
        return arrays


@lru_cache(maxsize=1)
def _fastest(name: str, device: str) -> Encode:
    import torch

    model = load_encoder(name, device)

    def plain(texts: list[str]) -> np.ndarray:
        is_gpu = model.device.type == "cuda"
        with torch.autocast(model.device.type, torch.float16, enabled=is_gpu):
            return model.encode(texts, batch_size=256 if is_gpu else 16, show_progress_bar=False).astype(np.float32)

    if model.device.type == "cpu":
        # CTranslate2 knows only some architectures, and the probe catches an encoder that pools in another way.
        with suppress(ValueError, AttributeError, RuntimeError, OSError):
            quick = _in_eight_bits(model)
            if (unit(quick(PROBE)) * unit(plain(PROBE))).sum(axis=1).min() >= MIN_AGREEMENT:
                return quick
    return plain


def _in_eight_bits(model: Any) -> Encode:
    import ctranslate2
    from transformers.utils.logging import set_verbosity_error

    set_verbosity_error()  # the converter passes an argument by its old name
    threads = thread_budget()
    with tempfile.TemporaryDirectory() as folder:
        source = model[0].auto_model.name_or_path
        ctranslate2.converters.TransformersConverter(source).convert(folder, force=True)
        network = ctranslate2.Encoder(folder, compute_type="int8", inter_threads=threads, intra_threads=1)

    def encode(texts: list[str]) -> np.ndarray:
        tokens = model.tokenizer(texts, truncation=True, max_length=model.max_seq_length)["input_ids"]
        # Texts of one length need no padding, so a vector does not depend on the texts beside it.
        by_length = defaultdict(list)
        for row, ids in enumerate(tokens):
            by_length[len(ids)].append(row)
        batches = [
            batch
            for length, rows in by_length.items()
            for batch in np.array_split(rows, min(len(rows), 1 + len(rows) * length // TOKENS_PER_BATCH))
        ]

        def mean_state(batch: np.ndarray) -> np.ndarray:
            return np.array(network.forward_batch([tokens[row] for row in batch]).last_hidden_state).mean(axis=1)

        with ThreadPoolExecutor(threads) as pool:
            return np.concatenate([*pool.map(mean_state, batches)])[np.argsort(np.concatenate(batches))]

    return encode
