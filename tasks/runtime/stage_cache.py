"""Doing each piece of work once, and keeping count of what was done and what was reused."""

import io
import json
import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from more_itertools import chunked
from pydantic import TypeAdapter, ValidationError

from storage.cache import Packs, cache_key, read_entry, write_entry
from storage.files import file_digest
from storage.lake import Lake
from tasks.runtime.draft import StageRecord
from venet.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
REMEMBER_DIGEST_FROM_BYTES = 1_000_000
"""Below this size, hashing a file is as quick as looking its digest up."""
NPY_PREFIX_BYTES = 10
"""Before the header of a NumPy file, which is one line of text."""
log = logging.getLogger("venet")
"""Where a stage says what it did. In a flow, that becomes the log of its task."""


class Stage(NamedTuple, Generic[Result]):
    """A kind of work whose results are cached."""

    name: str
    version: int
    """Raise it whenever the stage's code would give another result for the same input."""
    result_type: type[Result] | None = None
    """A stored result is read back as this type. Without one, it is plain JSON."""

    def key(self, inputs: Sequence[Any]) -> str:
        return cache_key(self.version, *inputs)


class StageCache:
    """A lake's finished work, by key. It also counts what each stage has done and reused. Threads share it."""

    def __init__(self, lake: Lake, retries_faults: bool = False, is_read_only: bool = False) -> None:
        self.lake = lake
        self.is_read_only = is_read_only
        """If so, `many` stores nothing, so that a search leaves no trace of what was asked."""
        self.records: dict[str, StageRecord] = defaultdict(StageRecord)
        self._retries_faults = retries_faults
        self._counting = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the same files, and counts of its own."""
        return StageCache, (self.lake, self._retries_faults, self.is_read_only)

    def once(
        self,
        stage: Stage[Result],
        inputs: Sequence[Any],
        compute: Callable[[], Result],
        is_intact: Callable[[Result], bool] = lambda result: True,
        is_damaged: Callable[[Result], object] = lambda result: False,
    ) -> Result:
        """The result for these inputs, from the cache or else from `compute`.

        A fault in the input is remembered too, and raised again without the work. Other errors are tried again.
        `is_intact` checks the files that a remembered result names. `is_damaged` tells a result that is part fault.
        """
        key = stage.key(inputs)
        match self.get(stage.name, key):
            case {"fault": fault} if not self._retries_faults:
                self.count(stage.name, reused=1)
                raise InputError(fault)
            case {"result": stored}:
                with suppress(ValidationError):  # an entry of another shape counts as missing
                    result = _adapter(stage.result_type or Any).validate_python(stored)
                    if is_intact(result) and not (self._retries_faults and is_damaged(result)):
                        self.count(stage.name, reused=1)
                        return result
        return self._compute(stage, key, compute)

    def stored(self, stage: Stage[Result], inputs: Sequence[Any]) -> Result | None:
        """The result that `once` has left for these inputs, for a reader that may not do the work."""
        entry = self.get(stage.name, stage.key(inputs)) or {}
        with suppress(KeyError, ValidationError):
            return _adapter(stage.result_type or Any).validate_python(entry["result"])
        return None

    def has(self, stage: Stage[Any], inputs: Sequence[Any]) -> bool:
        """Whether `once` has left a result or a fault for these inputs."""
        return self.get(stage.name, stage.key(inputs)) is not None

    def many(
        self,
        stage: Stage[Result],
        items: Sequence[Item],
        inputs_of: Callable[[Item], Sequence[Any]],
        compute: Callable[[list[Item]], Iterable[Result]],
        saved_together: int,
    ) -> Iterator[tuple[int, Result]]:
        """Each item's position and result: first those from the cache, then the others as `compute` gives them.

        `compute` is called once, with all that is missing, and gives None for an item that has to wait for another
        run. A run that is cut off keeps what it had saved.
        """
        packs, positions = Packs(self.lake.cache_path, stage.name), defaultdict(list)
        for position, item in enumerate(items):
            positions[stage.key(inputs_of(item))].append(position)

        for key, stored in packs.read(list(positions)):
            result = _unpacked(stage, stored)
            yield from ((position, result) for position in positions.pop(key))

        missing = [items[own[0]] for own in positions.values()]
        computed = zip(positions, compute(missing) if missing else (), strict=True)
        for some in chunked(computed, saved_together):
            if not self.is_read_only and (done := {key: _packed(each) for key, each in some if each is not None}):
                with suppress(OSError):  # a search may only read its lake, and a run meets the fault at its tables
                    packs.add(done)
            yield from ((position, result) for key, result in some for position in positions[key])

    def keep_only(self, stage: Stage[Any], items: Collection[Item], inputs_of: Callable[[Item], Sequence[Any]]) -> None:
        """Frees what `many` has stored for other items than these, once that is more than half of all."""
        packs = Packs(self.lake.cache_path, stage.name)
        if len(packs) > 2 * len(items):
            packs.keep_only({stage.key(inputs_of(item)) for item in items})

    def get(self, folder: str, key: str) -> Any:
        """A value that is replaced from time to time, such as what a server last said of a file."""
        return read_entry(self.lake.cache_path, folder, key)

    def put(self, folder: str, key: str, value: Any) -> None:
        write_entry(self.lake.cache_path, folder, key, value)

    def digest_of(self, path: Path) -> str:
        """The file's SHA-256. A large file is read again only when the system says that it was touched."""
        status = path.stat()
        if status.st_size < REMEMBER_DIGEST_FROM_BYTES:
            return file_digest(path)
        key = cache_key(str(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        digest = self.get("digests", key)
        if digest is None:
            digest = file_digest(path)
            self.put("digests", key, digest)
        return digest

    @contextmanager
    def timed(self, stage_name: str, processed: int = 0) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.count(stage_name, processed=processed, seconds=time.perf_counter() - started)

    def count(self, stage_name: str, processed: int = 0, reused: int = 0, seconds: float = 0.0) -> None:
        with self._counting:
            record = self.records[stage_name]
            record.processed_count += processed
            record.reused_count += reused
            record.seconds += seconds

    def note_device(self, stage_name: str, device: str) -> None:
        log.info(f"The stage {stage_name} works on {device}.")
        with self._counting:
            self.records[stage_name].device = device

    def _compute(self, stage: Stage[Result], key: str, compute: Callable[[], Result]) -> Result:
        adapter = _adapter(stage.result_type or Any)
        with self.timed(stage.name, processed=1):
            try:
                result = adapter.validate_python(compute())  # so that it is just as the next run will read it
            except InputError as error:
                self.put(stage.name, key, {"fault": str(error)})
                raise
            self.put(stage.name, key, {"result": adapter.dump_python(result)})
        return result


def in_order(found: Iterable[tuple[int, Result]]) -> list[Result]:
    """The results that `StageCache.many` gives, in the order of its items."""
    by_position = dict(found)
    return [by_position[position] for position in range(len(by_position))]


def _packed(result: Any) -> bytes:
    if isinstance(result, bytes):
        return result
    if not isinstance(result, np.ndarray):
        return json.dumps(result).encode()
    content = io.BytesIO()
    np.save(content, result, allow_pickle=False)
    return content.getvalue()


def _unpacked(stage: Stage[Result], stored: bytearray) -> Any:
    if stage.result_type is bytes:
        return bytes(stored)
    if stage.result_type is np.ndarray:
        header_size = stored.index(b"\n", NPY_PREFIX_BYTES) + 1
        shape, is_by_column, kind = _layout(bytes(stored[:header_size]))
        return np.frombuffer(stored, kind, offset=header_size).reshape(shape, order="F" if is_by_column else "C")
    return _adapter(stage.result_type or Any).validate_json(stored)


@lru_cache(maxsize=4096)
def _layout(header: bytes) -> tuple[tuple[int, ...], bool, np.dtype]:
    """What the header of a NumPy file says. Parsing it takes longer than reading the array, and many are the same."""
    file = io.BytesIO(header)
    np.lib.format.read_magic(file)
    return np.lib.format.read_array_header_1_0(file)


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
"""Making one takes far longer than using it."""
