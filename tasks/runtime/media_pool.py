"""Processes for media work. A decoder can hang or crash, and only a process can be stopped or lost safely."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from typing import Any, Protocol, Self, TypeVar

from pebble import ProcessExpired, ProcessPool

from venet.cores import usable_cores
from venet.errors import RunError, VenetError

Result = TypeVar("Result")


class DiedError(VenetError):
    """The process died on a job, as when a decoder crashes. Another try may do."""


class KilledError(DiedError):
    """The process was killed from outside, which is what the system does when memory runs out."""


class MediaRunner(Protocol):
    """Runs one job in another process, and waits for it."""

    def run(self, function: Callable[..., Result], *arguments: Any, timeout_seconds: float) -> Result: ...


class MediaPool:
    """A few processes. None starts until there is work, so a night without new media costs nothing."""

    def __init__(self, workers: int, threads: int | None = None) -> None:
        self._pool = ProcessPool(
            workers,
            initializer=_start_worker,
            initargs=(threads or max(1, usable_cores() // workers),),
            context=multiprocessing.get_context("spawn"),
        )
        self._futures: set[Future[Any]] = set()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            for future in self._futures:  # after Ctrl-C, this frees the threads that wait for them
                future.cancel()
            self._pool.stop()
        self._pool.join()

    def run(self, function: Callable[..., Result], *arguments: Any, timeout_seconds: float) -> Result:
        with self._lock:
            if not self._pool.active:
                raise RunError("The run was stopped.")
            future = self._pool.schedule(function, arguments, timeout=timeout_seconds)
            self._futures.add(future)
        try:
            return future.result()
        except CancelledError:
            raise RunError("The run was stopped.") from None
        except TimeoutError:
            raise VenetError(
                f"it was not done after {timeout_seconds:.0f} seconds. If the file is sound, raise "
                "VENET_MEDIA_TIMEOUT_SECONDS"
            ) from None
        except ProcessExpired as error:
            if error.exitcode == -signal.SIGKILL:
                raise KilledError("the process that read it was killed. Lower VENET_WORKERS, or add memory") from None
            raise DiedError(f"the process that read it died with code {error.exitcode}. Convert the file") from None
        finally:
            with self._lock:
                self._futures.discard(future)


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
