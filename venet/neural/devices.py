"""Which device does the work, for code that does without torch on a CPU, since torch takes seconds to load."""

from functools import cache
from typing import Any

import numpy as np

from venet.vectors import exact_products


@cache
def device_in_use(wanted: str) -> str:
    """`cpu`, or a GPU's number and name, such as `cuda:0 (NVIDIA H100)`. Refuses a GPU that is not there."""
    if runs_on_cpu(wanted):
        return "cpu"
    import torch

    from venet.neural.torch_devices import choose_device

    device = choose_device(wanted)
    return "cpu" if device.type == "cpu" else f"cuda:{device.index or 0} ({torch.cuda.get_device_name(device)})"


def runs_on_cpu(wanted: str) -> bool:
    """Whether the setting leads to the CPU. False if there is a GPU to try."""
    if wanted != "auto":
        return wanted == "cpu"
    import ctranslate2

    return not ctranslate2.get_cuda_device_count()


class DotProducts:
    """Multiplies blocks of videos by all exercises. On a GPU the exercises stay there from one block to the next."""

    def __init__(self, device: str) -> None:
        self._device = device
        self._scorer: Any = None

    def __call__(self, rows: np.ndarray, exercises: np.ndarray) -> np.ndarray:
        if device_in_use(self._device) == "cpu":
            return exact_products(rows, exercises)
        if self._scorer is None:
            from venet.neural.batches import BlockScorer
            from venet.neural.torch_devices import choose_device

            self._scorer = BlockScorer(lambda rows, others: rows @ others.T, choose_device(self._device))
        return self._scorer.scores(rows, exercises)
