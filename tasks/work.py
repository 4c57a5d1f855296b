"""Doing each piece of work once, and keeping count of what was done and what was reused."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from storage.cache import WorkCache, work_key
from storage.lake import Lake
from tasks.draft import StageRecord
from venet.errors import InputError


class Stage(NamedTuple):
    name: str
    version: int
    """Raise it whenever the stage's code would give another result for the same input."""


class Work:
    def __init__(self, lake: Lake, records: dict[str, StageRecord], retries_faults: bool = False) -> None:
        self.lake = lake
        self.cache = WorkCache(lake.cache_path)
        self._records, self._retries_faults = records, retries_faults
        self._counting = threading.Lock()

    def once(
        self,
        stage: Stage,
        inputs: Sequence[Any],
        compute: Callable[[], Any],
        is_intact: Callable[[Any], bool] = lambda result: True,
        is_damaged: Callable[[Any], Any] = lambda result: False,
    ) -> Any:
        """The result for these inputs. It is stored as JSON, so a remembered one has lists for tuples.

        A fault in the input is remembered too, and raised again without the work. Other errors are tried again.
        `is_intact` checks the files that a remembered result names. `is_damaged` tells a result that is part fault.
        """
        key = work_key(stage.version, *inputs)
        entry = self.cache.get(stage.name, key)
        if entry is not None and self._still_holds(entry, is_intact, is_damaged):
            self.count(stage.name, reused=1)
        else:
            with self.timed(stage.name, processed=1):
                try:
                    entry = {"result": compute()}
                except InputError as error:
                    entry = {"fault": str(error)}
                self.cache.put(stage.name, key, entry)
        if "fault" in entry:
            raise InputError(entry["fault"])
        return entry["result"]

    def is_done(self, stage: Stage, inputs: Sequence[Any]) -> bool:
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
            record = self._records.setdefault(stage_name, StageRecord())
            record.processed_count += processed
            record.reused_count += reused
            record.seconds += seconds

    def _still_holds(
        self, entry: dict[str, Any], is_intact: Callable[[Any], bool], is_damaged: Callable[[Any], Any]
    ) -> bool:
        if self._retries_faults and ("fault" in entry or is_damaged(entry["result"])):
            return False
        return "fault" in entry or is_intact(entry["result"])
