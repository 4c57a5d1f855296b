"""A media file's sound, a few minutes at a time."""

from collections.abc import Callable, Iterator
from pathlib import Path

import av
import numpy as np

from venet.video.container import Decoder, open_media, sound_streams

SAMPLE_RATE = 16_000
PART_SECONDS = 600
PAUSE_SEARCH_SECONDS = 30
PAUSE_SAMPLES = SAMPLE_RATE // 4
_MONO = av.AudioLayout("mono")


def audio_parts(
    path: Path, track: int | None = None, mix: Callable[[np.ndarray], np.ndarray] | None = None
) -> Iterator[tuple[float, np.ndarray]]:
    """The sound in -1..1, in parts that are cut where it is quietest. Each part comes with its start in seconds.

    `track` is the number of a stream, if not the first with sound. `mix` makes one row from a row for each channel.
    """

    def mixed(piece: np.ndarray) -> np.ndarray:
        channels = np.divide(piece.T, np.float32(32768), order="C")
        return mix(channels) if mix else channels[0]

    waiting: list[np.ndarray] = []
    waiting_count = 0
    done = 0
    for piece in _pieces(path, track, None if mix else _MONO):
        waiting.append(piece)
        waiting_count += len(piece)
        if waiting_count >= PART_SECONDS * SAMPLE_RATE:
            part = np.concatenate(waiting)
            end = _last_pause(part)
            waiting = [part[end:].copy()]
            waiting_count = len(part) - end
            yield done / SAMPLE_RATE, mixed(part[:end])
            done += end
    if waiting_count:
        yield done / SAMPLE_RATE, mixed(np.concatenate(waiting))


def _last_pause(part: np.ndarray) -> int:
    """The position of the quietest stretch near the end."""
    tail = part[-PAUSE_SEARCH_SECONDS * SAMPLE_RATE :]
    loudness = tail.reshape(len(tail) // PAUSE_SAMPLES, -1).std(axis=1)
    return len(part) - len(tail) + int((loudness.argmin() + 0.5) * PAUSE_SAMPLES)


def _pieces(path: Path, track: int | None, layout: av.AudioLayout | None) -> Iterator[np.ndarray]:
    """The decoded samples, with a column for each channel. With no layout, the stream keeps its first one."""
    with open_media(path) as container:
        stream = next(iter(sound_streams(container)), None) if track is None else container.streams[track]
        resampler = source_format = None
        count = 0
        for seconds, frame in Decoder(container, stream) if stream else ():
            layout = layout or frame.layout
            if (frame_format := (frame.format.name, frame.layout.name, frame.sample_rate)) != source_format:
                resampler = av.AudioResampler("s16", layout, SAMPLE_RATE)
                source_format = frame_format
            while (gap := min(SAMPLE_RATE, int(seconds * SAMPLE_RATE) - count)) > SAMPLE_RATE // 10:
                count += gap
                yield np.zeros((gap, layout.nb_channels), np.int16)
            assert resampler is not None
            for converted in resampler.resample(frame):
                count += converted.samples
                yield converted.to_ndarray().reshape(-1, layout.nb_channels).copy()
