"""Which of a file's sound tracks and channels hold its speech."""

from pathlib import Path

import numpy as np

from venet.speech.audio import audio_parts
from venet.speech.voice import voiced_phrases
from venet.text.language_tags import language_tag
from venet.video.container import by_preference, open_media, sound_streams

_ALIKE_POWER_SHARE = 0.9
"""A mix that keeps this much of its channels' power comes from channels that are nearly the same."""
_LEAST_VOICE_SHARE = 0.5
"""Of the voice that the best track or channel has."""
_LEAST_OWN_VOICE_SHARE = 0.7
_MOST_TRACKS = 8
_TICKS_PER_SECOND = 10


def speaking_tracks(path: Path, language: str | None) -> list[int]:
    """The numbers of the streams to transcribe: the main one, and any that speaks while it is silent.

    So a second microphone is heard, and a translation or a copy of the first is not.
    """
    with open_media(path) as container:
        streams = by_preference(sound_streams(container), language_tag(language))
        tracks = [stream.index for stream in streams[:_MOST_TRACKS]]
    if len(tracks) < 2:
        return tracks
    voices = {track: _track_voice(path, track) for track in tracks}
    most = max(map(len, voices.values()))
    main = next(track for track in tracks if len(voices[track]) >= _LEAST_VOICE_SHARE * most)
    chosen, heard = [main], set(voices[main])
    for track, voice in voices.items():
        if len(voice - heard) > _LEAST_OWN_VOICE_SHARE * len(voice):
            chosen.append(track)
            heard |= voice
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
