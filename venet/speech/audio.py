"""A media file's sound, a few minutes at a time."""

from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from venet.video.container import Decoder, open_media

SAMPLE_RATE = 16_000
PART_SECONDS = 600
PAUSE_SEARCH_SECONDS = 30
PAUSE_SAMPLES = SAMPLE_RATE // 4


def read_audio(path: Path) -> np.ndarray:
    """16-bit mono samples at 16 kHz, with silence in any gap, so that a sample's position gives its time."""
    return np.frombuffer(b"".join(_pieces(path)), np.int16)


def audio_parts(path: Path) -> Iterator[tuple[float, np.ndarray]]:
    """The same samples in -1..1, cut where it is quietest. Each part comes with its start in seconds."""
    waiting, done = bytearray(), 0
    for piece in _pieces(path):
        waiting += piece
        if len(waiting) >= 2 * PART_SECONDS * SAMPLE_RATE:
            samples = _floats(waiting)
            tail = samples[-PAUSE_SEARCH_SECONDS * SAMPLE_RATE :].reshape(-1, PAUSE_SAMPLES)
            end = len(samples) - tail.size + int((tail.std(axis=1).argmin() + 0.5) * PAUSE_SAMPLES)
            yield done / SAMPLE_RATE, samples[:end]
            del waiting[: 2 * end]
            done += end
    if waiting:
        yield done / SAMPLE_RATE, _floats(waiting)


def _floats(samples: bytearray) -> np.ndarray:
    return np.frombuffer(samples, np.int16) / np.float32(32768)


def _pieces(path: Path) -> Iterator[bytes]:
    with open_media(path) as container:
        resampler, source_format, count = None, None, 0
        for seconds, frame in Decoder(container, container.streams.audio[0]) if container.streams.audio else ():
            if (frame_format := (frame.format.name, frame.layout.name, frame.sample_rate)) != source_format:
                resampler, source_format = av.AudioResampler("s16", "mono", SAMPLE_RATE), frame_format
            while (gap := min(SAMPLE_RATE, int(seconds * SAMPLE_RATE) - count)) > SAMPLE_RATE // 10:
                count += gap
                yield bytes(2 * gap)
            assert resampler is not None
            for converted in resampler.resample(frame):
                count += converted.samples
                yield converted.to_ndarray().tobytes()
