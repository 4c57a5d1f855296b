"""How much of the processor there is to use."""

import os


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def thread_budget() -> int:
    """The threads that this process may use. A media process is told its share, so that several fit the machine."""
    return int(os.environ.get("OMP_NUM_THREADS") or usable_cores())
