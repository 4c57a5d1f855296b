"""The files of a package, whether it is a zip file, a tar file or a folder."""

import os
import posixpath
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import IO, NamedTuple
from urllib.parse import unquote

from tasks.sources.packages.containers import CHUNK_BYTES, Member, check_count, open_container, reporting_damage
from tasks.sources.packages.copies import Copies
from venet.errors import InputError
from venet.text.decoding import decoded
from venet.text.encodings import UTF_8, decode

MAX_DOCUMENT_BYTES = 250_000_000
MAX_ARCHIVE_DEPTH = 3
HEAD_BYTES = 65_536


class KeptFile(NamedTuple):
    """A video or a transcript of a package, where later stages can open it."""

    name: str
    path: str


@dataclass
class Archive:
    """Files by their names, which have forward slashes."""

    members: Mapping[str, Member]
    copies: Copies
    encoding: str
    """What to expect of text that is not UTF-8."""
    folder: Path | None = None
    """Where the files lie, if they are not packed."""
    depth: int = 0
    other_encodings: set[str] = field(default_factory=set)
    """Those that some file was read in, apart from UTF-8."""
    kept: set[str] = field(default_factory=set)

    def find(self, reference: str, beside: str = "") -> str | None:
        """The member that a document names. Exports differ from their own references in case and in URL quoting."""
        for spelling in (reference, unquote(reference.partition("?")[0])):
            name = tidy(posixpath.join(posixpath.dirname(beside), spelling))
            if self._member(name):
                return name
            if found := self._by_folded_name.get(name.casefold()):
                return found
        return None

    def size(self, name: str) -> int:
        return self._required(name).size

    def read(self, name: str) -> bytes:
        if self.size(name) > MAX_DOCUMENT_BYTES:
            raise InputError(f"it is larger than the limit of {MAX_DOCUMENT_BYTES // 10**6} MB. Export it in parts")
        return b"".join(self._chunks(name))

    def text(self, name: str) -> str:
        text, encoding = decoded(self.read(name), self.encoding)
        if not encoding.startswith(UTF_8):
            self.other_encodings.add(encoding)
        return text

    def head(self, name: str) -> str:
        with reporting_damage():
            return head_of(self._required(name).open)

    def keep(self, name: str, shown_name: str = "") -> KeptFile:
        """`shown_name` is for a format that stores its files under checksums."""
        self.kept.add(name)
        shown_name = shown_name or name
        path = self._required(name).path or self.copies.add(self._chunks(name), posixpath.basename(shown_name))
        return KeptFile(shown_name, str(path))

    def under(self, folder: str) -> "Archive":
        if not folder:
            return self
        inside = {name[len(folder) + 1 :]: each for name, each in self.members.items() if name.startswith(f"{folder}/")}
        return replace(self, members=inside, folder=self.folder and self.folder / folder)

    @contextmanager
    def unpacked(self, name: str) -> Iterator["Archive"]:
        """A member that is an archive itself."""
        if self.depth >= MAX_ARCHIVE_DEPTH:
            raise InputError(f"archives are nested more than {MAX_ARCHIVE_DEPTH} deep, which is the limit. Unpack it")
        path = self._required(name).path
        opened = path.open("rb") if path else self.copies.temporary(self._chunks(name))
        with opened as file, open_container(file, self.copies) as members:
            tidied = {tidy(name): member for name, member in members.items() if not _is_litter(name)}
            yield replace(self, members=tidied, folder=None, depth=self.depth + 1)

    @cached_property
    def _by_folded_name(self) -> dict[str, str]:
        return {name.casefold(): name for name in self.members}

    def _member(self, name: str) -> Member | None:
        """A question bank may name a picture that lies beside it."""
        if name in self.members or not self.folder:
            return self.members.get(name)
        return _member_in(self.folder, name)

    def _required(self, name: str) -> Member:
        if not (found := self.find(name)) or not (member := self._member(found)):
            raise InputError(f"{name} is missing from the package. Export the course again")
        return member

    def _chunks(self, name: str) -> Iterator[bytes]:
        member = self._required(name)
        with reporting_damage(), member.open() as file:
            yield from iter(partial(file.read, CHUNK_BYTES), b"")


def member_of(path: Path) -> Member:
    return Member(path.stat().st_size, lambda: path.open("rb"), path)


def members_below(folder: Path, lake_root: Path) -> dict[str, Member]:
    members = {}
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if name[0] != "." and Path(parent, name) != lake_root)
        for name in sorted(names):
            relative = Path(parent, name).relative_to(folder).as_posix()
            if not _is_litter(relative) and (member := _member_in(folder, relative)):
                members[tidy(relative)] = member
        check_count(len(members))
    return members


def _member_in(folder: Path, name: str) -> Member | None:
    """A package reaches no file outside its own folder, by a link or by its references."""
    path = folder / name
    is_inside = os.path.isfile(path) and path.resolve().is_relative_to(folder.resolve())  # noqa: PTH113 - any name
    return member_of(path) if is_inside else None


def head_of(open_file: Callable[[], IO[bytes]]) -> str:
    """Enough of a file's start to tell its format."""
    with open_file() as file:
        head = file.read(HEAD_BYTES)
    return decode(head, "latin-1").text.replace("\r\n", "\n").replace("\r", "\n") if head else ""


def tidy(name: str) -> str:
    return posixpath.normpath(unicodedata.normalize("NFC", name).replace("\\", "/")).lstrip("/")


def _is_litter(name: str) -> bool:
    return "__MACOSX" in name or posixpath.basename(name).startswith("._")
