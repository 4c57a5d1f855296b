"""Writing files so that a reader, or a run after a crash, never meets half of one."""

import hashlib
import os
import uuid
from pathlib import Path

BLOCK_BYTES = 2**16


def file_digest(path: Path) -> str:
    """The SHA-256. `hashlib.file_digest` clears a large buffer for each file, which doubles the time for small ones."""
    digest = hashlib.sha256()
    with path.open("rb", buffering=0) as file:
        while block := file.read(BLOCK_BYTES):
            digest.update(block)
    return digest.hexdigest()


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
