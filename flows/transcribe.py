"""The `transcribe` flow, which runs on the GPU pool for a refresh."""

from pathlib import Path

from prefect import flow, get_run_logger

from flows.runtime.gpu_pool import serve_speech
from flows.settings import load_settings
from venet.neural.devices import device_in_use


@flow(name="transcribe", persist_result=False)
def transcribe(handoff: str) -> None:
    """Transcribe the videos that a refresh with use_gpu_pool hands over. It is not for starting by hand."""
    device = load_settings().device
    get_run_logger().info("Transcribing on %s.", device_in_use(device))
    get_run_logger().info("Transcribed %d file(s).", serve_speech(Path(handoff), device))
