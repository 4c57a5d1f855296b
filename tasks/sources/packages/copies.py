"""The lake's copies of the videos and transcripts in one archive. Decoders need files of their own."""

import hashlib
import re
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from storage.cache import cache_key
from storage.files import move_durably
from storage.lake import Lake
from storage.machine import using_folder

_LONGEST_NAME = 80


class Copies:
    """A folder in the lake's downloads, for one package."""

    def __init__(self, lake: Lake, package: Path) -> None:
        self._lake = lake
        self._folder = lake.downloads_path / "packages" / cache_key(str(package))[:16]
        self.paths: list[str] = []
        self.allowed_bytes: int | None = None
        """How much more the package may unpack to. It is set when the outermost archive is opened."""

    def add(self, chunks: Iterable[bytes], name: str) -> Path:
        """The copy's name starts with its checksum. The rest is there for people, and for its extension."""
        digest = hashlib.sha256()
        with self._lake.scratch() as scratch:
            with (scratch / "copy").open("wb") as copy:
                for chunk in chunks:
                    digest.update(chunk)
                    copy.write(chunk)
            safe_name = re.sub(r"[^A-Za-z0-9.-]+", "_", name)[-_LONGEST_NAME:]
            path = self._folder / f"{digest.hexdigest()[:16]}-{safe_name}"
            move_durably(scratch / "copy", path)
        self.paths.append(str(path))
        return path

    @contextmanager
    def temporary(self, chunks: Iterable[bytes]) -> Iterator[IO[bytes]]:
        with self._lake.scratch() as scratch, tempfile.TemporaryFile(dir=scratch) as file:
            file.writelines(chunks)
            file.seek(0)
            yield file

    def remove_all_but(self, paths: Collection[str]) -> None:
        """The copies of an earlier export of the same name."""
        with using_folder(self._folder):
            for path in set(map(str, self._folder.glob("*"))).difference(paths):
                Path(path).unlink(missing_ok=True)
