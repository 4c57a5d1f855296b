"""The start of a run, and the one place that chooses where its stages run."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager, nullcontext
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from flows.runtime.cancelling import ending_cancelled
from flows.runtime.cluster import workers_for
from flows.runtime.environment import collecting_rarely
from flows.runtime.gpu_speech import PoolSpeech, can_transcribe_on_pool
from flows.runtime.handoff import GPU_POOL, hand_over, take_over
from flows.runtime.logs import announce
from flows.runtime.media import SpeechApart
from flows.runtime.progress import showing_progress
from flows.runtime.steps import Step, retrying_by
from flows.settings import Settings
from storage.lake import Lake
from tasks.runtime.context import StageContext
from tasks.runtime.draft import Draft
from tasks.runtime.media_pool import MediaRunner
from tasks.sources.http.youtube_pace import YoutubePace

Submit = Callable[..., Future[Any]]
Stages = Callable[["Run", Draft], Draft]


@dataclass(frozen=True)
class Run:
    """What the graph of one run is given."""

    settings: Settings
    context: StageContext
    youtube_pace: YoutubePace = field(default_factory=YoutubePace)

    @property
    def lake(self) -> Lake:
        return self.context.lake

    def place(self, stages: Stages, draft: Draft, gpu_deployment: str) -> Draft:
        """Runs a part of the graph here or, with `use_gpu_pool`, in the deployment that has that part."""
        if not self.settings.use_gpu_pool:
            return stages(self, draft)
        given = self.settings.model_dump(mode="json", exclude_unset=True)
        handoff = Step(hand_over, f"{gpu_deployment} on {GPU_POOL}")
        return handoff(gpu_deployment, self.lake, draft, given, self.settings.worker_wait_seconds)

    @contextmanager
    def media_runner(self, file_count: int) -> Iterator[MediaRunner]:
        """The workers' own, except that speech goes to the GPU pool if that is in use."""
        with self.context.workers.media_runner(file_count) as runner:
            if not (self.settings.use_gpu_pool and can_transcribe_on_pool()):
                yield runner
                return
            with self.lake.scratch() as folder, closing(PoolSpeech(folder, self.settings.worker_wait_seconds)) as pool:
                yield SpeechApart(runner, pool, also_on_cpu=True)


@contextmanager
def start_run(settings: Settings, takes_lock: bool = True) -> Iterator[Run]:
    lake = Lake(settings.lake)
    with (
        ending_cancelled(),
        lake.locked(settings.lock_wait_seconds, announce) if takes_lock else nullcontext(),
        collecting_rarely(),
        retrying_by(settings),
        workers_for(settings) as workers,
        showing_progress() as progress,
    ):
        if settings.device.startswith("cuda") and not (settings.use_gpu_pool and takes_lock):
            workers.device(settings.device)  # a GPU that is not there is refused now, and not after hours of ingest
        yield Run(settings, StageContext(lake, progress, workers))


def run_for_refresh(stages: Stages, handoff: str, settings: Settings) -> Draft:
    """The other side of `Run.place`. The refresh holds the lock, and the work is for this machine's GPU."""
    with start_run(settings.model_copy(update={"dask_address": None}), takes_lock=False) as run:
        return take_over(handoff, partial(stages, run))


@contextmanager
def threads(count: int) -> Iterator[Submit]:
    """Runs steps side by side. Each thread gets the run's context, so its steps are tasks of this flow."""
    executor = ThreadPoolExecutor(count)

    def submit(function: Callable[..., Any], *arguments: Any) -> Future[Any]:
        return executor.submit(copy_context().run, partial(function, *arguments))

    try:
        yield submit
    finally:
        executor.shutdown(cancel_futures=True)
