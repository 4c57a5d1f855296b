"""Telling that a source on disk is as it was when its published rows were read, so that it need not be read."""

import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from storage.cache import cache_key
from storage.files import file_digest
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import read_rows, row_count
from tasks.ingest.exercises import EXERCISES_STAGE
from tasks.ingest.kept_videos import has_its_keyframes
from tasks.ingest.origins import local_paths
from tasks.ingest.plan import VIDEO_STAGES
from tasks.ingest.source_rows import SourceRows
from tasks.runtime.draft import code_version
from tasks.runtime.failures import Failure, log_failures
from tasks.runtime.settings import StageSettings
from tasks.runtime.stage_cache import StageCache, log
from tasks.sources.folder.listing import files_of
from tasks.sources.records import SOURCE_STAGE, Listing

CACHE_FOLDER = "sources"
SMALL_FILE_BYTES = 100_000


class LastReading(BaseModel):
    """What a source was like when it was last read, and what that gave."""

    state: str
    other_files: dict[str, Any]
    """The state of each file that its videos name and a walk passes by, as in a hidden folder."""
    files: TableFiles
    notices: list[str]
    counts: dict[str, int]
    """How many items each stage had."""


class SourceState:
    """The files of a folder source now, before it is read, with all else that its rows depend on."""

    def __init__(self, cache: StageCache, source: str, settings: Sequence[StageSettings]) -> None:
        self._cache, self._key, self._taken_at = cache, cache_key(source), time.time_ns()
        faults: list[Failure] = []
        self._files: dict[str, Any] = {}
        with cache.timed(SOURCE_STAGE), suppress(OSError):  # the listing meets the same, and reports it
            folder, names, _ = files_of(Path(source), cache.lake, faults)
            self._files = _states(str(folder / name) for name in names)
        versions = [code_version(), *(stage.version for stage in (*VIDEO_STAGES, EXERCISES_STAGE))]
        values = [each.model_dump(mode="json", exclude={"device"}) for each in settings]
        self._state = cache_key(self._files, [fault.reason for fault in faults], versions, values)

    def if_unchanged(self, published: TableFiles | None) -> LastReading | None:
        """The last reading, if it was of these very files and gave the published rows."""
        try:
            last = LastReading.model_validate(self._cache.get(CACHE_FOLDER, self._key))
        except ValidationError:
            return None
        is_same = last.state == self._state and last.other_files == _states(last.other_files)
        return last if self._files and is_same and last.files == published and self._are_intact(last.files) else None

    def remember(self, listing: Listing, rows: SourceRows) -> None:
        """Notes what the source gave, unless reading the same files again might give something else."""
        failures = _failures(self._cache.lake, rows.files)
        may_mend_with_time = failures and row_count(self._cache.lake, rows.files["marks"])  # one dated in the future
        if not rows.is_fresh or may_mend_with_time or any(failure.is_retryable for failure in failures):
            return
        named = set(map(str, local_paths(listing)))
        others = _states(named - self._files.keys())
        if any(state and state["changed_at"] > self._taken_at for state in others.values()):  # while it was read
            return
        last = LastReading(
            state=self._state,
            other_files=others,
            files=rows.files,
            notices=list(rows.notices),
            counts={stage: each.processed_count + each.reused_count for stage, each in rows.stages.items()},
        )
        self._cache.put(CACHE_FOLDER, self._key, last.model_dump())

    def _are_intact(self, files: TableFiles) -> bool:
        lake = self._cache.lake
        return all(map(lake.is_intact, files.values())) and has_its_keyframes(lake, files)


def unchanged_rows(cache: StageCache, source: str, last: LastReading) -> SourceRows:
    """The stage `keep rows`."""
    log.info("No file has changed since it was last read.")
    log_failures(_failures(cache.lake, last.files))
    for stage, count in last.counts.items():
        cache.count(stage, reused=count)
    return SourceRows(source, last.files, cache.records, last.notices, is_fresh=True)


def _failures(lake: Lake, files: TableFiles) -> list[Failure]:
    columns = ["item_id", "stage", "reason", "is_retryable"]
    return [Failure(**row) for row in read_rows(lake, files["failures"], columns)]


def _states(paths: Iterable[str]) -> dict[str, Any]:
    return {path: _state_of(Path(path)) for path in paths}


def _state_of(path: Path) -> dict[str, Any] | None:
    """A small file counts by its content too, since a file system's clock may be too coarse to show an edit."""
    with suppress(OSError):
        status = path.stat()
        is_small = status.st_size < SMALL_FILE_BYTES and path.is_file()
        digest = file_digest(path) if is_small else None
        return {"size": status.st_size, "time": status.st_mtime_ns, "changed_at": status.st_ctime_ns, "digest": digest}
    return None
