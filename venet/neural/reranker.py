"""A cross-encoder, which reads a question and a passage together: in 8 bits on a CPU, in half precision on a GPU."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from venet.errors import VenetError
from venet.neural.inference import NetworkKind, Predict, feeding_threads, load_fastest, read_converted, write_converted

MAX_TOKENS = 256
PROBE = [
    ("How do I add fractions?", passage) for passage in ("Find a common denominator first.", "Owls hunt at night.")
]
MAX_DISAGREEMENT = 1.0

Pair = tuple[str, str]


class RerankerError(VenetError):
    """The reranker is not on this machine, and cannot be fetched."""


def rerank(name: str, device: str, pairs: Sequence[Pair]) -> list[float]:
    """For each question and passage, the log odds that the passage answers."""
    logits = load_reranker(name, device)(pairs)
    return [round(float(logit), 3) for logit in logits]


@lru_cache(maxsize=2)
def load_reranker(name: str, device: str) -> Predict:
    kind = NetworkKind(
        cache_folder="rerankers",
        cpu_batch_size=8,
        gpu_batch_size=256,
        load_plain=_load_plain,
        run_plain=_run_plain,
        write_eight_bit=_write_eight_bit,
        load_eight_bit=_load_eight_bit,
    )
    return load_fastest(kind, name, device)


def _load_plain(name: str, device: str) -> Any:
    from sentence_transformers import CrossEncoder
    from transformers.utils.logging import disable_progress_bar

    from venet.neural.torch_devices import choose_device

    disable_progress_bar()
    try:
        model = CrossEncoder(name, device="cpu", max_length=MAX_TOKENS)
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
    return model.to(choose_device(device))  # a fault of the GPU is not the model's


def _run_plain(model: Any, pairs: Sequence[Pair], batch_size: int) -> np.ndarray:
    import torch

    return model.predict([*pairs], batch_size=batch_size, activation_fn=torch.nn.Identity(), show_progress_bar=False)


def _write_eight_bit(model: Any, plain: Predict, folder: Path) -> None:
    """Convert a BERT or a RoBERTa, which end in a layer with tanh and then one weight a dimension. Others fail."""
    network = model.model
    is_roberta = hasattr(network.classifier, "out_proj")
    hidden = network.classifier.dense if is_roberta else network.base_model.pooler.dense
    last = network.classifier.out_proj if is_roberta else network.classifier
    head = {"hidden": hidden.weight, "hidden_bias": hidden.bias, "last": last.weight[0], "last_bias": last.bias[0]}
    write_converted(network.name_or_path, model.tokenizer, MAX_TOKENS, folder)
    np.savez(folder / "head.npz", probe=plain(PROBE), **{name: each.detach().numpy() for name, each in head.items()})


def _load_eight_bit(folder: Path) -> Predict:
    head = dict(np.load(folder / "head.npz"))
    tokenizer, network = read_converted(folder)
    pool = feeding_threads()

    def logit(tokens: Any) -> float:
        """One pair at a time, so that no score depends on the pairs beside it."""
        states = network.forward_batch([tokens.ids], token_type_ids=[tokens.type_ids]).last_hidden_state
        # einsum, since a matrix product would start threads of its own beside ours.
        hidden = np.tanh(np.einsum("ij,j", head["hidden"], np.array(states)[0, 0]) + head["hidden_bias"])
        return (head["last"] * hidden).sum() + head["last_bias"]

    def quick(pairs: Sequence[Pair]) -> np.ndarray:
        tokens = tokenizer.encode_batch_fast(list(pairs))
        longest_first = np.argsort([-len(each) for each in tokens])  # so that all threads end at about the same time
        logits = np.empty(len(tokens))
        logits[longest_first] = list(pool.map(logit, (tokens[pair] for pair in longest_first)))
        return logits

    if not np.abs(quick(PROBE) - head["probe"]).max() <= MAX_DISAGREEMENT:
        raise ValueError("the converted reranker does not agree with the plain one")
    return quick
