"""Handing work to a deployment on the GPU pool: a part of the graph, or speech.

The refresh keeps the lake's lock and alone publishes. Work and results travel through a scratch folder of the lake.
"""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound
from pydantic import BaseModel

from flows.runtime.cancelling import cancel_run, stop_if_cancelled
from flows.runtime.logs import announce
from flows.settings import Settings
from storage.files import write_atomically
from storage.lake import Lake
from tasks.ingest.media import SpeechJob
from tasks.ingest.media_jobs import Speech, Transcription
from tasks.runtime.draft import Draft, code_version
from tasks.runtime.media_pool import DiedError, MediaPool
from venet.errors import CallError, InputError, RunError, VenetError

GPU_POOL = "venet-gpu"
SPEECH_DEPLOYMENT = "transcribe/gpu"
BEAT_SECONDS = 2
POLL_SECONDS = 2
LOOK_SECONDS = 0.2
IDLE_SECONDS = 60
"""A run that has had no speech for this long ends and frees the GPU. A later job starts another."""
OWN_SETTINGS = {"device", "dask_address", "use_gpu_pool"}
"""These describe the machine of the refresh."""
ERRORS = {kind.__name__: kind for kind in (InputError, RunError, DiedError, VenetError)}
"""What a speech job may end in, narrowest first."""


def hand_over(deployment: str, draft: Draft, settings: Settings) -> Draft:
    """Has a deployment run its part of the graph on a draft, and waits for the new draft."""
    lake = Lake(settings.lake)
    shared = settings.model_dump(mode="json", exclude_unset=True, exclude=OWN_SETTINGS)
    parameters = {"lake": str(lake.root), "model": shared.get("model"), "settings": shared}
    with lake.scratch() as folder:
        (folder / "draft").write_text(draft.model_dump_json(), encoding="utf-8")
        run_id = _start(deployment, folder, parameters)
        _wait_for(folder / "result", deployment, run_id, settings.worker_wait_seconds, Event())
        return Draft.model_validate_json((folder / "result").read_bytes())


def take_over(folder: Path, work: Callable[[Draft], Draft]) -> Draft:
    """The pool's side of `hand_over`."""
    with _taking_over(folder):
        draft = work(Draft.model_validate_json((folder / "draft").read_bytes()))
        write_atomically(folder / "result", draft.model_dump_json().encode())
    return draft


class _Request(BaseModel):
    """A speech job, as its file holds it."""

    label: str
    work: Transcription
    timeout_seconds: float


class _Answer(BaseModel):
    """What was transcribed, or else the kind of error and its message."""

    speech: Speech | None = None
    error: str = VenetError.__name__
    message: str = ""


class PoolSpeech:
    """Leaves speech jobs in a folder, for the flow `transcribe`. It starts no run until there is a job."""

    def __init__(self, folder: Path, wait_seconds: float, is_stopped: Event) -> None:
        self._folder = folder
        self._wait_seconds = wait_seconds
        self._is_stopped = is_stopped
        self._run_id: UUID | None = None
        self._starting = Lock()

    def run(self, job: SpeechJob) -> Speech:
        request = _Request(label=job.label, work=job.work, timeout_seconds=job.timeout_seconds)
        request_file = self._folder / f"{uuid.uuid4().hex}.job"
        answer_file = request_file.with_suffix(".answer")
        write_atomically(request_file, request.model_dump_json().encode())
        ended = None
        while not answer_file.is_file():
            run_id = self._run_other_than(ended)
            with suppress(_EndedError):  # it was idle just before this job came
                _wait_for(answer_file, SPEECH_DEPLOYMENT, run_id, self._wait_seconds, self._is_stopped)
            ended = run_id
        answer = _Answer.model_validate_json(answer_file.read_bytes())
        if answer.speech is None:
            raise ERRORS[answer.error](answer.message)
        return answer.speech

    def _run_other_than(self, ended: UUID | None) -> UUID:
        with self._starting:
            if self._run_id is None or self._run_id == ended:
                try:
                    self._run_id = _start(SPEECH_DEPLOYMENT, self._folder, {})
                except CallError as error:  # that is no fault of this video or of its source
                    raise RunError(str(error)) from None
            return self._run_id


