"""Transcribing on the GPU pool: the refresh leaves jobs in a scratch folder, and the flow `transcribe` does them."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from threading import Event, Lock
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.exceptions import ObjectNotFound
from pydantic import BaseModel

from flows.runtime.handoff import EndedError, start_deployment, taking_over, wait_for_answer
from flows.runtime.logs import announce
from storage.files import write_atomically
from tasks.ingest.media_jobs import Speech, speech_on_device
from tasks.runtime.media_pool import DiedError, MediaPool
from venet.errors import InputError, RunError, VenetError

DEPLOYMENT = "transcribe/gpu"
IDLE_SECONDS = 60
"""A run that has had no job for this long ends and frees the GPU. A later job starts another."""
LOOK_SECONDS = 0.2
ERRORS = {kind.__name__: kind for kind in (InputError, RunError, DiedError, VenetError)}
"""What a job may end in, narrowest first."""


class _Job(BaseModel):
    """One file to transcribe."""

    path: Path
    model_name: str
    language: str | None
    engine: str
    timeout_seconds: float


class _Answer(BaseModel):
    """What was heard, or else the kind of error and its message."""

    speech: Speech | None = None
    error: str = VenetError.__name__
    message: str = ""


class PoolSpeech:
    """The refresh's side. It starts no run until there is something to transcribe."""

    def __init__(self, folder: Path, patience: float) -> None:
        self._folder, self._patience = folder, patience
        self._run_id: UUID | None = None
        self._starting, self._is_stopped = Lock(), Event()

    def run(self, function: Callable[..., Any], *arguments: Any, timeout_seconds: float) -> Any:
        path, model_name, language, _, engine = arguments  # the device is for the pool's machine to choose
        job = _Job(path=path, model_name=model_name, language=language, engine=engine, timeout_seconds=timeout_seconds)
        file = self._folder / f"{uuid.uuid4().hex}.job"
        write_atomically(file, job.model_dump_json().encode())
        ended = None
        while not file.with_suffix(".answer").is_file():
            run_id = self._run_other_than(ended)
            with suppress(EndedError):  # it was idle just before this job came
                wait_for_answer(DEPLOYMENT, run_id, file.with_suffix(".answer"), self._patience, self._is_stopped)
            ended = run_id
        answer = _Answer.model_validate_json(file.with_suffix(".answer").read_bytes())
        if answer.speech is None:
            raise ERRORS[answer.error](answer.message)
        return answer.speech

    def close(self) -> None:
        """The run ends by itself once the folder is gone."""
        self._is_stopped.set()

    def _run_other_than(self, ended: UUID | None) -> UUID:
        with self._starting:
            if self._run_id in (None, ended):
                self._run_id = start_deployment(DEPLOYMENT, self._folder, {})
            assert self._run_id is not None
            return self._run_id


def can_transcribe_on_pool() -> bool:
    """Not with the deployments of an earlier release."""
    try:
        with get_client(sync_client=True) as client:
            client.read_deployment_by_name(DEPLOYMENT)
    except ObjectNotFound:
        announce(
            f"There is no deployment {DEPLOYMENT}, so videos are transcribed here. `prefect deploy --all` adds it."
        )
        return False
    return True


def serve_speech(handoff: str, device: str) -> int:
    """The pool's side: one process, and so one copy of the model. Returns the number of files."""
    folder, done_count, last_busy = Path(handoff), 0, time.monotonic()
    with taking_over(folder), MediaPool(1) as pool:
        while folder.is_dir() and time.monotonic() - last_busy < IDLE_SECONDS:
            for file in sorted(folder.glob("*.job")):
                answer = _answer(pool, _Job.model_validate_json(file.read_bytes()), device)
                if folder.is_dir():
                    write_atomically(file.with_suffix(".answer"), answer.model_dump_json().encode())
                    file.unlink(missing_ok=True)
                done_count, last_busy = done_count + 1, time.monotonic()
            time.sleep(LOOK_SECONDS)
    return done_count


def _answer(pool: MediaPool, job: _Job, device: str) -> _Answer:
    if not job.path.is_file():
        message = f"The GPU worker does not see {job.path}. Mount it at that path there, or turn use_gpu_pool off."
        return _Answer(error=RunError.__name__, message=message)
    try:
        arguments = job.path, job.model_name, job.language, device, job.engine
        return _Answer(speech=pool.run(speech_on_device, *arguments, timeout_seconds=job.timeout_seconds))
    except VenetError as error:
        return _Answer(error=next(name for name, kind in ERRORS.items() if isinstance(error, kind)), message=str(error))
