"""`venet serve`: a Prefect server, both work pools with a worker each, and the deployments, until Ctrl-C."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import requests

from flows.runtime.terminal import say
from venet.errors import CallError, VenetError

HOST = "127.0.0.1"
POOLS = ("venet-cpu", "venet-gpu")
PREFECT = (sys.executable, "-P", "-m", "prefect", "--no-prompt")
START_SECONDS = 180
STOP_SECONDS = 20


def packaged_deployments() -> Path:
    """Our prefect.yaml. A wheel has it in `flows`, and a checkout has it above."""
    packaged = Path(__file__).parents[1] / "prefect.yaml"
    return packaged if packaged.is_file() else Path(__file__).parents[2] / "prefect.yaml"


def serve(port: int) -> None:
    with socket.socket() as probe:
        if probe.connect_ex((HOST, port)) == 0:
            raise CallError(f"Port {port} is in use. Stop what is there, or give another with --port.")
    url = f"http://{HOST}:{port}"
    os.environ.update(PREFECT_API_URL=f"{url}/api", PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL="INFO")
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _interrupt)
    with suppress(KeyboardInterrupt), ExitStack() as running:
        say("Starting the Prefect server.")
        server = running.enter_context(_started("server", "start", "--host", HOST, "--port", str(port)))
        _await_health(server, url)
        for pool in POOLS:
            _prefect("work-pool", "create", pool, "--type", "process", may_say="already exists")
        own = Path("prefect.yaml")
        _prefect("deploy", "--all", "--prefect-file", str(own if own.is_file() else packaged_deployments()))
        workers = [running.enter_context(_started("worker", "start", "--pool", pool)) for pool in POOLS]
        say(
            f"\nReady. The UI is at {url}, and Ctrl-C stops everything. In another terminal:\n"
            f"  export PREFECT_API_URL={url}/api\n"
            """  prefect deployment run refresh/nightly --param 'sources=["/path/to/course"]' --watch\n"""
        )
        while all(process.poll() is None for process in (server, *workers)):
            time.sleep(1)
        raise VenetError("The server or a worker has exited, so the rest was stopped. Its own message is above.")
    say("Stopped.")


def _interrupt(*_: object) -> None:
    """Interrupts only once: make passes Ctrl-C on, and a second one would leave the rest running."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


@contextmanager
def _started(*arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    """A Prefect command in a session of its own, so that the workers are stopped while the server still answers."""
    process = subprocess.Popen([*PREFECT, *arguments], start_new_session=True, stdout=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(STOP_SECONDS)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _await_health(server: subprocess.Popen[bytes], url: str) -> None:
    deadline = time.monotonic() + START_SECONDS
    while server.poll() is None and time.monotonic() < deadline:
        with suppress(requests.RequestException):
            if requests.get(f"{url}/api/health", timeout=5).ok:
                return
        time.sleep(0.5)
    raise VenetError("The Prefect server did not start. Run `prefect server start` to see why.")


def _prefect(*arguments: str, may_say: str | None = None) -> None:
    result = subprocess.run([*PREFECT, *arguments], capture_output=True, text=True, check=False)
    output = result.stdout + result.stderr
    if result.returncode and not (may_say and may_say in " ".join(output.split())):
        raise VenetError(f"`prefect {' '.join(arguments)}` failed:\n{output}")
