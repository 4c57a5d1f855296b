"""A training's whole state after its last epoch, so that one that was cut off goes on as if it had not been."""

import io
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch


class EpochStore:
    """Keeps a training's state, if it has a file for that. With a damaged file, training starts anew."""

    def __init__(self, file: Path | None = None) -> None:
        self._file = file

    def save(self, parts: Sequence[Any], random: np.random.Generator, standing: Any) -> None:
        if not self._file:
            return
        content = io.BytesIO()
        states = [part.state_dict() for part in parts]
        torch.save((states, random.bit_generator.state, torch.get_rng_state(), standing), content)
        self._file.parent.mkdir(parents=True, exist_ok=True)
        partial = self._file.with_name(f".{self._file.name}.partial")
        partial.write_bytes(zlib.compress(content.getbuffer(), 0))  # for its checksum
        partial.replace(self._file)

    def restore(self, parts: Sequence[Any], random: np.random.Generator) -> Any:
        """Sets the parts and the generators as they were, and returns the `standing` that was saved with them."""
        if not self._file:
            return None
        try:
            content = io.BytesIO(zlib.decompress(self._file.read_bytes()))
        except (FileNotFoundError, zlib.error):
            return None
        states, random.bit_generator.state, torch_state, standing = torch.load(content, "cpu", weights_only=True)
        torch.set_rng_state(torch_state)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
        return standing

    def discard(self) -> None:
        if self._file:
            self._file.unlink(missing_ok=True)
