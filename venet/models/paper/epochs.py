"""A training's whole state after its last epoch, so that one that was cut off goes on as if it had not been."""

import io
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from venet.models.text_encoder import ArrayCache

CACHE_STAGE = "epochs"


class EpochStore:
    """Keeps a training's state, if it has a cache and a key. With a damaged entry, training starts anew."""

    def __init__(self, cache: ArrayCache | None = None, key: str | None = None) -> None:
        self._cache, self._key = cache if key else None, key or ""

    def save(self, parts: Sequence[Any], random: np.random.Generator, standing: Any) -> None:
        if self._cache:
            content = io.BytesIO()
            states = [part.state_dict() for part in parts]
            torch.save((states, random.bit_generator.state, torch.get_rng_state(), standing), content)
            self._cache.put_array(CACHE_STAGE, self._key, np.frombuffer(content.getbuffer(), np.uint8))

    def restore(self, parts: Sequence[Any], random: np.random.Generator) -> Any:
        """Sets the parts and the generators as they were, and returns the `standing` that was saved with them."""
        content = self._cache.get_array(CACHE_STAGE, self._key) if self._cache else None
        if content is None:
            return None
        states, random.bit_generator.state, torch_state, standing = torch.load(
            io.BytesIO(content.tobytes()), map_location="cpu", weights_only=True
        )
        torch.set_rng_state(torch_state)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
        return standing

    def discard(self) -> None:
        if self._cache:
            self._cache.discard(CACHE_STAGE, self._key)
