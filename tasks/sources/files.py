"""A file that a source names. It may be on disk, or not yet downloaded, or downloaded and already deleted."""

import os
from abc import ABC, abstractmethod
from pathlib import Path, PurePosixPath

from tasks.runtime.stage_cache import StageCache
from venet.errors import InputError, VenetError
from venet.text.decoding import WESTERN

VIDEO_SUFFIXES = (
    *(".mp4", ".webm", ".mkv", ".mov", ".m4v", ".avi", ".ogv", ".flv", ".wmv", ".mpg", ".mpeg", ".3gp"),
    *(".mts", ".m2ts", ".m1v", ".mpe", ".qt"),
)
AUDIO_SUFFIXES = (".mp3", ".m4a", ".wav", ".flac", ".ogg", ".oga", ".opus", ".aac", ".wma")
MEDIA_SUFFIXES = (*VIDEO_SUFFIXES, *AUDIO_SUFFIXES)
"""Of several files with one name, the one whose extension comes first here is the recording."""
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
REPORT_MARKER = ".venet-report"
"""A file that tells a report's folder from any other, so that a report within a course is not read as its content."""


class SourceFile(ABC):
    """One of an item's files, wherever it is."""

    name: str
    """How messages and tables name it: a relative path or an address."""
    suffix: str
    size: int | None = None
    encoding: str = WESTERN
    """What to expect of a text file that is not UTF-8."""

    @property
    def stem(self) -> str:
        """Its own name, without folders and extension."""
        name = PurePosixPath(self.name)
        return name.stem if name.suffix.isascii() and name.suffix[1:].isalnum() else name.name

    @abstractmethod
    def digest(self) -> str:
        """The SHA-256 of its content. Stages ask for this first, and for the path only when they have work to do."""

    @abstractmethod
    def known_digest(self) -> str | None:
        """Its digest if that takes no request. None if a server has to be asked, or if the file cannot be read."""

    @abstractmethod
    def path(self) -> Path:
        """Where it lies on this machine. A download is made first."""

    def release(self) -> None:  # noqa: B027 - only a download has anything to give up
        """Says that the item that named this file is done with it."""


class LocalFile(SourceFile):
    """A file in the source's folder."""

    def __init__(self, folder: Path, name: str, cache: StageCache, encoding: str = WESTERN) -> None:
        self.name = name
        self.suffix = PurePosixPath(name).suffix.lower()
        self.encoding = encoding
        self._folder = folder
        self._cache = cache

    def digest(self) -> str:
        return self._cache.digest_of(self.path())

    def known_digest(self) -> str | None:
        try:
            return self.digest()
        except (OSError, ValueError, VenetError):  # the stage that reads it meets the same, and reports it
            return None

    def path(self) -> Path:
        path = self._folder / self.name
        if not path.is_file() and path.exists():
            raise InputError("it is not a file. Correct its path")
        return path


def stem_of(file: PurePosixPath | str) -> str:
    """The path without its extension."""
    return os.path.splitext(file)[0]  # noqa: PTH122 - the folders stay, and any text is accepted
