"""Which device a run uses, and what it says of that."""

import pytest

from tasks.ingest.media import SpeechJob
from tasks.ingest.media_jobs import Transcription
from tasks.runtime.media_pool import MediaJob
from tests.support.courses import query, run_directly, write_files
from tests.support.processes import decoding_here
from venet.errors import CallError


@pytest.mark.slow
def test_a_gpu_that_is_not_there_stops_the_run_before_any_work(lake, course):
    with pytest.raises(CallError, match="no such GPU"):
        run_directly(lake, course, device="cuda:99")
    assert not (lake / "cache").exists()


@pytest.mark.slow
@decoding_here()
def test_each_stage_that_runs_a_model_records_its_device(lake, course, clips):
    run_directly(lake, write_files(course, {"talk.m4a": clips["sound"]}), model="venet-plus", device="cpu")
    recorded = dict(query(lake, "SELECT stage, device FROM runs WHERE device IS NOT NULL"))
    assert recorded == dict.fromkeys(("speech", "vectors", "train", "encode", "score", "clips", "related"), "cpu")


def test_only_speech_on_a_gpu_asks_for_the_one_process_that_holds_whisper():
    def speech_on(device):
        return SpeechJob("speech", Transcription("file", "base", None, device, "auto"), timeout_seconds=1)

    jobs = (speech_on("cuda"), speech_on("cpu"), MediaJob("scan", print, timeout_seconds=1))
    assert [job.uses_gpu() for job in jobs] == [True, False, False]
