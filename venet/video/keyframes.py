"""Keyframes as JPEG: a few frames at full quality from a second pass, or else a video's thumbnail."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from av import VideoFrame

from venet.errors import InputError
from venet.video.container import Decoder, open_media, picture_stream

KEYFRAME_SIDE = 1280
JPEG_QUALITY = 85
ROUNDING_SECONDS = 0.001

MAX_THUMBNAIL_BYTES = 50_000_000


def keyframe_jpegs(
    path: Path, times: Sequence[float], entry_points: Sequence[float], track: int | None = None
) -> Iterator[bytes]:
    """One picture for each of the rising times. `entry_points` are the times at which decoding can start.

    `track` is the number of a stream, if the first with pictures is not the one.
    It reads every packet and decodes few. Seeking would be no faster, and is unreliable in a damaged file.
    """
    # A run is the packets from one entry point to the next. Its number is that of the entry points passed.
    needed_runs = {bisect_right(entry_points, seconds + ROUNDING_SECONDS) for seconds in times}
    run = done = 0

    def is_wanted(seconds: float | None, packet: Any) -> bool:
        nonlocal run
        if seconds is not None and packet.is_keyframe:
            run += 1
        # The last frames before an entry point may be stored after it.
        is_late = run - 1 in needed_runs and (seconds is None or seconds <= entry_points[run - 1] + ROUNDING_SECONDS)
        return run in needed_runs or is_late or not packet.size

    with open_media(path) as container:
        stream = picture_stream(container) if track is None else container.streams[track]
        assert stream is not None
        frame = None
        for seconds, frame in Decoder(container, stream, is_wanted):
            while seconds >= times[done] - ROUNDING_SECONDS:
                yield keyframe_jpeg(frame)
                done += 1
                if done == len(times):
                    return
        if frame is not None:
            yield from [keyframe_jpeg(frame)] * (len(times) - done)


def keyframe_jpeg(frame: VideoFrame) -> bytes:
    scale = min(1.0, KEYFRAME_SIDE / max(frame.width, frame.height))
    width, height = max(1, round(frame.width * scale)), max(1, round(frame.height * scale))
    colour = frame.reformat(width, height, "bgr24", interpolation="AREA").to_ndarray()
    upright = np.rot90(colour, frame.rotation // 90)
    return cv2.imencode(".jpg", upright, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def thumbnail_jpeg(path: Path) -> bytes:
    if path.stat().st_size > MAX_THUMBNAIL_BYTES:
        raise InputError(f"it is larger than the limit of {MAX_THUMBNAIL_BYTES // 1_000_000} MB. Shrink it")
    with suppress(InputError), open_media(path) as container:
        for stream in container.streams.video:
            for _, frame in Decoder(container, stream):
                return keyframe_jpeg(frame)
    raise InputError("it is not a picture that can be decoded. Save it again as JPEG or PNG")
