"""Where someone speaks, by the Silero detector. Whisper invents phrases when it is given silence or music."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from faster_whisper.vad import VadOptions, get_speech_timestamps

from venet.speech.audio import SAMPLE_RATE

WINDOW_SECONDS = 30
"""What Whisper hears at once. A shorter window costs as much."""
MAX_PAUSE_SECONDS = 5.0
OPTIONS = VadOptions(
    threshold=0.35,
    min_speech_duration_ms=150,
    max_speech_duration_s=WINDOW_SECONDS,
    min_silence_duration_ms=200,
    speech_pad_ms=300,
)
LOUDEST_GAIN = 30


class Span(NamedTuple):
    """A stretch of sound in which someone speaks."""

    start_seconds: float
    end_seconds: float

    def of(self, samples: np.ndarray) -> np.ndarray:
        return samples[round(self.start_seconds * SAMPLE_RATE) : round(self.end_seconds * SAMPLE_RATE)]


def voiced_spans(samples: np.ndarray, longest_seconds: float) -> list[Span]:
    """Phrases, joined across short pauses for as long as they fit."""
    spans: list[Span] = []
    for start, end in voiced_phrases(samples, min(longest_seconds, WINDOW_SECONDS)):
        is_near = spans and start - spans[-1].end_seconds <= MAX_PAUSE_SECONDS
        if is_near and end - spans[-1].start_seconds <= longest_seconds:
            spans[-1] = Span(spans[-1].start_seconds, end)
        else:
            spans.append(Span(start, end))
    return spans


def voiced_phrases(samples: np.ndarray, longest_seconds: float = WINDOW_SECONDS) -> list[Span]:
    gain = min(LOUDEST_GAIN, 1 / max(1e-6, float(np.abs(samples).max())))  # the detector misses a quiet recording
    phrases = get_speech_timestamps(samples * np.float32(gain), replace(OPTIONS, max_speech_duration_s=longest_seconds))
    return [Span(phrase["start"] / SAMPLE_RATE, phrase["end"] / SAMPLE_RATE) for phrase in phrases]
