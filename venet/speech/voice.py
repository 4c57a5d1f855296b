"""Where someone speaks, by the Silero detector: when, and on which of a file's tracks and channels.

Whisper invents phrases when it is given silence or music, so it gets only what is found here.
"""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from faster_whisper.vad import VadOptions, get_speech_timestamps

from venet.speech.audio import SAMPLE_RATE, audio_parts
from venet.video.container import by_preference, open_media, sound_streams

WINDOW_SECONDS = 30
"""What Whisper takes in at once. A shorter window costs as much."""
MAX_PAUSE_SECONDS = 5.0
OPTIONS = VadOptions(
    threshold=0.35,
    min_speech_duration_ms=150,
    max_speech_duration_s=WINDOW_SECONDS,
    min_silence_duration_ms=200,
    speech_pad_ms=300,
)
LOUDEST_GAIN = 30

_ALIKE_POWER_SHARE = 0.9
"""A mix that keeps this much of its channels' power comes from channels that are nearly the same."""
_LEAST_VOICE_SHARE = 0.5
"""Of the voice that the best track or channel has."""
_LEAST_OWN_VOICE_SHARE = 0.7
_MOST_TRACKS = 8
_TICKS_PER_SECOND = 10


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


def speaking_tracks(path: Path, language: str | None) -> list[int]:
    """The numbers of the streams to transcribe: the main one, and any that speaks while it is silent.

    So a second microphone is transcribed, and a translation or a copy of the first is not.
    """
    with open_media(path) as container:
        streams = by_preference(sound_streams(container), language)
        tracks = [stream.index for stream in streams[:_MOST_TRACKS]]
    if len(tracks) < 2:
        return tracks
    voices = {track: _track_voice(path, track) for track in tracks}
    most = max(map(len, voices.values()))
    main = next(track for track in tracks if len(voices[track]) >= _LEAST_VOICE_SHARE * most)
    chosen = [main]
    covered = set(voices[main])
    for track, voice in voices.items():
        if len(voice - covered) > _LEAST_OWN_VOICE_SHARE * len(voice):
            chosen.append(track)
            covered |= voice
    return chosen


def speech_mix(channels: np.ndarray) -> np.ndarray:
    """One row of samples from a row for each channel. A plain mix can bury the voice in noise, or cancel it."""
    plain = channels.mean(axis=0)
    powers = np.array([channel @ channel for channel in channels])
    if plain @ plain >= _ALIKE_POWER_SHARE * powers.mean():
        return plain
    voice_lengths = [len(_voice(channel)) if power else 0 for channel, power in zip(channels, powers, strict=True)]
    best = channels[np.argmax(voice_lengths)]
    speaking = [channel for channel, length in zip(channels, voice_lengths, strict=True) if length]
    in_phase = [channel if channel @ best >= 0 else -channel for channel in speaking]
    return np.mean(in_phase, axis=0) if in_phase else plain


def _track_voice(path: Path, track: int) -> set[int]:
    voice: set[int] = set()
    for offset, samples in audio_parts(path, track, speech_mix):
        voice |= _voice(samples, offset)
    return voice


def _voice(samples: np.ndarray, offset_seconds: float = 0.0) -> set[int]:
    """The tenths of a second in which someone speaks."""
    return {
        tick
        for span in voiced_phrases(samples)
        for tick in range(*(round((offset_seconds + seconds) * _TICKS_PER_SECOND) for seconds in span))
    }
