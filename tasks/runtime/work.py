"""Doing each piece of work once, and keeping count of what was done and what was reused."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import TypeAdapter, ValidationError

from storage.cache import WorkCache, work_key
from storage.lake import Lake
from tasks.runtime._attempts import begin_work
from tasks.runtime.draft import StageRecord
from venet.errors import InputError

Result = TypeVar("Result")

log = logging.getLogger("venet")
"""Where a stage says what it did. In a flow, that becomes the log of its task."""


class Stage(NamedTuple, Generic[Result]):
    """A kind of work whose results are cached."""

    name: str
    version: int
    """Raise it whenever the stage's code would give another result for the same input."""
    result_type: type[Result] | None = None
    """A stored result is read back as this type. Without one, it is plain JSON."""


class Work:
    """A lake's work cache, with a count for each stage. Threads share it."""

    def __init__(self, lake: Lake, records: dict[str, StageRecord], retries_faults: bool = False) -> None:
        self.lake, self.records = lake, records
        self.cache = WorkCache(lake.cache_path)
        self._retries_faults = retries_faults
        self._counting = threading.Lock()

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
        key = work_key(stage.version, *inputs)
        match self.cache.get(stage.name, key):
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

    def is_done(self, stage: Stage[Any], inputs: Sequence[Any]) -> bool:
        return self.cache.get(stage.name, work_key(stage.version, *inputs)) is not None

    @contextmanager
    def timed(self, stage_name: str, processed: int = 0) -> Iterator[None]:
        started = time.perf_counter()
        try:
            yield
        finally:
            self.count(stage_name, processed=processed, seconds=time.perf_counter() - started)

    def count(self, stage_name: str, processed: int = 0, reused: int = 0, seconds: float = 0.0) -> None:
        with self._counting:
            record = self.records.setdefault(stage_name, StageRecord())
            record.processed_count += processed
            record.reused_count += reused
            record.seconds += seconds

    def note_device(self, stage_name: str, device: str) -> None:
        log.info(f"The stage {stage_name} works on {device}.")
        with self._counting:
            self.records.setdefault(stage_name, StageRecord()).device = device

    def _compute(self, stage: Stage[Result], key: str, compute: Callable[[], Result]) -> Result:
        begin_work()
        adapter = _adapter(stage.result_type or Any)
        with self.timed(stage.name, processed=1):
            try:
                result = adapter.validate_python(compute())  # so that it is just as the next run will read it
            except InputError as error:
                self.cache.put(stage.name, key, {"fault": str(error)})
                raise
            self.cache.put(stage.name, key, {"result": adapter.dump_python(result)})
        return result


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
"""Making one takes far longer than using it."""
