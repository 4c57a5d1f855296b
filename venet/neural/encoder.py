"""The pretrained sentence encoder: in 8 bits on a CPU, and in half precision on a GPU."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from more_itertools import constrained_batches

from venet.errors import VenetError
from venet.neural import eight_bit
from venet.neural.eight_bit import Encode
from venet.progress import Progress, ignore_progress
from venet.vectors import split_rows, unit

TEXTS_PER_STEP = 1500
CPU_BATCH_SIZE, GPU_BATCH_SIZE = 16, 512
MAX_CHARACTERS = 5000
"""More than any encoder reads."""


class EncoderError(VenetError):
    """The encoder is not on this machine, and cannot be fetched."""


class TextEncoder:
    """Turns texts into unit vectors. The network is loaded only when the first text comes."""

    def __init__(self, name: str, device: str) -> None:
        self.name = str(Path(name).resolve()) if Path(name).is_dir() else name
        self.device = device

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """An empty text gets zeros, so it is similar to nothing."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = unit(_fastest(self.name, self.device)([text[:MAX_CHARACTERS] for text in rows]))
        if "" in rows:
            vectors[rows[""]] = 0
        return vectors[[rows[text] for text in texts]]

    def item_vectors(
        self, items: Sequence[Sequence[str]], progress: Progress = ignore_progress, label: str = "encoding"
    ) -> list[np.ndarray]:
        """For each item, such as a video, the vectors of its texts. In a lake, these come from the cache."""
        return [vectors.astype(np.float32) for vectors in self._in_half_precision(items, progress, label)]

    def _in_half_precision(
        self, items: Sequence[Sequence[str]], progress: Progress, label: str
    ) -> Iterator[np.ndarray]:
        """That is how a lake stores them, and a vector must not depend on whether it was stored."""
        done_count = 0
        for some in constrained_batches(items, TEXTS_PER_STEP, strict=False):
            vectors = self.vectors([text for texts in some for text in texts]).astype(np.float16)
            yield from split_rows(vectors, [len(texts) for texts in some])
            done_count += len(some)
            progress(label, done_count, len(items))


@lru_cache(maxsize=1)
def load_encoder(name: str, device: str) -> Any:
    """The plain model of sentence-transformers."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    from venet.neural.torch_devices import choose_device

    disable_progress_bar()
    chosen = str(choose_device(device))
    try:
        return SentenceTransformer(name, device=chosen)
    except Exception as error:
        raise EncoderError(
            f"The encoder {name!r} could not be loaded ({str(error).splitlines()[0]}). Check the network, or fetch it "
            "with `hf download` and set VENET_ENCODER (for other languages than English, VENET_MULTILINGUAL_ENCODER) "
            "to its folder. --model tfidf needs no encoder."
        ) from error


@lru_cache(maxsize=2)  # a lake's own encoder, and the one that translates
def _fastest(name: str, device: str) -> Encode:
    if quick := eight_bit.converted_before(name, device):
        return quick

    import torch

    from venet.neural.batches import BatchSize

    model = load_encoder(name, device)
    is_gpu = model.device.type == "cuda"
    batch_size = BatchSize(GPU_BATCH_SIZE if is_gpu else CPU_BATCH_SIZE)

    def plain(texts: list[str]) -> np.ndarray:
        with torch.autocast(model.device.type, torch.float16, enabled=is_gpu):
            vectors = batch_size.run(lambda size: model.encode(texts, batch_size=size, show_progress_bar=False))
        return vectors.astype(np.float32)

    if is_gpu:
        return plain
    return eight_bit.convert(name, model, plain) or plain