def serve_speech(folder: Path, device: str) -> int:
    """The pool's side of `PoolSpeech`, until it is idle or the folder is gone. Returns the number of files."""
    done_count = 0
    last_busy = time.monotonic()
    with _taking_over(folder), MediaPool(1) as pool:
        while folder.is_dir() and time.monotonic() - last_busy < IDLE_SECONDS:
            for file in sorted(folder.glob("*.job")):
                answer = _answer(pool, _Request.model_validate_json(file.read_bytes()), device)
                if folder.is_dir():
                    write_atomically(file.with_suffix(".answer"), answer.model_dump_json().encode())
                    file.unlink(missing_ok=True)
                done_count += 1
                last_busy = time.monotonic()
            time.sleep(LOOK_SECONDS)
    return done_count


def _answer(pool: MediaPool, request: _Request, device: str) -> _Answer:
    work = replace(request.work, device=device)  # the device is for the pool's machine to choose
    if not work.path.is_file():
        message = f"The GPU worker does not see {work.path}. Mount it at that path there, or turn use_gpu_pool off."
        return _Answer(error=RunError.__name__, message=message)
    try:
        return _Answer(speech=pool.run(SpeechJob(request.label, work, request.timeout_seconds)))
    except VenetError as error:
        kind = next(name for name, each in ERRORS.items() if isinstance(error, each))
        return _Answer(error=kind, message=str(error))


class _EndedError(RunError):
    """The run has ended well, but without the result that is waited for."""


def _start(deployment: str, folder: Path, parameters: dict[str, Any]) -> UUID:
    (folder / "version").write_text(code_version(), encoding="utf-8")
    try:
        run: Any = run_deployment(deployment, parameters={**parameters, "handoff": str(folder)}, timeout=0)
    except ObjectNotFound:
        raise CallError(f"use_gpu_pool needs the deployment {deployment}. Run `prefect deploy --all`.") from None
    return run.id


@contextmanager
def _taking_over(folder: Path) -> Iterator[None]:
    """Checks that this worker can do the refresh's work, and gives signs of life meanwhile."""
    if not (folder / "version").is_file():
        raise RunError(
            f"There is no {folder}. The refresh has ended, or this worker does not see the lake at that path."
        )
    if (version := (folder / "version").read_text(encoding="utf-8")) != code_version():
        raise RunError(f"This worker has venet {code_version()}, and the refresh {version}. Install the same on both.")
    is_done = Event()

    def beat() -> None:
        with suppress(OSError):
            while True:
                (folder / "beat").write_text(str(time.time()), encoding="utf-8")
                if is_done.wait(BEAT_SECONDS):
                    return

    Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        is_done.set()


def _wait_for(result: Path, deployment: str, run_id: UUID, wait_seconds: float, is_stopped: Event) -> None:
    """Waits while the run gives signs of life. Prefect shows the run of a lost machine as Running for ever."""
    last_beat = ""
    deadline = time.monotonic() + wait_seconds
    with get_client(sync_client=True) as client:
        try:
            if not any(worker.status == "ONLINE" for worker in client.read_workers_for_work_pool(GPU_POOL)):
                announce(f"The work pool {GPU_POOL} has no worker online. Waiting up to {wait_seconds:,.0f} s for one.")
            while not result.is_file():
                state = client.read_flow_run(run_id).state
                if state and state.is_final() and not result.is_file():
                    kind = _EndedError if state.is_completed() else RunError
                    raise kind(f"{deployment} ended {state.name} on the pool {GPU_POOL}. {state.message or ''}")
                with suppress(FileNotFoundError):
                    if (beat := result.with_name("beat").read_text(encoding="utf-8")) != last_beat:
                        last_beat = beat
                        deadline = time.monotonic() + wait_seconds
                if time.monotonic() > deadline:
                    raise _given_up(deployment, wait_seconds, has_started=bool(last_beat))
                stop_if_cancelled()
                if is_stopped.wait(POLL_SECONDS):
                    raise RunError("The run was stopped.")
        except BaseException:
            with suppress(Exception):  # a worker must neither go on with it nor start it later
                cancel_run(run_id, "The refresh stopped waiting.")
            raise


def _given_up(deployment: str, wait_seconds: float, has_started: bool) -> RunError:
    cause = "has given no sign of life for" if has_started else "was taken by no worker within"
    return RunError(
        f"{deployment} {cause} {wait_seconds:,.0f} s, so nothing was published. Start one with `prefect worker start "
        f"--pool {GPU_POOL}`, raise VENET_WORKER_WAIT_SECONDS if it is busy, or turn use_gpu_pool off."
    )
