"""The pretrained sentence encoder: in 8 bits on a CPU, and in half precision on a GPU."""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from more_itertools import constrained_batches, map_reduce

from venet.errors import VenetError
from venet.neural.inference import NetworkKind, Predict, feeding_threads, load_fastest, read_converted, write_converted
from venet.progress import Progress, ignore_progress
from venet.vectors import split_rows, unit

TEXTS_PER_STEP = 1500
TEXTS_PER_QUERY = 3
TOKENS_PER_BATCH = 768
MAX_CHARACTERS = 5000
"""More than any encoder reads."""
PROBE = [
    "Add 3/4 and 1/8.",
    "A circle's area grows with the square of its radius, so doubling one quadruples the other.",
]
MIN_AGREEMENT = 0.98
"""An encoder that pools in another way than by the mean falls short of this cosine in 8 bits."""


class EncoderError(VenetError):
    """The encoder is not on this machine, and cannot be fetched."""


class TextEncoder:
    """Turns texts into unit vectors. The network is loaded only when the first text comes."""

    def __init__(self, name: str, device: str) -> None:
        self.name = str(Path(name).resolve()) if Path(name).is_dir() else name
        self.device = device

    def vectors(self, texts: Sequence[str]) -> np.ndarray:
        """A row for each text. An empty text gets zeros, so it is similar to nothing."""
        rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        predict = _predict_query if len(rows) <= TEXTS_PER_QUERY else _predict
        vectors = unit(predict(self.name, self.device, tuple(text[:MAX_CHARACTERS] for text in rows)))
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
        """The vectors as a lake stores them, since a vector must not depend on whether it was stored."""
        done_count = 0
        for some in constrained_batches(items, TEXTS_PER_STEP, strict=False):
            vectors = self.vectors([text for texts in some for text in texts]).astype(np.float16)
            yield from split_rows(vectors, [len(texts) for texts in some])
            done_count += len(some)
            progress(label, done_count, len(items))


def _predict(name: str, device: str, texts: tuple[str, ...]) -> np.ndarray:
    return _fastest(name, device)(list(texts))


_predict_query = lru_cache(maxsize=4)(_predict)
"""Several steps of a search need its query's vectors, and no cache on disk may hold them."""


@lru_cache(maxsize=1)
def load_encoder(name: str, device: str) -> Any:
    """The plain model of sentence-transformers."""
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    from venet.neural.torch_devices import choose_device

    disable_progress_bar()
    try:
        model = SentenceTransformer(name, device="cpu")
    except Exception as error:
        raise EncoderError(
            f"The encoder {name!r} could not be loaded ({str(error).splitlines()[0]}). Check the network, or fetch it "
            "with `hf download` and set VENET_ENCODER (for other languages than English, VENET_MULTILINGUAL_ENCODER) "
            "to its folder. --model tfidf needs no encoder."
        ) from error
    return model.to(choose_device(device))  # a fault of the GPU is not the model's


@lru_cache(maxsize=2)  # a lake's own encoder, and the one that translates
def _fastest(name: str, device: str) -> Predict:
    kind = NetworkKind(
        cache_folder="encoders",
        cpu_batch_size=16,
        gpu_batch_size=512,
        load_plain=load_encoder,
        run_plain=_run_plain,
        write_eight_bit=_write_eight_bit,
        load_eight_bit=_load_eight_bit,
    )
    return load_fastest(kind, name, device)


def _run_plain(model: Any, texts: Sequence[str], batch_size: int) -> np.ndarray:
    return model.encode(texts, batch_size=batch_size, show_progress_bar=False)


def _write_eight_bit(model: Any, plain: Predict, folder: Path) -> None:
    write_converted(model[0].auto_model.name_or_path, model.tokenizer, model.max_seq_length, folder)
    np.save(folder / "probe.npy", plain(PROBE))


def _load_eight_bit(folder: Path) -> Predict:
    pool = feeding_threads()
    expected = np.load(folder / "probe.npy")
    tokenizer, network = read_converted(folder)

    def encode(texts: Sequence[str]) -> np.ndarray:
        tokens = [each.ids for each in tokenizer.encode_batch_fast(list(texts))]
        batches = _batches(tokens)

        def mean_state(batch: np.ndarray) -> np.ndarray:
            return np.array(network.forward_batch([tokens[row] for row in batch]).last_hidden_state).mean(axis=1)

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
