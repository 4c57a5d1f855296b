"""Batches that fit a GPU's memory."""

from collections.abc import Callable
from typing import TypeVar

import torch

from venet.errors import RunError

Result = TypeVar("Result")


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
