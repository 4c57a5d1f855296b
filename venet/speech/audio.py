"""A media file's sound, and the stretches of it that may hold speech."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from venet.video.container import Decoder, open_media

SAMPLE_RATE = 16_000
FRAME_SAMPLES = 480
FRAMES_PER_SECOND = SAMPLE_RATE / FRAME_SAMPLES
SILENCE_DECIBELS = -60
SYLLABLE_DECIBELS = 6
"""Speech rises and falls by at least this much within a second. Hum, hiss and a held tone do not."""
MIN_SOUND_SECONDS = 0.25
MAX_PAUSE_SECONDS = 5.0
MARGIN_SECONDS = 0.4
MAX_STRETCH_SECONDS = 600


def read_audio(path: Path) -> np.ndarray:
    """16-bit mono samples at 16 kHz, with silence in any gap, so that a sample's position gives its time."""
    samples = bytearray()
    with open_media(path) as container:
        resampler, source_format = None, None
        for seconds, frame in Decoder(container, container.streams.audio[0]) if container.streams.audio else ():
            if (frame_format := (frame.format.name, frame.layout.name, frame.sample_rate)) != source_format:
                resampler, source_format = av.AudioResampler("s16", "mono", SAMPLE_RATE), frame_format
            if (gap := int(seconds * SAMPLE_RATE) - len(samples) // 2) > SAMPLE_RATE // 10:
                samples += bytes(2 * gap)
            assert resampler is not None
            for converted in resampler.resample(frame):
                samples += converted.to_ndarray().tobytes()
    return np.frombuffer(samples, np.int16)


def voiced_stretches(samples: np.ndarray) -> Iterator[tuple[int, int]]:
    """Ranges of samples worth transcribing. Whisper invents phrases when it is given silence."""
    loudness = _frame_decibels(samples)
    if not len(loudness):
        return
    second = int(FRAMES_PER_SECOND)
    floor = np.lib.stride_tricks.sliding_window_view(np.pad(loudness, second // 2, "edge"), second).min(axis=1)
    # The middle of three frames ignores a click.
    steady = np.median(np.lib.stride_tricks.sliding_window_view(np.pad(loudness, 1, "edge"), 3), axis=1)
    voiced = np.flatnonzero((steady > SILENCE_DECIBELS) & (steady > floor + SYLLABLE_DECIBELS))
    margin = int(MARGIN_SECONDS * FRAMES_PER_SECOND)
    for frames in np.split(voiced, np.flatnonzero(np.diff(voiced) > MAX_PAUSE_SECONDS * FRAMES_PER_SECOND) + 1):
        if len(frames) < MIN_SOUND_SECONDS * FRAMES_PER_SECOND:
            continue
        start, end = max(0, int(frames[0]) - margin), min(len(loudness), int(frames[-1]) + margin)
        while end - start > (longest := MAX_STRETCH_SECONDS * second):  # bounds the spectrogram's memory
            search_from = start + longest - 30 * second
            quietest = search_from + int(steady[search_from : start + longest].argmin())
            yield start * FRAME_SAMPLES, quietest * FRAME_SAMPLES
            start = quietest
        yield start * FRAME_SAMPLES, end * FRAME_SAMPLES


def _frame_decibels(samples: np.ndarray) -> np.ndarray:
    frames = samples[: len(samples) // FRAME_SAMPLES * FRAME_SAMPLES].reshape(-1, FRAME_SAMPLES)
    parts = np.array_split(frames, len(frames) // 10_000 + 1)
    deviation = np.concatenate([part.astype(np.float32).std(axis=1) for part in parts])
    return 20 * np.log10(deviation / 32768 + 1e-6)
