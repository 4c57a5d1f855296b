"""Writing files so that a reader, or a run after a crash, never meets half of one."""

import hashlib
import os
import uuid
from pathlib import Path


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def move_durably(finished: Path, destination: Path) -> None:
    """Rename into place. The content reaches the disk before the name does."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    _sync(finished)
    finished.replace(destination)
    _sync(destination.parent)


def write_atomically(destination: Path, content: bytes) -> None:
    """Write aside, then rename. A power cut may still damage the file, so it is for those that can be made again."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    partial = destination.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        partial.write_bytes(content)
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
