"""Running a pretrained network the fastest way: in half precision on a GPU, and in 8 bits on a CPU.

A network is converted for CTranslate2 once, and later runs on a CPU need not even import torch.
"""

import hashlib
import json
import os
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from venet.allocator import reuse_freed_memory
from venet.cores import thread_budget
from venet.neural.devices import runs_on_cpu

Predict = Callable[[Sequence[Any]], np.ndarray]
"""Runs a network: from texts to their vectors, or from pairs of texts to their logits."""

# While transformers loads a model it changes torch's defaults for the whole process, and two tasks may run at once.
_LOADING = threading.Lock()


@dataclass(frozen=True)
class NetworkKind:
    """How one kind of pretrained network, such as the encoders, is loaded, run and converted."""

    cache_folder: str
    cpu_batch_size: int
    gpu_batch_size: int
    load_plain: Callable[[str, str], Any]
    """From a name and a device to the model of sentence-transformers."""
    run_plain: Callable[[Any, Sequence[Any], int], np.ndarray]
    """Takes that model, its inputs and a batch size."""
    write_eight_bit: Callable[[Any, Predict, Path], None]
    """Converts that model into a folder, with what it predicts for a probe."""
    load_eight_bit: Callable[[Path], Predict]
    """Loads that folder. Raises ValueError unless it agrees on the probe."""


def load_fastest(kind: NetworkKind, name: str, device: str) -> Predict:
    """The network in 8 bits. On a GPU, or if it cannot be converted faithfully, it is run as it is."""
    if runs_on_cpu(device):
        with suppress(Exception):  # it is missing or damaged, and tokenizers raises no narrower class
            return kind.load_eight_bit(_cache_folder(kind, name))
    with _LOADING:
        _tell_of_download(name)
        return _load_with_torch(kind, name, device)


def _tell_of_download(name: str) -> None:
    from huggingface_hub import try_to_load_from_cache

    with suppress(ValueError):  # it is no name of the hub's, which loading it will say
        if not Path(name).is_dir() and try_to_load_from_cache(name, "config.json") is None:
            print(f"Downloading {name}. That happens once, and may take some minutes.", file=sys.stderr)


def _load_with_torch(kind: NetworkKind, name: str, device: str) -> Predict:
    import torch

    from venet.neural.batches import BatchSize

    model = kind.load_plain(name, device)
    is_gpu = model.device.type == "cuda"
    batch_size = BatchSize(kind.gpu_batch_size if is_gpu else kind.cpu_batch_size)

    def plain(inputs: Sequence[Any]) -> np.ndarray:
        with torch.autocast(model.device.type, torch.float16, enabled=is_gpu):
            outputs = batch_size.run(lambda size: kind.run_plain(model, inputs, size))
        return outputs.astype(np.float32)

    if is_gpu:
        return plain
    return _convert(kind, name, model, plain) or plain


def write_converted(source: str, plain_tokenizer: Any, max_tokens: int, folder: Path) -> None:
    """Write a transformer and its tokenizer for CTranslate2."""
    _use_widest_instructions()
    import ctranslate2
    from tokenizers import Tokenizer
    from transformers.utils.logging import set_verbosity_error

    set_verbosity_error()  # the converter passes an argument by its old name
    ctranslate2.converters.TransformersConverter(source).convert(str(folder), force=True)
    tokenizer = Tokenizer.from_str(plain_tokenizer.backend_tokenizer.to_str())
    tokenizer.no_padding()
    tokenizer.enable_truncation(max_tokens)
    tokenizer.save(str(folder / "tokenizer.json"))


def read_converted(folder: Path) -> tuple[Any, Any]:
    """The tokenizer, and the transformer in 8 bits."""
    reuse_freed_memory()
    _use_widest_instructions()
    import ctranslate2
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    network = ctranslate2.Encoder(str(folder), compute_type="int8", inter_threads=thread_budget(), intra_threads=1)
    return tokenizer, network


def feeding_threads() -> ThreadPoolExecutor:
    """Two for each thread of a converted network, so that its next input is already waiting when it has finished."""
    return ThreadPoolExecutor(2 * thread_budget())


def _use_widest_instructions() -> None:
    """CTranslate2 takes AVX-512 only when it is told to, before its first use. That makes a network a sixth quicker."""
    extensions = np.show_config("dicts").get("SIMD Extensions", {})
    if {"X86_V4", "AVX512_SKX"}.intersection(extensions.get("found", ())):  # NumPy has had both names for it
        os.environ.setdefault("CT2_FORCE_CPU_ISA", "AVX512")


def _convert(kind: NetworkKind, name: str, model: Any, plain: Predict) -> Predict | None:
    """The model in 8 bits, kept for later runs. None if CTranslate2 is absent, cannot convert it or alters it."""
    with (
        suppress(ImportError, ValueError, AttributeError, RuntimeError, OSError),
        tempfile.TemporaryDirectory() as temporary,
    ):
        kind.write_eight_bit(model, plain, Path(temporary))
        converted = kind.load_eight_bit(Path(temporary))
        with suppress(OSError):  # the user's cache may be read-only
            _keep(Path(temporary), _cache_folder(kind, name))
        return converted
    return None


def _cache_folder(kind: NetworkKind, name: str) -> Path:
    from huggingface_hub import cached_assets_path

    files = sorted(Path(name).rglob("*")) if Path(name).is_dir() else []
    identity = [name, version("ctranslate2"), [(file.name, file.stat().st_mtime_ns) for file in files]]
    digest = hashlib.sha256(json.dumps(identity).encode()).hexdigest()
    return cached_assets_path("venet", kind.cache_folder, digest[:16])


def _keep(converted: Path, folder: Path) -> None:
    """Copy the files into the cache. Each arrives whole, since another process may be loading them."""
    with tempfile.TemporaryDirectory(dir=folder) as partial:
        for file in converted.iterdir():
            copy = shutil.copyfile(file, Path(partial, file.name))
            copy.replace(folder / file.name)
