"""Running a network's head over all pairs, a block at a time."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from venet.neural.batches import BatchSize

# The head holds some hundred numbers a pair. A CPU's block stays in its cache, and a GPU's fills its cores.
PAIRS_PER_BLOCK = {"cpu": 2**10, "cuda": 2**22}
ROWS_PER_BLOCK = 8


class Products(nn.Module):
    """The head of a model whose score is a dot product."""

    def __init__(self) -> None:
        super().__init__()
        self.place = nn.Parameter(torch.empty(0))  # it tells `BlockScorer` the device

    def forward(self, rows: Tensor, exercises: Tensor) -> Tensor:
        return rows @ exercises.T


class BlockScorer:
    """Scores encoded pairs in blocks, which it halves when the device runs out of memory."""

    def __init__(self, head: nn.Module) -> None:
        self._head, self._device = head, next(head.parameters()).device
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
        blocks, lines = exercises.split(width), []
        for some_rows in rows.split(pairs // width):
            line = torch.cat([self._head(some_rows, block) for block in blocks], dim=1)
            lines.append(line.cpu().numpy())
        return np.concatenate(lines)
