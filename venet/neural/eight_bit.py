"""A sentence encoder in 8 bits on CTranslate2. It is converted once, and later runs need not even import torch."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from more_itertools import map_reduce

from venet.cores import thread_budget
from venet.neural.devices import runs_on_cpu
from venet.vectors import unit

TOKENS_PER_BATCH = 768
PROBE = [
    "Add 3/4 and 1/8.",
    "A circle's area grows with the square of its radius, so doubling one quadruples the other.",
]
MIN_AGREEMENT = 0.98

Encode = Callable[[list[str]], np.ndarray]
_Quick = TypeVar("_Quick")
"""The function that runs a converted network: an encoder here, and a reranker in `venet.retrieval`."""


def converted_before(name: str, device: str) -> Encode | None:
    return _load_kept(name, "encoders", device, _load)


def convert(name: str, model: Any, plain: Encode) -> Encode | None:
    """None for an architecture that CTranslate2 does not know, or an encoder that pools in another way."""

    def write(folder: Path) -> None:
        _write_converted(model[0].auto_model.name_or_path, model.tokenizer, model.max_seq_length, folder)
        np.save(folder / "probe.npy", plain(PROBE))

    return _convert_and_keep(name, "encoders", write, _load)


def _load_kept(name: str, kind: str, device: str, load: Callable[[Path], _Quick]) -> _Quick | None:
    if runs_on_cpu(device):
        with suppress(Exception):  # it is missing or damaged, and tokenizers raises no narrower class
            return load(_folder(name, kind))
    return None


def _convert_and_keep(
    name: str, kind: str, write: Callable[[Path], None], load: Callable[[Path], _Quick]
) -> _Quick | None:
    with suppress(ValueError, AttributeError, RuntimeError, OSError), tempfile.TemporaryDirectory() as temporary:
        write(Path(temporary))
        quick = load(Path(temporary))
        with suppress(OSError):  # the user's cache may be read-only
            _keep(Path(temporary), _folder(name, kind))
        return quick
    return None


def _write_converted(source: str, plain_tokenizer: Any, max_tokens: int, folder: Path) -> None:
    import ctranslate2
    from tokenizers import Tokenizer
    from transformers.utils.logging import set_verbosity_error

    set_verbosity_error()  # the converter passes an argument by its old name
    ctranslate2.converters.TransformersConverter(source).convert(str(folder), force=True)
    tokenizer = Tokenizer.from_str(plain_tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    tokenizer.save(str(folder / "tokenizer.json"))


def _read_converted(folder: Path) -> tuple[Any, Any]:
    """The tokenizer and the network."""
    import ctranslate2
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    network = ctranslate2.Encoder(str(folder), compute_type="int8", inter_threads=thread_budget(), intra_threads=1)
    return tokenizer, network


def _folder(name: str, kind: str) -> Path:
    from huggingface_hub import cached_assets_path

    files = sorted(Path(name).rglob("*")) if Path(name).is_dir() else []
    identity = [name, version("ctranslate2"), [(file.name, file.stat().st_mtime_ns) for file in files]]
    return cached_assets_path("venet", kind, hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16])


def _keep(converted: Path, folder: Path) -> None:
    """Each file arrives whole, since another process may be loading them."""
    with tempfile.TemporaryDirectory(dir=folder) as partial:
        for file in converted.iterdir():
            copy = shutil.copyfile(file, Path(partial, file.name))
            copy.replace(folder / file.name)


def _load(folder: Path) -> Encode:
    threads, expected = thread_budget(), np.load(folder / "probe.npy")
    tokenizer, network = _read_converted(folder)

    def encode(texts: list[str]) -> np.ndarray:
        tokens = [each.ids for each in tokenizer.encode_batch(texts)]
        batches = _batches(tokens)

        def mean_state(batch: np.ndarray) -> np.ndarray:
            return np.array(network.forward_batch([tokens[row] for row in batch]).last_hidden_state).mean(axis=1)

        with ThreadPoolExecutor(threads) as pool:
            vectors = np.concatenate(list(pool.map(mean_state, batches)))
        in_order_of_texts = np.argsort(np.concatenate(batches))
        return vectors[in_order_of_texts]

    cosines = (unit(encode(PROBE)) * unit(expected)).sum(axis=1)
    if not cosines.min() >= MIN_AGREEMENT:
        raise ValueError("the converted encoder does not agree with the plain one")
    return encode


def _batches(tokens: list[list[int]]) -> list[np.ndarray]:
    """Positions of texts of one length. They need no padding, so a vector does not depend on the texts beside it."""
    batches = []
    for length, rows in map_reduce(range(len(tokens)), lambda row: len(tokens[row])).items():
        batch_count = min(len(rows), 1 + len(rows) * length // TOKENS_PER_BATCH)
        batches += np.array_split(rows, batch_count)
    return batches
