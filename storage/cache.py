"""The files of a lake's cache. Each value has a checksum, and a damaged one reads as missing.

An *entry* is a file with one value. A *pack* is a file with many, for work that is too small for a file of its own.
"""

import hashlib
import io
import json
import uuid
import zlib
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from storage.errors import using_folder
from storage.files import write_atomically
from storage.usage import note_use

PACKS_FOLDER = "packs"
ENCODINGS_FOLDER = f"{PACKS_FOLDER}/encode"
"""Each model's encodings have a folder in here, which `venet vacuum` removes with the model."""
SMALL_PACK_BYTES, MOST_SMALL_PACKS = 4_000_000, 10
"""Work is saved in small packs, and a search has to look into each. Past this many, they are joined into one."""

_COURSE_DIGITS = 16
_PACK_INDEX = np.dtype([("key", "S16"), ("start", "<u8"), ("size", "<u4"), ("checksum", "<u4")])


def cache_key(*inputs: Any) -> str:
    """A name for a result, from all that it depends on."""
    return hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()


def name_in_course(name: str, course: str) -> str:
    """The name of a file or a folder that each course has for itself. Not every course's name would do for one."""
    return f"{name}-{cache_key(course)[:_COURSE_DIGITS]}" if course else name


def of_other_courses(root: Path, courses: Collection[str]) -> Iterator[Path]:
    """The files that `name_in_course` has named for any but these courses."""
    endings = {name_in_course("", course) for course in courses}
    for path in root.glob(f"*/[!.]*-{'[0-9a-f]' * _COURSE_DIGITS}*"):
        if path.stem[-_COURSE_DIGITS - 1 :] not in endings:
            yield from filter(Path.is_file, (path, *path.glob("*")))


def encodings_stage(model_path: str) -> str:
    return f"encode/{Path(model_path).stem}"


def read_entry(root: Path, folder: str, key: str) -> Any:
    """The JSON value under this key, or None."""
    with using_folder(root):
        try:
            return json.loads(zlib.decompress(_entry_path(root, folder, key).read_bytes()))
        except (FileNotFoundError, zlib.error):
            return None


def write_entry(root: Path, folder: str, key: str, value: Any) -> None:
    with using_folder(root):
        write_atomically(_entry_path(root, folder, key), zlib.compress(json.dumps(value).encode(), 1))


def _entry_path(root: Path, folder: str, key: str) -> Path:
    note_use(root, folder, key)
    return root / folder / key[:2] / key


class Packs:
    """A folder of packs. A pack never changes, so several processes may read and add at once.

    A pack is a NumPy array that says where each key's value lies, followed by the values.
    """

    def __init__(self, root: Path, folder: str) -> None:
        self._root, self._folder = root, root / PACKS_FOLDER / folder

    def read(self, keys: Collection[str]) -> Iterator[tuple[str, bytearray]]:
        """The keys that are here, each with its value."""
        wanted = {_short(key): key for key in keys}
        asked = np.array(list(wanted), _PACK_INDEX["key"])
        with using_folder(self._root):
            for pack in takewhile(lambda _: wanted, self._packs()):
                for short_key, value in _values(pack, asked):
                    if key := wanted.pop(short_key, None):
                        yield key, value

    def add(self, values: Mapping[str, bytes]) -> None:
        with using_folder(self._root):
            self._write({_short(key): value for key, value in values.items()})
            sizes = {pack: _size(pack) for pack in self._packs()}
            small = [pack for pack, size in sizes.items() if size < SMALL_PACK_BYTES]
            if len(small) > MOST_SMALL_PACKS:
                self._rewrite(small)

    def __len__(self) -> int:
        with using_folder(self._root):
            return sum(len(_index(pack)[0]) for pack in self._packs())

    def keep_only(self, keys: Collection[str]) -> None:
        """Frees the other values. Each pack is written again by itself, so that only one is in memory."""
        kept = np.array([*map(_short, keys)], _PACK_INDEX["key"])
        with using_folder(self._root):
            for pack in self._packs():
                if not np.isin(_index(pack)[0], kept).all():
                    self._rewrite([pack], kept)

    def _packs(self) -> list[Path]:
        return list(self._folder.glob("*.pack"))

    def _rewrite(self, packs: Sequence[Path], keys: np.ndarray | None = None) -> None:
        if values := {key: value for pack in packs for key, value in _values(pack, keys)}:
            self._write(values)
        for pack in packs:
            pack.unlink(missing_ok=True)
        _index.cache_clear()  # or a long run would keep the index of every pack that there has been

    def _write(self, values: Mapping[bytes, bytes | bytearray]) -> None:
        rows, start = [], 0
        for key, value in values.items():
            rows.append((key, start, len(value), _checksum(key, value)))
            start += len(value)
        content = io.BytesIO()
        np.save(content, np.sort(np.array(rows, _PACK_INDEX), order="key"))
        content.writelines(values.values())
        write_atomically(self._folder / f"{uuid.uuid4().hex}.pack", content.getvalue())


def _values(pack: Path, keys: np.ndarray | None) -> Iterator[tuple[bytes, bytearray]]:
    """The whole values of these keys, or of all."""
    own_keys, index, header_size = _index(pack)
    if keys is not None and len(index):
        places = own_keys[:-1].searchsorted(keys)  # a key past the last one is compared with that
        index = index[places[own_keys[places] == keys]]
    if not len(index):
        return
    with suppress(FileNotFoundError), pack.open("rb") as file:  # another process may have joined it with others
        pack_size = _size(pack)
        for key, start, size, checksum in np.sort(index, order="start").tolist():
            if header_size + start + size <= pack_size:
                file.seek(header_size + start)
                value = bytearray(size)  # an array can then be made of it without a copy
                file.readinto(value)
                if _checksum(key, value) == checksum:
                    yield key, value


@lru_cache(maxsize=4096)
def _index(pack: Path) -> tuple[np.ndarray, np.ndarray, int]:
    """A pack's keys in order, its index, and where its values begin."""
    with suppress(FileNotFoundError, ValueError, EOFError, SyntaxError, TokenError), pack.open("rb") as file:
        index = np.load(file)
        if index.dtype == _PACK_INDEX:
            return index["key"].copy(), index, file.tell()
    return np.empty(0), np.empty(0), 0


def _size(pack: Path) -> int:
    with suppress(FileNotFoundError):
        return pack.stat().st_size
    return 0


def _short(key: str) -> bytes:
    """NumPy drops zeros from the end of a key, so they are dropped here too."""
    return bytes.fromhex(key[:32]).rstrip(b"\0")


def _checksum(key: bytes, value: bytes | bytearray) -> int:
    """It covers the key, so that a damaged index cannot give one item the value of another."""
    return zlib.crc32(value, zlib.crc32(key))
