"""Opening zip and tar files within limits. Nothing is ever written under a member's name."""

import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple, cast

from tasks.sources.packages.copies import Copies
from venet.errors import InputError

MAX_MEMBERS = 200_000
MAX_EXPANSION = 100
ALWAYS_ALLOWED_BYTES = 250_000_000
CHUNK_BYTES = 1 << 20
_ZIP_SIGNATURE, _GZIP_SIGNATURE = b"PK", b"\x1f\x8b"
_ENCRYPTED_FLAG, _UTF_8_FLAG = 0x1, 0x800
_DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, lzma.LZMAError),
    *(EOFError, NotImplementedError, UnicodeDecodeError),
)


class Member(NamedTuple):
    """One file of a package."""

    size: int
    open: Callable[[], IO[bytes]]
    path: Path | None = None
    """Where it lies, if it is not packed."""


@contextmanager
def open_container(file: IO[bytes], copies: Copies) -> Iterator[dict[str, Member]]:
    """The content decides between zip and tar, since Moodle has used both under one extension."""
    packed_bytes = file.seek(0, 2)
    # An archive inside another shares the outer one's allowance, or each level would multiply it.
    if copies.allowed_bytes is None:
        copies.allowed_bytes = max(ALWAYS_ALLOWED_BYTES, MAX_EXPANSION * packed_bytes)
    allowed_bytes = copies.allowed_bytes
    file.seek(0)
    signature = file.read(2)
    file.seek(0)
    with ExitStack() as stack:
        with reporting_damage():
            if signature == _ZIP_SIGNATURE:
                members = _zip_members(stack.enter_context(zipfile.ZipFile(file)))
            else:
                if signature == _GZIP_SIGNATURE:  # which can be read only from its start
                    file = stack.enter_context(copies.temporary(_expanded(file, allowed_bytes)))
                members = _tar_members(stack.enter_context(tarfile.open(fileobj=file, mode="r:")))
        unpacked_bytes = sum(member.size for member in members.values())
        _check_size(unpacked_bytes, allowed_bytes)
        copies.allowed_bytes = allowed_bytes - unpacked_bytes
        yield members


@contextmanager
def reporting_damage() -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"it is not a sound zip or tar archive ({error}). Export or download it again") from None


def check_count(member_count: int) -> None:
    if member_count > MAX_MEMBERS:
        raise InputError(f"it holds more than the limit of {MAX_MEMBERS:,} files. Export a part of the course")


def _zip_members(archive: zipfile.ZipFile) -> dict[str, Member]:
    """zipfile never gives more of a member than its declared size."""
    files = [info for info in archive.infolist() if not info.filename.endswith(("/", "\\"))]
    check_count(len(files))
    if any(info.flag_bits & _ENCRYPTED_FLAG for info in files):
        raise InputError("it is protected by a password. Pack it again without one")
    if any(info.header_offset < 0 for info in files):
        raise zipfile.BadZipFile("its index is wrong")
    return {_zip_name(info): Member(info.file_size, partial(archive.open, info)) for info in files}


def _zip_name(info: zipfile.ZipInfo) -> str:
    """Many programs write names in UTF-8 and do not set the flag that says so."""
    if info.flag_bits & _UTF_8_FLAG:
        return info.filename
    return info.filename.encode("cp437", errors="replace").decode(errors="replace")


def _tar_members(archive: tarfile.TarFile) -> dict[str, Member]:
    """Links and devices are left out."""
    members = {}
    for count, info in enumerate(archive):
        check_count(count)
        if info.isfile():
            name = info.name.encode(errors="replace").decode()
            members[name] = Member(info.size, cast(Callable[[], IO[bytes]], partial(archive.extractfile, info)))
    return members


def _expanded(packed: IO[bytes], allowed_bytes: int) -> Iterator[bytes]:
    with gzip.GzipFile(fileobj=packed) as stream:
        while chunk := stream.read(CHUNK_BYTES):
            _check_size(stream.tell(), allowed_bytes)
            yield chunk


def _check_size(unpacked_bytes: int, allowed_bytes: int) -> None:
    if unpacked_bytes > allowed_bytes:
        raise InputError(
            f"it unpacks to more than {allowed_bytes // 10**6:,} MB, the limit for an archive of its size. "
            "If you trust it, unpack it and give the folder"
        )
