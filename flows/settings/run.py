"""The settings that no stage sees: where the stages run, how they are retried, and what follows publication."""

from pathlib import Path

from pydantic import Field, field_validator

from storage.lake import is_url
from tasks.runtime.settings import StageSettings
from venet.cores import usable_cores

# Each worker may hold a Whisper model, so memory runs out before cores do.
MOST_DEFAULT_WORKERS = 4


class RunSettings(StageSettings):
    """For the run as a whole."""

    lake: Path = Path("lake")
    """The lake's folder."""
    lock_wait_seconds: float = Field(default=600, ge=0)
    """How long a run waits for another that is writing to the lake."""
    task_retries: int = Field(default=2, ge=0, le=10)
    """Further tries of a Prefect task that has met a passing fault."""
    task_backoff_seconds: float = Field(default=2, ge=0)
    """The wait before a task's second try. It doubles with each try."""
    notify_block: str | None = Field(default=None, pattern=r"^[\w-]+/[\w-]+$")
    """A Prefect notification block, such as `slack-webhook/ops`."""

    @field_validator("lake")
    @classmethod
    def _is_not_a_file(cls, lake: Path) -> Path:
        if lake.is_file():
            raise ValueError("a lake is a folder, and this is a file")
        return lake


class PlacementSettings(StageSettings):
    """For the choice of where work runs."""

    workers: int | None = Field(default=None, ge=1, le=256)
    """Videos processed at once: by default the cores, up to 4. Each worker may hold a Whisper model."""
    media_timeout_seconds: float = Field(default=3600, gt=0)
    """Time allowed for one file. Speech gets 10 more seconds for each second of sound."""
    use_gpu_pool: bool = False
    """Hand transcription, training and scoring to the `venet-gpu` work pool."""
    dask_address: str | None = Field(default=None, pattern=r"^(\w+://)?\S+:\d+$")
    """A Dask scheduler, such as `tcp://host:8786`, for media, encoding and scoring."""
    worker_wait_seconds: float = Field(default=120, gt=0)
    """How long a run waits for a GPU or Dask worker, or for a sign of life from a GPU worker."""

    @property
    def worker_count(self) -> int:
        return self.workers or min(usable_cores(), MOST_DEFAULT_WORKERS)


class PublishSettings(StageSettings):
    """For the stages that follow publication."""

    report_dir: Path | None = None
    """A folder to which each refresh writes the report."""
    keep_snapshots: int | None = Field(default=None, ge=1)
    """If given, each refresh ends with a vacuum that keeps this many."""

    @field_validator("report_dir")
    @classmethod
    def _is_not_a_url(cls, folder: Path | None) -> Path | None:
        if folder and is_url(folder):
            raise ValueError("a report is written to a folder. Copy it to an object store from there")
        return folder
