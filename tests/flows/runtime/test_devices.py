"""Which device a run uses, and what it says of that."""

from unittest.mock import Mock

import pytest

from flows.runtime.media import SpeechApart
from tasks.ingest.media_jobs import scan_job, speech_on_device
from tests.support.courses import query, run, write_files
from venet.errors import CallError


def test_a_gpu_that_is_not_there_stops_the_run_before_any_work(lake, course):
    with pytest.raises(CallError, match="no such GPU"):
        run(lake, course, device="cuda:99")
    assert not (lake / "cache").exists()


def test_each_stage_that_runs_a_model_records_its_device(lake, course, clips):
    run(lake, write_files(course, {"talk.m4a": clips["sound"]}), model="venet-plus", device="cpu")
    recorded = dict(query(lake, "SELECT stage, device FROM runs WHERE device IS NOT NULL"))
    assert recorded == dict.fromkeys(("speech", "vectors", "train", "encode", "score", "clips", "related"), "cpu")


@pytest.mark.parametrize(
    ("job", "device", "is_apart"),
    [(speech_on_device, "cuda", True), (speech_on_device, "cpu", False), (scan_job, "cuda", False)],
)
def test_only_speech_on_a_gpu_goes_to_the_one_process_that_holds_whisper(job, device, is_apart):
    usual, for_speech = Mock(), Mock()
    SpeechApart(usual, for_speech).run(job, "file", "base", None, device, "auto", timeout_seconds=1)
    assert (for_speech.run.called, usual.run.called) == (is_apart, not is_apart)
