"""Giving memory back between two stages that each need much of it."""

import ctypes
import gc
from contextlib import suppress

import pyarrow as pa


def release_freed_memory() -> None:
    """Gives the system what small arrays have freed. The C library keeps it, and large arrays cannot use it."""
    gc.collect()
    pa.default_memory_pool().release_unused()
    with suppress(AttributeError):  # only glibc has it
        ctypes.CDLL(None).malloc_trim(0)
