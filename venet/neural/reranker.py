"""A cross-encoder, which reads a question and a passage together: in 8 bits on a CPU, in half precision on a GPU."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from venet.cores import thread_budget
from venet.errors import VenetError
from venet.neural import eight_bit

MAX_TOKENS = 256
GPU_BATCH_SIZE = 256
PROBE = [
    ("How do I add fractions?", passage) for passage in ("Find a common denominator first.", "Owls hunt at night.")
]
MAX_DISAGREEMENT = 1.0

Pair = tuple[str, str]
Rerank = Callable[[Sequence[Pair]], np.ndarray]


class RerankerError(VenetError):
    """The reranker is not on this machine, and cannot be fetched."""


def rerank(name: str, device: str, pairs: Sequence[Pair]) -> list[float]:
    """For each question and passage, the log odds that the passage answers."""
    scores = load_reranker(name, device)(pairs)
    return [round(float(score), 3) for score in scores]


@lru_cache(maxsize=2)
def load_reranker(name: str, device: str) -> Rerank:
    if quick := eight_bit._load_kept(name, "rerankers", device, _load_eight_bit):
        return quick
    import torch

    from venet.neural.batches import BatchSize

    model = _load_plain(name, device)
    is_gpu = model.device.type == "cuda"
    batch_size = BatchSize(GPU_BATCH_SIZE if is_gpu else 8)
    predict = partial(model.predict, activation_fn=torch.nn.Identity(), show_progress_bar=False)

    def plain(pairs: Sequence[Pair]) -> np.ndarray:
        with torch.autocast(model.device.type, torch.float16, enabled=is_gpu):
            return batch_size.run(lambda size: predict([*pairs], batch_size=size))

    if is_gpu:
        return plain
    write = partial(_write_eight_bit, model, plain)
    return eight_bit._convert_and_keep(name, "rerankers", write, _load_eight_bit) or plain


def _load_plain(name: str, device: str) -> Any:
    from sentence_transformers import CrossEncoder
    from transformers.utils.logging import disable_progress_bar

    from venet.neural.torch_devices import choose_device

    disable_progress_bar()
    chosen = str(choose_device(device))
    try:
        model = CrossEncoder(name, device=chosen, max_length=MAX_TOKENS)
        # An encoder would load too, and get a head of random weights.
        is_classifier = any("Classification" in each or "CausalLM" in each for each in model.config.architectures or ())
        if not is_classifier or model.num_labels != 1:
            raise ValueError("it does not give one score to a pair of texts")
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise RerankerError(
            f"The reranker {name!r} could not be loaded ({cause}). Check the network, or fetch it with `hf download` "
            "and set VENET_RERANKER (for other languages than English, VENET_MULTILINGUAL_RERANKER) to its folder. "
            "The value none does without it."
        ) from error
    return model


def _write_eight_bit(model: Any, plain: Rerank, folder: Path) -> None:
    """Fails unless it is a BERT or a RoBERTa. Both end in a layer with tanh and then one weight a dimension."""
    network = model.model
    is_roberta = hasattr(network.classifier, "out_proj")
    hidden = network.classifier.dense if is_roberta else network.base_model.pooler.dense
    last = network.classifier.out_proj if is_roberta else network.classifier
    head = {"hidden": hidden.weight, "hidden_bias": hidden.bias, "last": last.weight[0], "last_bias": last.bias[0]}
    eight_bit._write_converted(network.name_or_path, model.tokenizer, MAX_TOKENS, folder)
    np.savez(folder / "head.npz", probe=plain(PROBE), **{name: each.detach().numpy() for name, each in head.items()})


def _load_eight_bit(folder: Path) -> Rerank:
    head = dict(np.load(folder / "head.npz"))
    tokenizer, network = eight_bit._read_converted(folder)

    def score(tokens: Any) -> float:
        """One pair at a time, so that no score depends on the pairs beside it."""
        states = network.forward_batch([tokens.ids], token_type_ids=[tokens.type_ids]).last_hidden_state
        # einsum, since a matrix product would start threads of its own beside ours.
        hidden = np.tanh(np.einsum("ij,j", head["hidden"], np.array(states)[0, 0]) + head["hidden_bias"])
        return (head["last"] * hidden).sum() + head["last_bias"]

    def quick(pairs: Sequence[Pair]) -> np.ndarray:
        with ThreadPoolExecutor(thread_budget()) as pool:
            return np.array(list(pool.map(score, tokenizer.encode_batch(list(pairs)))))

    if not np.abs(quick(PROBE) - head["probe"]).max() <= MAX_DISAGREEMENT:
        raise ValueError("the converted reranker does not agree with the plain one")
    return quick
