"""The openai-whisper engine for a GPU, which hears many windows at once where `openai_engine` hears one."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
import whisper
from more_itertools import flatten, sliced, split_when
from whisper.decoding import DecodingOptions, DecodingResult
from whisper.tokenizer import get_tokenizer

from venet.neural.batches import BatchSize
from venet.neural.torch_devices import choose_device
from venet.speech import openai_engine
from venet.speech.loops import may_be_repeated
from venet.speech.phrases import Phrase, unheard_rest
from venet.speech.voice import WINDOW_SECONDS, Span, voiced_spans
from venet.speech.weights import load_whisper

SECONDS_PER_TIMESTAMP = 0.02

_windows_at_once = BatchSize(32)


def hear(
    samples: np.ndarray, model_name: str, language: str | None, device_name: str, expected: str | None = None
) -> Iterator[Phrase]:
    windows = voiced_spans(samples, WINDOW_SECONDS)
    if not windows:
        return
    model = load_whisper(model_name, choose_device(device_name))
    language = language or openai_engine._find_language(model, samples, expected)
    while windows:
        rests = []
        for window, result in zip(windows, _decode(model, samples, windows, language), strict=True):
            phrases = list(_phrases(model, result, window))
            if any(
                phrase.is_garbled or may_be_repeated(phrase, samples) for phrase in phrases
            ):  # a batch has no second try
                phrases = list(openai_engine._hear_span(model, samples, window, language))
            elif rest := unheard_rest(window, phrases):
                rests.append(rest)
            yield from phrases
        windows = rests


def _decode(
    model: whisper.Whisper, samples: np.ndarray, windows: Sequence[Span], language: str
) -> list[DecodingResult]:
    options = DecodingOptions(language=language, fp16=model.device.type == "cuda")

    def decode(size: int) -> list[DecodingResult]:
        return [*flatten(model.decode(_spectrograms(model, samples, some), options) for some in sliced(windows, size))]

    return _windows_at_once.run(decode)


def _spectrograms(model: whisper.Whisper, samples: np.ndarray, windows: Sequence[Span]) -> torch.Tensor:
    return torch.stack([openai_engine._spectrogram(model, samples, window) for window in windows])


def _phrases(model: whisper.Whisper, result: DecodingResult, window: Span) -> Iterator[Phrase]:
    """Whisper writes each phrase as a timestamp, its words, and another timestamp. The last may have no end."""
    tokenizer = get_tokenizer(model.is_multilingual, num_languages=model.num_languages)
    zero, doubts = tokenizer.timestamp_begin, (result.no_speech_prob, result.avg_logprob, result.compression_ratio)
    for tokens in split_when(result.tokens, lambda token, next_token: min(token, next_token) >= zero):
        times = [window.start_seconds + SECONDS_PER_TIMESTAMP * (token - zero) for token in tokens if token >= zero]
        if text := tokenizer.decode(tokens):
            start, end, *_ = *times, window.end_seconds
            yield Phrase(start, min(end, window.end_seconds), text, result.language, *doubts)
