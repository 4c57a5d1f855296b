"""Loading Hugging Face's copy of Whisper's weights into openai-whisper."""

import json
from functools import lru_cache

import torch
from safetensors.torch import load_file
from whisper.model import ModelDimensions, Whisper

from venet.speech.model_files import explaining_failure, model_folder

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


@lru_cache(maxsize=1)
def load_whisper(name: str, device: torch.device) -> Whisper:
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
