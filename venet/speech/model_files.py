"""Whisper's files, as Hugging Face has them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import snapshot_download

from venet.errors import VenetError


def model_folder(name: str) -> Path:
    """`name` is a size such as `base`, a Hugging Face repository, or a folder with the same files."""
    if (Path(name) / "config.json").is_file():
        return Path(name)
    repository = name if "/" in name else f"openai/whisper-{name}"
    return Path(snapshot_download(repository, allow_patterns=["*.json", "merges.txt", "model.safetensors"]))


@contextmanager
def explaining_failure(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise VenetError(
            f"the Whisper model {name!r} could not be loaded ({cause}). Check the network, or set "
            "VENET_WHISPER_MODEL to a size (tiny, base, small, medium, large-v3) or to a folder"
        ) from error
