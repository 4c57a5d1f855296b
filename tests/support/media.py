"""Videos and sounds with known content."""

from fractions import Fraction

import av
import cv2
import numpy as np

from flows.demo import COURSE
from venet.speech.audio import SAMPLE_RATE, read_audio

WIDTH, HEIGHT = 320, 240


def board(seed, lines=5, is_dark=True, height=HEIGHT):
    """The same seed with more lines is the same board, later."""
    random = np.random.default_rng(seed)
    picture = np.full((height, WIDTH, 3), 20 if is_dark else 240, np.uint8)
    for line in range(lines):
        text = "".join(random.choice(list("abcdefghkmnpqrsxyz23456789+="), 14))
        cv2.putText(picture, text, (10, 35 + 45 * line), cv2.FONT_HERSHEY_SIMPLEX, 1, (255 * is_dark,) * 3, 2)
    return picture


def held(*shots, rate=10):
    """Timed frames from (picture, seconds) pairs."""
    pictures = [picture for picture, seconds in shots for _ in range(round(seconds * rate))]
    return [(index / rate, picture) for index, picture in enumerate(pictures)]


def write_media(path, frames=(), sound=None, options=None):
    with av.open(path, "w", options=options or {}) as container:
        if frames:
            video = container.add_stream("libx264", 10, {"preset": "ultrafast"}, width=WIDTH, height=HEIGHT)
            video.codec_context.time_base = Fraction(1, 1000)
        if sound is not None:
            audio = container.add_stream("pcm_s16le" if path.suffix == ".wav" else "aac", SAMPLE_RATE, layout="mono")
        for seconds, picture in frames:
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "bgr24")
            frame.pts, frame.time_base = round(seconds * 1000), Fraction(1, 1000)
            container.mux(video.encode(frame))
        if frames:
            container.mux(video.encode(None))
        if sound is not None:
            frame = av.AudioFrame.from_ndarray(sound.astype(np.int16)[None], "s16", "mono")
            frame.sample_rate, frame.pts = SAMPLE_RATE, 0
            container.mux([*audio.encode(frame), *audio.encode(None)])
    return path


def silence(seconds):
    return np.zeros(int(seconds * SAMPLE_RATE), np.int16)


def speech():
    """The first part of the demo's lesson on the mean."""
    return read_audio(COURSE / "data.mp4")[: int(11.3 * SAMPLE_RATE)]
