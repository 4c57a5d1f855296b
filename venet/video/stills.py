"""The forward pass: sampling the pictures that are held still, and timing the changes between them.

ABM runs from back to front and a decoder cannot, so the samples wait in a temporary file, not in memory.
"""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

import cv2
import numpy as np
from av import VideoFrame
from av.video.reformatter import VideoReformatter

from venet.video.blocks import GRID, INK_CONTRAST, is_held_still

SAMPLE_SECONDS = 0.5
MATCH_WIDTH, KEYFRAME_WIDTH = 640, 1280
GLANCE_SIZE = (96, 54)
JPEG_QUALITY = 85
CHANGED_PIXEL_SHARE = 0.0002


@dataclass(frozen=True)
class Still:
    change_seconds: float
    """When the change from the still before began."""
    offset: int
    size: int


class Stills:
    def __init__(self, spool: IO[bytes]) -> None:
        self.items: list[Still] = []
        self._spool = spool
        self._match_size = (0, 0)
        self._to_grey = VideoReformatter()

    def collect(self, frames: Iterable[tuple[float, VideoFrame]]) -> None:
        changes = _ChangeClock()
        previous = kept = frame = None
        next_sample_seconds = 0.0
        for seconds, next_frame in frames:
            # With a variable frame rate, a slide may be one frame that lasts.
            if frame is not None and seconds - changes.last_seconds >= SAMPLE_SECONDS:
                previous = self._grey(frame)
                kept = self._keep_if_new(frame, previous, kept, changes)
            frame = next_frame
            changes.watch(seconds, frame)
            if seconds >= next_sample_seconds:
                next_sample_seconds = seconds + SAMPLE_SECONDS
                grey = self._grey(frame)
                if previous is not None and is_held_still(grey, previous):
                    kept = self._keep_if_new(frame, grey, kept, changes)
                previous = grey
        if frame is not None and (kept is None or changes.last_gap_seconds >= SAMPLE_SECONDS):
            self._keep_if_new(frame, self._grey(frame), kept, changes)

    def jpeg(self, still: Still) -> bytes:
        self._spool.seek(still.offset)
        return self._spool.read(still.size)

    def grey(self, still: Still) -> np.ndarray:
        picture = cv2.imdecode(np.frombuffer(self.jpeg(still), np.uint8), cv2.IMREAD_GRAYSCALE)
        assert picture is not None
        return cv2.resize(picture, self._match_size, interpolation=cv2.INTER_AREA)

    def _grey(self, frame: VideoFrame) -> np.ndarray:
        if self._match_size == (0, 0):
            self._match_size = _fit(frame, MATCH_WIDTH)
        width, height = self._match_size
        return self._to_grey.reformat(frame, width, height, "gray", interpolation="AREA").to_ndarray()

    def _keep_if_new(
        self, frame: VideoFrame, grey: np.ndarray, kept: np.ndarray | None, changes: "_ChangeClock"
    ) -> np.ndarray:
        change_seconds = changes.take()
        if kept is not None and (cv2.absdiff(grey, kept) > INK_CONTRAST).mean() < CHANGED_PIXEL_SHARE:
            return kept
        offset = self._spool.seek(0, os.SEEK_END)
        self.items.append(Still(change_seconds, offset, self._spool.write(keyframe_jpeg(frame))))
        return grey


class _ChangeClock:
    """Glances at every frame, so that a cut gets the timestamp of its own frame and not that of a later sample."""

    def __init__(self) -> None:
        self.last_seconds = self.last_gap_seconds = 0.0
        self._reformatter = VideoReformatter()
        self._last: np.ndarray | None = None
        self._jumps: list[tuple[float, float]] = []

    def watch(self, seconds: float, frame: VideoFrame) -> None:
        glance = self._reformatter.reformat(frame, *GLANCE_SIZE, "gray", interpolation="FAST_BILINEAR").to_ndarray()
        size = 0.0 if self._last is None else cv2.norm(glance, self._last, cv2.NORM_L1)
        if not self._jumps or size > self._jumps[-1][1]:
            self._jumps.append((seconds, size))
        self._last, self.last_gap_seconds, self.last_seconds = glance, seconds - self.last_seconds, seconds

    def take(self) -> float:
        """The time of the first large jump since the last call."""
        jumps, self._jumps = self._jumps, []
        return next((seconds for seconds, size in jumps if size >= jumps[-1][1] / 2), self.last_seconds)


def keyframe_jpeg(frame: VideoFrame) -> bytes:
    colour = frame.reformat(*_fit(frame, KEYFRAME_WIDTH), "bgr24", interpolation="AREA").to_ndarray()
    upright = np.rot90(colour, frame.rotation // 90)
    return cv2.imencode(".jpg", upright, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes()


def _fit(frame: VideoFrame, longest_side: int) -> tuple[int, int]:
    scale = min(1.0, longest_side / max(frame.width, frame.height))
    return max(2 * GRID, round(frame.width * scale)), max(2 * GRID, round(frame.height * scale))
