"""A lake folder: where things lie in it, its lock, and its content-named files."""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from storage.errors import LakeCallError, LakeError
from storage.files import file_digest, move_durably
from storage.manifest import Manifest, read_manifest

CATALOG_NAME = "catalog.duckdb"


class Lake:
    def __init__(self, root: Path | str) -> None:
        self.root = Path(root).expanduser().resolve()
        self.manifest_path = self.root / "manifest.json"
        self.catalog_path = self.root / CATALOG_NAME
        self.views_path = self.root / "views.sql"
        self.cache_path = self.root / "cache"
        self.downloads_path = self.root / "downloads"
        self._scratch_path = self.root / ".scratch"

    def manifest(self) -> Manifest:
        if not self.manifest_path.is_file():
            raise LakeCallError(
                f"There is no lake at {self.root}. Make one with `venet refresh FOLDER`, or name yours with --lake."
            )
        return read_manifest(self.manifest_path)

    def manifest_or_empty(self) -> Manifest:
        return self.manifest() if self.manifest_path.is_file() else Manifest()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Be the only writer. A thread may nest this, and the system frees the lock of a killed process."""
        from filelock import FileLock, Timeout

        self.root.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.root / ".lock", blocking=False, is_singleton=True)
        try:
            lock.acquire()
        except Timeout:
            raise LakeError(f"Another run is writing to {self.root}. Try again when it has finished.") from None
        try:
            if lock.lock_counter == 1:
                shutil.rmtree(self._scratch_path, ignore_errors=True)  # left by a killed run
            yield
        finally:
            lock.release()

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        """An empty folder on the lake's own file system, so that renaming out of it is atomic."""
        folder = self._scratch_path / uuid.uuid4().hex
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def adopt(self, finished: Path, folder: str) -> str:
        """Move a scratch file into `folder` under its SHA-256, and return its path in the lake."""
        digest = file_digest(finished)
        relative = f"{folder}/{digest}{finished.suffix}"
        destination = self.root / relative
        if not destination.is_file() or file_digest(destination) != digest:
            move_durably(finished, destination)
        return relative

    def add_keyframe(self, jpeg: bytes) -> str:
        with self.scratch() as scratch:
            (scratch / "keyframe.jpg").write_bytes(jpeg)
            return self.adopt(scratch / "keyframe.jpg", "keyframes")

    def is_intact(self, relative: str) -> bool:
        """Whether a content-named file is there and still matches its name."""
        path = self.root / relative
        return path.is_file() and file_digest(path) == path.stem
