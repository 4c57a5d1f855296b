"""The openai-whisper engine, on torch."""

import math
import warnings
from collections.abc import Iterator

import numpy as np
import torch
from whisper import Whisper

from venet.devices import choose_device
from venet.speech.phrases import Phrase
from venet.speech.voice import Span, voiced_spans
from venet.speech.weights import load_whisper


def hear(samples: np.ndarray, model_name: str, language: str | None, device_name: str) -> Iterator[Phrase]:
    for span in voiced_spans(samples, longest_seconds=math.inf):
        for phrase in _hear_span(load_whisper(model_name, choose_device(device_name)), samples, span, language):
            language = phrase.language if phrase.is_really_spoken else language
            yield phrase


def _hear_span(model: Whisper, samples: np.ndarray, span: Span, language: str | None) -> Iterator[Phrase]:
    torch.manual_seed(0)  # Whisper samples when greedy decoding fails
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        result = model.transcribe(
            span.of(samples),
            language=language,
            fp16=model.device.type == "cuda",
            condition_on_previous_text=False,  # one wrong phrase would otherwise repeat through the video
        )
    for each in result["segments"]:
        start, end = span.start_seconds + each["start"], min(span.start_seconds + each["end"], span.end_seconds)
        doubts = each["no_speech_prob"], each["avg_logprob"], each["compression_ratio"]
        yield Phrase(start, end, each["text"], result["language"], *doubts)
