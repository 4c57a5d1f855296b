"""The pretrained sentence encoder. It is loaded on first use, since cached encodings often make that needless."""

from functools import lru_cache
from typing import Any

from venet.errors import VenetError


class EncoderError(VenetError):
    """The encoder is not on this machine, and cannot be fetched."""


@lru_cache(maxsize=1)
def load_encoder(name: str, device: str) -> Any:
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    from venet.devices import choose_device

    disable_progress_bar()
    chosen = str(choose_device(device))
    try:
        return SentenceTransformer(name, device=chosen)
    except Exception as error:
        raise EncoderError(
            f"The encoder {name!r} could not be loaded ({str(error).splitlines()[0]}). Check the network, or fetch it "
            "with `hf download` and set VENET_ENCODER (for other languages than English, VENET_MULTILINGUAL_ENCODER) "
            "to its folder. --model tfidf needs no encoder."
        ) from error
