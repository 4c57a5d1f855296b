"""Batches and blocks that fit a device's memory."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from venet.errors import RunError

Result = TypeVar("Result")

# The head holds some hundred numbers a pair. A CPU's block stays in its cache, and a GPU's fills its cores.
PAIRS_PER_BLOCK = {"cpu": 2**10, "cuda": 2**22}
ROWS_PER_BLOCK = 8


class BatchSize:
    """A size that is halved whenever the device runs out of memory, and then stays so."""

    def __init__(self, size: int) -> None:
        self.size = size

    def run(self, work: Callable[[int], Result]) -> Result:
        """`work` is given the size, and is started again with a smaller one until it fits."""
        while True:
            try:
                return work(self.size)
            except torch.OutOfMemoryError as error:
                if self.size == 1:
                    cause = str(error).partition(". ")[0]
                    raise RunError(
                        f"The GPU has no memory for even one item ({cause}). Stop what else uses it, choose a smaller "
                        "model, or set VENET_DEVICE to cpu."
                    ) from error
                self.size //= 2
            torch.cuda.empty_cache()  # only here, where the error no longer holds the failed batch


class BlockScorer:
    """Runs a head over all pairs of rows and exercises, in blocks that it halves when the device runs out of memory."""

    def __init__(self, head: Callable[[Tensor, Tensor], Tensor], device: torch.device) -> None:
        self._head = head
        self._device = device
        threads = torch.get_num_threads() if self._device.type == "cpu" else 1
        self._pairs = BatchSize(PAIRS_PER_BLOCK.get(self._device.type, PAIRS_PER_BLOCK["cuda"]) * threads)
        self._last_exercises: tuple[np.ndarray, Tensor] | None = None

    @torch.inference_mode()
    def scores(self, rows: np.ndarray, exercises: np.ndarray) -> np.ndarray:
        if self._last_exercises is None or self._last_exercises[0] is not exercises:  # they stay on the device
            self._last_exercises = exercises, torch.from_numpy(exercises).to(self._device)
        on_device = torch.from_numpy(rows).to(self._device)
        return self._pairs.run(partial(self._in_blocks, on_device, self._last_exercises[1]))

    def _in_blocks(self, rows: Tensor, exercises: Tensor, pairs: int) -> np.ndarray:
        width = min(len(exercises), max(1, pairs // min(len(rows), ROWS_PER_BLOCK)))
        blocks = exercises.split(width)
        lines = []
        for some_rows in rows.split(pairs // width):
            line = torch.cat([self._head(some_rows, block) for block in blocks], dim=1)
            lines.append(line.cpu().numpy())
        return np.concatenate(lines)
