"""Whisper's weights: Hugging Face's copy of them, and its conversion for each engine."""

import hashlib
import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

import torch
from filelock import FileLock
from huggingface_hub import cached_assets_path, snapshot_download
from safetensors.torch import load_file
from whisper.model import ModelDimensions, Whisper

from venet.errors import VenetError

# Applied in order to each parameter's name.
RENAMES = (
    ("model.", ""),
    (".layers.", ".blocks."),
    ("self_attn_layer_norm", "attn_ln"),
    ("encoder_attn_layer_norm", "cross_attn_ln"),
    ("final_layer_norm", "mlp_ln"),
    ("self_attn", "attn"),
    ("encoder_attn", "cross_attn"),
    ("q_proj", "query"),
    ("k_proj", "key"),
    ("v_proj", "value"),
    ("out_proj", "out"),
    ("fc1", "mlp.0"),
    ("fc2", "mlp.2"),
    ("embed_positions.weight", "positional_embedding"),
    ("embed_tokens", "token_embedding"),
    ("encoder.layer_norm", "encoder.ln_post"),
    ("decoder.layer_norm", "decoder.ln"),
)


def model_folder(name: str) -> Path:
    """The folder of a size such as `base`, of a Hugging Face repository, or a folder with the same files."""
    if (Path(name) / "config.json").is_file():
        return Path(name)
    repository = name if "/" in name else f"openai/whisper-{name}"
    return Path(snapshot_download(repository, allow_patterns=["*.json", "merges.txt", "model.safetensors"]))


@contextmanager
def explaining_failure(name: str) -> Iterator[None]:
    """Turns any failure to load a model into an error that names the setting."""
    try:
        yield
    except Exception as error:
        cause = str(error).partition("\n")[0]
        raise VenetError(
            f"the Whisper model {name!r} could not be loaded ({cause}). Check the network, or set "
            "VENET_WHISPER_MODEL to a size (tiny, base, small, medium, large-v3) or to a folder"
        ) from error


@lru_cache(maxsize=1)
def load_whisper(name: str, device: torch.device) -> Whisper:
    """The model for openai-whisper."""
    with explaining_failure(name):
        folder = model_folder(name)
        config = json.loads((folder / "config.json").read_bytes())
        weights = load_file(folder / "model.safetensors")
    model = Whisper(
        ModelDimensions(
            n_mels=config["num_mel_bins"],
            n_audio_ctx=config["max_source_positions"],
            n_audio_state=config["d_model"],
            n_audio_head=config["encoder_attention_heads"],
            n_audio_layer=config["encoder_layers"],
            n_vocab=config["vocab_size"],
            n_text_ctx=config["max_target_positions"],
            n_text_state=config["d_model"],
            n_text_head=config["decoder_attention_heads"],
            n_text_layer=config["decoder_layers"],
        )
    )
    # The output projection shares the token embedding's weights.
    model.load_state_dict({_renamed(key): value for key, value in weights.items() if key != "proj_out.weight"})
    return model.to(device).eval()


def _renamed(key: str) -> str:
    for theirs, ours in RENAMES:
        key = key.replace(theirs, ours)
    return key


def converted_folder(source: Path) -> Path:
    """The weights for CTranslate2. They lie in Hugging Face's cache, so that all lakes share one conversion."""
    weights = (source / "model.safetensors").resolve()
    key = hashlib.sha256(f"{weights} {weights.stat().st_mtime_ns}".encode(errors="replace")).hexdigest()[:24]
    target = cached_assets_path("venet", "ctranslate2") / key
    with FileLock(target.with_suffix(".lock")):
        if not target.is_dir():
            from ctranslate2.converters import TransformersConverter
            from transformers.utils.logging import disable_progress_bar

            disable_progress_bar()
            converter = TransformersConverter(str(source), copy_files=["tokenizer.json", "preprocessor_config.json"])
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                Path(converter.convert(str(Path(scratch, "model")), quantization="float16")).rename(target)
    return target
