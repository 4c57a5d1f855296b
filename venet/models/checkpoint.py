"""A model as one safetensors file: its arrays, and a JSON description. Loading it runs no stored code."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save


def save_checkpoint(path: Path, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    path.write_bytes(save(arrays, metadata={"description": json.dumps(description)}))


def load_checkpoint(path: Path) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    with safe_open(path, framework="numpy") as file:
        names = file.keys()
        return json.loads(file.metadata()["description"]), {name: file.get_tensor(name) for name in names}
