"""Where media jobs run. Speech on a GPU gets one process to itself, so that the GPU holds one copy of Whisper."""

from collections.abc import Callable
from typing import Any, TypeVar

from tasks.ingest.media_jobs import speech_on_device
from tasks.runtime.media_pool import MediaRunner
from venet.neural.devices import runs_on_cpu

Result = TypeVar("Result")


class SpeechApart:
    """Sends speech to a runner of its own, and all other media jobs to the usual one."""

    def __init__(self, usual: MediaRunner, for_speech: MediaRunner, also_on_cpu: bool = False) -> None:
        self._usual, self._for_speech, self._also_on_cpu = usual, for_speech, also_on_cpu

    def run(self, function: Callable[..., Result], *arguments: Any, timeout_seconds: float) -> Result:
        runner = self._usual
        if function is speech_on_device:
            _, _, _, device, _ = arguments
            if self._also_on_cpu or not runs_on_cpu(device):
                runner = self._for_speech
        return runner.run(function, *arguments, timeout_seconds=timeout_seconds)
