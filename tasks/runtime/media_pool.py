"""Processes for media work. A decoder can hang or crash, and only a process can be stopped or lost safely.

Each process imports this module before its share of threads is set, so nothing here may import NumPy.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

from pebble import ProcessExpired, ProcessPool

from venet.cores import usable_cores
from venet.errors import RunError, VenetError

Result = TypeVar("Result")


class DiedError(VenetError):
    """The process died on a job, as when a decoder crashes. Another try may do."""


class KilledError(DiedError):
    """The process was killed from outside, which is what the system does when memory runs out."""


@dataclass(frozen=True)
class MediaJob(Generic[Result]):
    """Work that decodes a file, and so needs a process of its own and a limit of time."""

    label: str
    """Its name for people."""
    work: Callable[[], Result]
    timeout_seconds: float

    def uses_gpu(self) -> bool:
        """Whether it would load a model onto a GPU of this machine."""
        return False


class MediaPool:
    """A few processes for media jobs. None starts until there is work, so a night without new media costs nothing.

    Jobs that use the GPU share one more process, so that the GPU holds one copy of their model.
    """

    def __init__(self, process_count: int, threads_each: int | None = None) -> None:
        self._process_count = process_count
        self._threads_each = threads_each
        self._pools: dict[bool, ProcessPool] = {}
        """By whether their jobs use the GPU."""
        self._futures: set[Future[Any]] = set()
        self._is_stopped = False
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._is_stopped = True
            for future in self._futures:  # after Ctrl-C, this frees the threads that wait for them
                future.cancel()
        for pool in self._pools.values():
            pool.stop()
            pool.join()

    def run(self, job: MediaJob[Result]) -> Result:
        """Runs a job in one of the processes, and waits for it."""
        uses_gpu = job.uses_gpu()
        with self._lock:
            if self._is_stopped or not (pool := self._pool_for(uses_gpu)).active:
                raise RunError("The run was stopped.")
            future = pool.schedule(job.work, timeout=job.timeout_seconds)
            self._futures.add(future)
        try:
            return future.result()
        except CancelledError:
            raise RunError("The run was stopped.") from None
        except TimeoutError:
            raise VenetError(
                f"it was not done after {job.timeout_seconds:.0f} seconds. If the file is sound, raise "
                "VENET_MEDIA_TIMEOUT_SECONDS"
            ) from None
        except ProcessExpired as error:
            if error.exitcode == -signal.SIGKILL:
                raise KilledError("the process that read it was killed. Lower VENET_WORKERS, or add memory") from None
            raise DiedError(f"the process that read it died with code {error.exitcode}. Convert the file") from None
        finally:
            with self._lock:
                self._futures.discard(future)

    def _pool_for(self, uses_gpu: bool) -> ProcessPool:
        if uses_gpu not in self._pools:
            count = 1 if uses_gpu else self._process_count
            self._pools[uses_gpu] = ProcessPool(
                count,
                initializer=_start_worker,
                initargs=(self._threads_each or max(1, usable_cores() // count),),
                context=multiprocessing.get_context("spawn"),
            )
        return self._pools[uses_gpu]


def _start_worker(threads: int) -> None:
    from tqdm import tqdm

    # Libraries read these when they are first imported. OpenCV gets small pictures, on which threads only cost.
    os.environ.update(OMP_NUM_THREADS=str(threads), OPENBLAS_NUM_THREADS="1", OPENCV_FOR_THREADS_NUM="1")
    # Whisper makes tqdm bars. Their usual lock is a semaphore, and Python warns of a leak if this process is killed.
    tqdm.set_lock(threading.RLock())
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
