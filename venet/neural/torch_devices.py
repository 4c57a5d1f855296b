"""Choosing where torch runs."""

import torch

from venet.errors import CallError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise CallError(f"The device is set to {name}, but torch sees no such GPU. Set VENET_DEVICE to auto or cpu.")
    return device


def mixed_precision(device: torch.device) -> torch.autocast:
    """bfloat16 on a GPU that has it. Its range is that of float32, so the loss needs no scaling."""
    is_able = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.autocast(device.type, torch.bfloat16, enabled=is_able)
