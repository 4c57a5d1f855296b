"""The openai-whisper engine, on torch."""

import math
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import groupby

import numpy as np
import torch
from whisper import Whisper, log_mel_spectrogram, pad_or_trim

from venet.neural.torch_devices import choose_device
from venet.speech.language import WINDOWS_TO_FIND_LANGUAGE, spoken_language
from venet.speech.loops import hear_in_pieces, may_be_repeated
from venet.speech.phrases import LOOP_COMPRESSION_RATIO, Phrase
from venet.speech.voice import WINDOW_SECONDS, Span, voiced_spans
from venet.speech.weights import load_whisper


def hear(
    samples: np.ndarray, model_name: str, language: str | None, device_name: str, expected: str | None = None
) -> Iterator[Phrase]:
    for span in voiced_spans(samples, longest_seconds=math.inf):
        model = load_whisper(model_name, choose_device(device_name))
        language = language or _find_language(model, samples, expected)
        yield from _hear_span(model, samples, span, language)


def _find_language(model: Whisper, samples: np.ndarray, expected: str | None) -> str:
    if not model.is_multilingual:
        return "en"
    windows = voiced_spans(samples, WINDOW_SECONDS)[:WINDOWS_TO_FIND_LANGUAGE]
    chances = [model.detect_language(_spectrogram(model, samples, window))[1] for window in windows]
    return spoken_language(windows, chances, expected)


def _spectrogram(model: Whisper, samples: np.ndarray, window: Span) -> torch.Tensor:
    return log_mel_spectrogram(pad_or_trim(window.of(samples)), model.dims.n_mels, device=model.device)


def _hear_span(model: Whisper, samples: np.ndarray, span: Span, language: str) -> Iterator[Phrase]:
    last_try = partial(_transcribe, model, samples, language=language, loop_ratio=LOOP_COMPRESSION_RATIO)
    plainly = partial(last_try, loop_ratio=None)
    for is_doubted, group in groupby(plainly(span), partial(may_be_repeated, samples=samples)):
        phrases = [*group]
        stretch = Span(phrases[0].start_seconds, phrases[-1].end_seconds)
        if not is_doubted:
            yield from phrases
        elif stretch.of(samples).size:
            yield from hear_in_pieces(samples, stretch, plainly, last_try)


def _transcribe(
    model: Whisper, samples: np.ndarray, span: Span, language: str, loop_ratio: float | None
) -> list[Phrase]:
    """Whisper tries again, by sampling, where its text is more repetitive than `loop_ratio`."""
    torch.manual_seed(0)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        result = model.transcribe(
            span.of(samples),
            language=language,
            fp16=model.device.type == "cuda",
            compression_ratio_threshold=loop_ratio,
            condition_on_previous_text=False,  # one wrong phrase would otherwise repeat through the video
        )
    phrases = []
    for each in result["segments"]:
        start, end = span.start_seconds + each["start"], min(span.start_seconds + each["end"], span.end_seconds)
        doubts = each["no_speech_prob"], each["avg_logprob"], each["compression_ratio"]
        phrases.append(Phrase(start, end, each["text"], result["language"], *doubts))
    return phrases
