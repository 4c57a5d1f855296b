"""Real processes on loopback."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from unittest.mock import patch

from tasks.ingest.media_jobs import scan_job


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=180, pause=0.1):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(pause)
    return found


def kill(process):
    """With all that it has started."""
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


@contextmanager
def running(*command, **options):
    process = subprocess.Popen([*map(str, command)], start_new_session=True, **options)
    try:
        yield process
    finally:
        kill(process)


def in_this_process(job):
    """Runs a media job with no process of its own."""
    return job.work()


def decoding_here():
    """A decorator or a context for tests that are not about media processes, which each load the models anew."""
    return patch("tasks.runtime.media_pool.MediaPool.run", staticmethod(in_this_process))


def scan_after_one_crash(path, *arguments):
    """In place of the job that finds scenes. Its process dies the first time, as with a fault in a decoder."""
    if not (crashed := path.with_name(".crashed")).exists():
        crashed.touch()
        os._exit(11)
    return scan_job(path, *arguments)


def killed_scan(*arguments):
    """As the system ends a process when memory runs out."""
    os.kill(os.getpid(), signal.SIGKILL)
