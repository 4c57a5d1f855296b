"""A sentence encoder in 8 bits on CTranslate2. It is converted once, and later runs need not even import torch."""

import hashlib
import json
import tempfile
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from venet.cores import thread_budget
from venet.vectors import unit

TOKENS_PER_BATCH = 768
PROBE = [
    "Add 3/4 and 1/8.",
    "A circle's area grows with the square of its radius, so doubling one quadruples the other.",
]
MIN_AGREEMENT = 0.98

Encode = Callable[[list[str]], np.ndarray]


def converted_before(name: str, device: str) -> Encode | None:
    if _runs_on_cpu(device):
        with suppress(Exception):  # it is missing or damaged, and tokenizers raises no narrower class
            return _load(_folder(name))
    return None


def convert(name: str, model: Any, plain: Encode) -> Encode | None:
    """None for an architecture that CTranslate2 does not know, or an encoder that pools in another way."""
    with suppress(ValueError, AttributeError, RuntimeError, OSError), tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        _write_converted(model[0].auto_model.name_or_path, model.tokenizer, model.max_seq_length, folder)
        np.save(folder / "probe.npy", plain(PROBE))
        quick = _load(folder)
        with suppress(OSError):  # the user's cache may be read-only
            _keep(folder, _folder(name))
        return quick
    return None


def _runs_on_cpu(device: str) -> bool:
    import ctranslate2

    return device == "cpu" or (device == "auto" and not ctranslate2.get_cuda_device_count())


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
    return tokenizer, ctranslate2.Encoder(
        str(folder), compute_type="int8", inter_threads=thread_budget(), intra_threads=1
    )


def _folder(name: str, kind: str = "encoders") -> Path:
    from huggingface_hub import cached_assets_path

    files = sorted(Path(name).rglob("*")) if Path(name).is_dir() else []
    identity = [name, version("ctranslate2"), [(file.name, file.stat().st_mtime_ns) for file in files]]
    return cached_assets_path("venet", kind, hashlib.sha256(json.dumps(identity).encode()).hexdigest()[:16])


def _keep(converted: Path, folder: Path) -> None:
    """Each file arrives whole, since another process may be loading them."""
    with tempfile.TemporaryDirectory(dir=folder) as partial:
        for file in converted.iterdir():
            (copy := Path(partial, file.name)).write_bytes(file.read_bytes())
            copy.replace(folder / file.name)


def _load(folder: Path) -> Encode:
    threads, expected = thread_budget(), np.load(folder / "probe.npy")
    tokenizer, network = _read_converted(folder)

    def encode(texts: list[str]) -> np.ndarray:
        tokens = [each.ids for each in tokenizer.encode_batch(texts)]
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

    if not (unit(encode(PROBE)) * unit(expected)).sum(axis=1).min() >= MIN_AGREEMENT:
        raise ValueError("the converted encoder does not agree with the plain one")
    return encode
