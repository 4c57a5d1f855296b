"""Running a network's head over all pairs, a block at a time."""

import numpy as np
import torch
from torch import Tensor, nn

# The head holds some hundred numbers a pair. A CPU's block stays in its cache, and a GPU's fills its cores.
PAIRS_PER_BLOCK = {"cpu": 2**10, "cuda": 2**22}
ROWS_PER_BLOCK = 8


class BlockScorer:
    """Scores encoded pairs in blocks, which it halves when the device runs out of memory."""

    def __init__(self, head: nn.Module) -> None:
        self._head, self._device = head, next(head.parameters()).device
        threads = torch.get_num_threads() if self._device.type == "cpu" else 1
        self._pairs = PAIRS_PER_BLOCK[self._device.type] * threads
        self._last_exercises: tuple[np.ndarray, Tensor] | None = None

    @torch.inference_mode()
    def scores(self, rows: np.ndarray, exercises: np.ndarray) -> np.ndarray:
        if self._last_exercises is None or self._last_exercises[0] is not exercises:  # they stay on the device
            self._last_exercises = exercises, torch.from_numpy(exercises).to(self._device)
        while True:
            try:
                return self._in_blocks(torch.from_numpy(rows).to(self._device), self._last_exercises[1])
            except torch.OutOfMemoryError:
                if self._pairs == 1:
                    raise
                self._pairs //= 2

    def _in_blocks(self, rows: Tensor, exercises: Tensor) -> np.ndarray:
        width = min(len(exercises), max(1, self._pairs // min(len(rows), ROWS_PER_BLOCK)))
        blocks, lines = exercises.split(width), []
        for some_rows in rows.split(self._pairs // width):
            line = torch.cat([self._head(some_rows, block) for block in blocks], dim=1)
            lines.append(line.cpu().numpy())
        return np.concatenate(lines)
