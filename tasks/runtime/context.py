"""What every stage after the merge is given, besides its draft and its settings."""

from typing import NamedTuple

from storage.lake import Lake
from tasks.runtime.workers import IN_PROCESS, Workers
from venet.progress import Progress, ignore_progress


class StageContext(NamedTuple):
    """The lake, a way to report progress, and the workers for heavy jobs."""

    lake: Lake
    progress: Progress = ignore_progress
    workers: Workers = IN_PROCESS
