"""Vacuuming a lake without losing a model that waits for its first run."""

from storage.lake import Lake
from storage.vacuum import Vacuumed, free_files
from tasks.training.record import proposed


def vacuum_lake(lake: Lake, keep: int, is_dry_run: bool = False) -> Vacuumed:
    """Vacuums the lake, and keeps any model that waits for its first run. The caller holds the lock."""
    waiting = [file for model in proposed(lake).values() for file in (model.path, model.record) if file]
    return free_files(lake, keep, waiting, is_dry_run)
