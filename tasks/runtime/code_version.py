"""Which code made a snapshot."""

import hashlib
from functools import cache
from importlib.metadata import version
from pathlib import Path

PACKAGES = ("flows", "storage", "tasks", "venet")


@cache
def code_version() -> str:
    """Such as 0.1.0+3fa9c2d1. The hash of the source tells apart checkouts with one version number."""
    root = Path(__file__).parents[2]
    digest = hashlib.sha256()
    for file in sorted(file for package in PACKAGES for file in (root / package).rglob("*.py")):
        digest.update(file.read_bytes())
    return f"{version('venet')}+{digest.hexdigest()[:8]}"
