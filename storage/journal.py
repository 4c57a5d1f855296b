"""How the latest runs went, also those that published nothing. The next snapshot takes them into its tables."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel

from storage.errors import using_folder
from storage.files import write_atomically
from storage.lake import Lake

FOLDER = "journal"


class Night(BaseModel):
    """One run, as a row of `nights`, with its rows of `checks`."""

    run_id: str
    started_at: datetime
    outcome: Literal["running", "published", "held", "accepted", "failed", "cancelled", "crashed"] = "running"
    seconds: float | None = None
    reason: str | None = None
    failure_count: int = 0
    met_failure_count: int = 0
    video_count: int | None = None
    exercise_count: int | None = None
    link_count: int | None = None
    strong_share: float | None = None
    validation_ndcg10: float | None = None
    model: str | None = None
    checks: list[dict[str, Any]] = []


class Journal:
    """A small file for each run. A run holds a lock while it lives, which tells a crash from a run in progress."""

    def __init__(self, lake: Lake) -> None:
        self._folder = lake.root / FOLDER

    @contextmanager
    def running(self, night: Night) -> Iterator[None]:
        """Records the run, and shows it as alive until the block ends. The caller holds the lake's lock."""
        with using_folder(self._folder):
            self._folder.mkdir(exist_ok=True)
            lock = self._lock_path(night.run_id).open("w")
        with lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            self.write(night)
            yield

    def write(self, night: Night) -> None:
        with using_folder(self._folder):
            write_atomically(self._folder / f"{night.run_id}.json", night.model_dump_json().encode())

    def update(self, run_id: str, **fields: Any) -> None:
        """Sets these fields of a run, if it is in the journal."""
        if night := self._read(run_id):
            self.write(night.model_copy(update=fields))

    def count_failures(self, run_id: str, new_count: int) -> None:
        """Adds failures as a run meets them, so that they are known if it crashes."""
        if new_count and (night := self._read(run_id)):
            met = night.met_failure_count + new_count
            self.update(run_id, met_failure_count=met, failure_count=max(night.failure_count, met))

    def nights(self) -> list[Night]:
        """The runs in the journal, oldest first."""
        return [night for run_id in self._run_ids() if (night := self._with_true_outcome(run_id))]

    def latest(self) -> Night | None:
        return next(filter(None, map(self._with_true_outcome, reversed(self._run_ids()))), None)

    def forget_before(self, run_id: str) -> None:
        for path in self._folder.glob("*"):
            if path.name < run_id:
                path.unlink()

    def _run_ids(self) -> list[str]:
        return sorted(path.stem for path in self._folder.glob("*.json"))

    def _with_true_outcome(self, run_id: str) -> Night | None:
        is_alive = self._is_alive(run_id)  # asked first, since the run may end while its file is read
        night = self._read(run_id)
        if night and night.outcome == "running" and not is_alive:
            reason = "Its process was killed, or could not write to the lake any more. Run it again."
            return night.model_copy(update={"outcome": "crashed", "reason": reason})
        return night

    def _read(self, run_id: str) -> Night | None:
        with suppress(FileNotFoundError, ValueError):  # a power cut may leave it damaged
            return Night.model_validate_json((self._folder / f"{run_id}.json").read_bytes())
        return None

    def _is_alive(self, run_id: str) -> bool:
        try:
            with self._lock_path(run_id).open() as lock:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            return False
        return False

    def _lock_path(self, run_id: str) -> Path:
        return self._folder / f"{run_id}.lock"
