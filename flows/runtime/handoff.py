"""Handing a draft to a deployment on the GPU pool, and getting it back.

The refresh keeps the lake's lock and alone publishes. The draft travels through a scratch folder of the lake.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.deployments import run_deployment
from prefect.exceptions import ObjectNotFound

from flows.runtime.cancelling import cancel_run, stop_if_cancelled
from flows.runtime.logs import announce
from storage.files import write_atomically
from storage.lake import Lake
from tasks.runtime.code_version import code_version
from tasks.runtime.draft import Draft
from venet.errors import CallError, RunError

GPU_POOL = "venet-gpu"
BEAT_SECONDS = POLL_SECONDS = 2
OWN_SETTINGS = ("device", "dask_address", "use_gpu_pool")
"""These describe the machine of the refresh."""


class EndedError(RunError):
    """The run has ended well, but without the result that is waited for."""


def hand_over(deployment: str, lake: Lake, draft: Draft, settings: dict[str, Any], patience: float) -> Draft:
    with lake.scratch() as folder:
        (folder / "draft").write_text(draft.model_dump_json(), encoding="utf-8")
        shared = {name: value for name, value in settings.items() if name not in OWN_SETTINGS}
        parameters = {"lake": str(lake.root), "model": shared.get("model"), "settings": shared}
        wait_for_answer(
            deployment, start_deployment(deployment, folder, parameters), folder / "result", patience, threading.Event()
        )
        return Draft.model_validate_json((folder / "result").read_bytes())


def take_over(handoff: str, work: Callable[[Draft], Draft]) -> Draft:
    with taking_over(folder := Path(handoff)):
        draft = work(Draft.model_validate_json((folder / "draft").read_bytes()))
        write_atomically(folder / "result", draft.model_dump_json().encode())
    return draft


def start_deployment(deployment: str, folder: Path, parameters: dict[str, Any]) -> UUID:
    (folder / "version").write_text(code_version(), encoding="utf-8")
    try:
        run: Any = run_deployment(deployment, parameters={**parameters, "handoff": str(folder)}, timeout=0)
    except ObjectNotFound:
        raise CallError(f"use_gpu_pool needs the deployment {deployment}. Run `prefect deploy --all`.") from None
    return run.id


@contextmanager
def taking_over(folder: Path) -> Iterator[None]:
    """Checks that this worker can do the refresh's work, and gives signs of life meanwhile."""
    if not (folder / "version").is_file():
        raise RunError(
            f"There is no {folder}. The refresh has ended, or this worker does not see the lake at that path."
        )
    if (version := (folder / "version").read_text(encoding="utf-8")) != code_version():
        raise RunError(f"This worker has venet {code_version()}, and the refresh {version}. Install the same on both.")
    is_done = threading.Event()

    def beat() -> None:
        with suppress(OSError):
            while True:
                (folder / "beat").write_text(str(time.time()), encoding="utf-8")
                if is_done.wait(BEAT_SECONDS):
                    return

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        is_done.set()


def wait_for_answer(deployment: str, run_id: UUID, result: Path, patience: float, is_stopped: threading.Event) -> None:
    """Prefect shows the run of a lost machine as Running for ever, so the run's own heartbeat decides."""
    last_beat, deadline = "", time.monotonic() + patience
    with get_client(sync_client=True) as client:
        try:
            if not any(worker.status == "ONLINE" for worker in client.read_workers_for_work_pool(GPU_POOL)):
                announce(f"The work pool {GPU_POOL} has no worker online. Waiting up to {patience:,.0f} s for one.")
            while not result.is_file():
                state = client.read_flow_run(run_id).state
                if state and state.is_final() and not result.is_file():
                    kind = EndedError if state.is_completed() else RunError
                    raise kind(f"{deployment} ended {state.name} on the pool {GPU_POOL}. {state.message or ''}")
                with suppress(FileNotFoundError):
                    if (beat := result.with_name("beat").read_text(encoding="utf-8")) != last_beat:
                        last_beat, deadline = beat, time.monotonic() + patience
                if time.monotonic() > deadline:
                    raise _given_up(deployment, patience, has_started=bool(last_beat))
                stop_if_cancelled()
                if is_stopped.wait(POLL_SECONDS):
                    raise RunError("The run was stopped.")
        except BaseException:
            with suppress(Exception):  # a worker must neither go on with it nor start it later
                cancel_run(run_id, "The refresh stopped waiting.")
            raise


def _given_up(deployment: str, patience: float, has_started: bool) -> RunError:
    cause = "has given no sign of life for" if has_started else "was taken by no worker within"
    return RunError(
        f"{deployment} {cause} {patience:,.0f} s, so nothing was published. Start one with `prefect worker start "
        f"--pool {GPU_POOL}`, raise VENET_WORKER_WAIT_SECONDS if it is busy, or turn use_gpu_pool off."
    )
