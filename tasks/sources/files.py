"""A file that a source names. It may be on disk, or not yet downloaded, or downloaded and already deleted."""

from abc import ABC, abstractmethod
from pathlib import Path, PurePosixPath

from tasks.runtime.stage_cache import StageCache
from venet.errors import InputError, VenetError
from venet.text.encodings import WESTERN


class SourceFile(ABC):
    """One of an item's files, wherever it is."""

    name: str
    """How messages and tables name it: a relative path or an address."""
    suffix: str
    size: int | None = None
    encoding: str = WESTERN
    """What to expect of a text file that is not UTF-8."""

    @abstractmethod
    def digest(self) -> str:
        """The SHA-256 of its content. Stages ask for this first, and for the path only when they have work to do."""

    @abstractmethod
    def known_digest(self) -> str | None:
        """Its digest if that takes no request. None if a server has to be asked, or if the file cannot be read."""

    @abstractmethod
    def path(self) -> Path: ...

    def release(self) -> None:  # noqa: B027 - only a download has anything to give up
        """The item that named this file is done with it."""


class LocalFile(SourceFile):
    """A file in the source's folder."""

    def __init__(self, folder: Path, name: str, cache: StageCache, encoding: str = WESTERN) -> None:
        self.name, self.suffix, self.encoding = name, PurePosixPath(name).suffix.lower(), encoding
        self._folder, self._cache = folder, cache

    def digest(self) -> str:
        return self._cache.digest_of(self.path())

    def known_digest(self) -> str | None:
        try:
            return self.digest()
        except (OSError, ValueError, VenetError):  # the stage that reads it meets the same, and reports it
            return None

    def path(self) -> Path:
        path = self._folder / self.name
        if path.exists() and not path.is_file():
            raise InputError("it is not a file. Correct its path")
        return path
