"""Running media jobs, encoding and scoring on a Dask cluster, each as a Prefect task."""

import multiprocessing
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import copy_context
from copy import copy
from functools import cache, partial
from pathlib import Path
from threading import Event, Lock
from typing import Any

from prefect.context import TaskRunContext

from flows.runtime.logs import announce
from flows.runtime.media import SpeechApart
from flows.runtime.steps import as_inputs, new_task
from flows.settings import Settings
from storage.lake import Lake
from tasks.runtime.code_version import code_version
from tasks.runtime.media_pool import MediaPool, MediaRunner
from tasks.runtime.read_ahead import read_ahead
from tasks.runtime.workers import Job, Workers
from venet.cores import thread_budget
from venet.errors import CallError, RunError, VenetError
from venet.neural.devices import device_in_use

CONNECT_SECONDS, POLL_SECONDS = 20, 2
JOBS_AHEAD_PER_THREAD = 2
_starting_pool = Lock()


def _run_job(work: Callable[[], Any], label: str, version: str, lake: Path) -> Any:
    """Checked with every job, since a worker may join at any time."""
    if code_version() != version:
        raise RunError(f"A Dask worker has venet {code_version()}, and this run {version}. Install the same on all.")
    if not lake.is_dir():
        raise RunError(f"A Dask worker does not see {lake}. Mount the lake at that path on every worker.")
    return work()


run_job = new_task(_run_job, "job", run_name="{label}")


@contextmanager
def workers_for(settings: Settings) -> Iterator[Workers]:
    if not settings.dask_address:
        yield _ThisMachine(settings.worker_count)
        return
    try:
        from prefect_dask import DaskTaskRunner
    except ImportError:
        raise CallError("dask_address needs prefect-dask. Install venet with its `dask` extra.") from None
    with DaskTaskRunner(address=settings.dask_address, client_kwargs={"timeout": CONNECT_SECONDS}) as runner:
        yield Cluster(runner, settings)


class _ThisMachine(Workers):
    """The workers of a run without a cluster."""

    def __init__(self, media_processes: int) -> None:
        self.thread_count = media_processes

    @contextmanager
    def media_runner(self, file_count: int) -> Iterator[MediaRunner]:
        with super().media_runner(file_count) as usual, MediaPool(1) as for_gpu:
            yield SpeechApart(usual, for_gpu)


class Cluster(Workers):
    """The workers of a Dask scheduler.

    Dask gives a lost worker's jobs to another. They write only whole, content-named files, so that is safe.
    """

    is_remote = True

    def __init__(self, runner: Any, settings: Settings) -> None:
        self._runner, self._address, self._patience = runner, settings.dask_address, settings.worker_wait_seconds
        self._common = {"version": code_version(), "lake": Lake(settings.lake).root}
        self._is_stopped, self._flow_context = Event(), copy_context()
        if not self._threads():
            announce(
                f"The Dask cluster at {self._address} has no worker. Waiting up to {self._patience:,.0f} s for one."
            )
        self.thread_count = max(settings.worker_count, self._await_workers())

    def results(self, jobs: Iterable[Job[Any]]) -> Iterator[Any]:
        return map(self._result, read_ahead(map(self._submit, jobs), JOBS_AHEAD_PER_THREAD * self.thread_count))

    def device(self, wanted: str) -> str:
        """That of one worker. They are taken to be alike."""
        return self._result(self._submit(("find the device", partial(device_in_use, wanted))))

    def shared(self, value: Any, folder: Path) -> Callable[[], Any]:
        """Workers map it from the lake, so that it is not sent with every job."""
        import joblib

        joblib.dump(value, file := folder / "shared")
        return partial(joblib.load, file, mmap_mode="c")

    @contextmanager
    def media_runner(self, file_count: int) -> Iterator[MediaRunner]:
        """One that can be stopped while the run goes on with the next source."""
        runner = copy(self)
        runner._is_stopped = Event()
        try:
            yield runner
        finally:
            runner.stop()

    def run(self, function: Callable[..., Any], *arguments: Any, timeout_seconds: float) -> Any:
        file, *_ = arguments
        label = f"{function.__name__.removesuffix('_job').removesuffix('_on_device').lstrip('_')} {Path(file).name}"
        return self._result(self._submit((label, partial(_in_own_process, function, arguments, timeout_seconds))))

    def stop(self) -> None:
        """Frees the threads that wait for results."""
        self._is_stopped.set()

    def _submit(self, job: Job[Any]) -> Any:
        """From the flow's context: that of a task would be pickled with the task's own arguments."""
        (label, work), asking = job, TaskRunContext.get()
        parameters = {"label": label, "work": work, **self._common}
        edges = {"work": as_inputs([asking.task_run.id] if asking else [])}
        try:
            return self._flow_context.copy().run(self._runner.submit, run_job, parameters, dependencies=edges)
        except Exception as error:  # a closed client raises no narrower class
            raise self._lost(error) from error

    def _result(self, future: Any) -> Any:
        from distributed import KilledWorker

        while not self._is_stopped.is_set():
            try:
                return future.result(timeout=POLL_SECONDS)
            except TimeoutError:
                if future.wrapped_future.status == "pending":
                    self._await_workers()
                elif isinstance(error := future.result(raise_on_failure=False), TimeoutError):
                    raise error from None  # the job's own
            except KilledWorker as error:
                raise VenetError(f"Several Dask workers died on one job. Give them more memory. {error}") from error
            except CancelledError as error:
                raise self._lost(error) from error
        raise RunError("The run was stopped.")

    def _await_workers(self) -> int:
        deadline = time.monotonic() + self._patience
        while not (count := self._threads()):
            if time.monotonic() > deadline or self._is_stopped.wait(POLL_SECONDS):
                raise RunError(
                    f"The Dask cluster at {self._address} has had no worker for {self._patience:,.0f} s. Start one "
                    f"with `dask worker {self._address}`, or unset VENET_DASK_ADDRESS. Finished work is kept."
                )
        return count

    def _threads(self) -> int:
        try:
            return sum(self._runner.client.nthreads().values())
        except Exception as error:
            raise self._lost(error) from error

    def _lost(self, error: BaseException) -> RunError:
        return RunError(
            f"The Dask scheduler at {self._address} cannot be reached ({error}). Start it, or unset "
            "VENET_DASK_ADDRESS. Finished work is kept."
        )


def _in_own_process(function: Callable[..., Any], arguments: tuple[Any, ...], timeout_seconds: float) -> Any:
    with _starting_pool:
        pool = _workers_pool()
    return pool.run(function, *arguments, timeout_seconds=timeout_seconds)


@cache
def _workers_pool() -> MediaRunner:
    """A decoder that crashes or hangs then costs one job, and not the Dask worker."""
    from distributed import get_worker

    multiprocessing.current_process().daemon = False  # a daemon may have no children, and ours exit with it anyway
    return SpeechApart(MediaPool(get_worker().state.nthreads, thread_budget()), MediaPool(1, thread_budget()))
