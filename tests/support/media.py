"""Videos and sounds with known content."""

from contextlib import ExitStack
from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
import pytest

from flows.cli.demo import COURSE
from venet.speech.audio import SAMPLE_RATE, audio_parts
from venet.video.abm import scan_media
from venet.video.scenes import AbmSettings

WIDTH, HEIGHT = 320, 240
QUICK_OPTIONS = {
    "libx264": {"preset": "ultrafast", "bf": "2", "g": "25"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:keyint=25"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8"},
    "libsvtav1": {"preset": "12"},
}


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


def write_media(path, frames=(), sound=None, options=None, codec="libx264", pixels="yuv420p", rotation=0):
    with av.open(path, "w", options=options or {}) as container:
        if frames:
            height, width = frames[0][1].shape[:2]
            video = container.add_stream(codec, 10, QUICK_OPTIONS.get(codec), width=width, height=height)
            video.pix_fmt = pixels
            if rotation:
                video.set_display_rotation(rotation)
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


def join_streams(path, parts, labels=()):
    """One file with the first stream of each part. `labels` are a language and a disposition for each."""
    with av.open(path, "w") as target, ExitStack() as stack:
        sources = [stack.enter_context(av.open(part)) for part in parts]
        streams = [target.add_stream_from_template(source.streams[0]) for source in sources]
        for stream, (language, disposition) in zip(streams, labels, strict=False):
            stream.metadata["language"], stream.disposition = language, disposition
        for source, stream in zip(sources, streams, strict=True):
            for packet in source.demux(source.streams[0]):
                if packet.size:
                    packet.stream = stream
                    target.mux(packet)
    return path


def scan(path):
    """The scan, its scenes' starts and their keyframes."""
    keyframes = []

    def store(jpeg):
        keyframes.append(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
        return str(len(keyframes) - 1)

    result = scan_media(path, AbmSettings(), store)
    return result, [scene.start_seconds for scene in result.scenes], keyframes


def near(*seconds):
    """A cut may be a frame or two late, since frames that no other refers to are not decoded."""
    return pytest.approx(list(seconds), abs=0.21)


def shows(keyframe, picture):
    return (cv2.absdiff(keyframe, picture) > 60).mean() < 0.002


def silence(seconds):
    return np.zeros(int(seconds * SAMPLE_RATE), np.int16)


@cache
def speech():
    """The first part of the demo's lesson on the mean."""
    sound = read_audio(COURSE / "data.mp4")[: int(11.3 * SAMPLE_RATE)]
    sound.flags.writeable = False  # since every test gets the same array
    return sound


def read_audio(path):
    """16-bit mono samples."""
    return (np.concatenate([samples for _, samples in audio_parts(path)]) * 32768).astype(np.int16)
