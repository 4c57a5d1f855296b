"""The forward pass: a small grey picture for each tick of a steady clock, its ink, and which cells of a grid changed.

ABM runs from back to front and a decoder cannot, so the pictures wait in a temporary file, not in memory.
"""

import os
from collections.abc import Iterable
from typing import IO, NamedTuple

import cv2
import numpy as np
from av import VideoFrame

TICK_SECONDS = 0.5
CHANGE_CONTRAST = 16
CHANGE_PIXELS = 3
TIMING_SECONDS = 0.09
"""A change is timed to within this."""
TIMED_CELLS = 8
"""A smaller change is a pen or a cursor, and never starts a scene."""
FURNITURE_TIME_SHARE = 0.6
SPOOL_JPEG_QUALITY = 92

LONGEST_SIDE = 560
CELLS_ACROSS = 40
"""A cell is then about as tall as a line of text."""
INK_CONTRAST = 7
"""Grey levels by which a stroke differs from the mean around it. A thin dim one reaches this, and noise does not."""
INK_PIXELS = 4
"""A cell with fewer is blank."""
_PLANAR_FORMATS = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray"}

TimedFrame = tuple[float, VideoFrame]


class Picture(NamedTuple):
    """One state of the screen, which lasts for one tick or more."""

    start_seconds: float
    frame_seconds: float
    ink_cells: np.ndarray
    offset: int
    size: int


class Samples:
    """A video's small grey pictures, one for each tick."""

    def __init__(self, spool: IO[bytes]) -> None:
        self.pictures: list[Picture] = []
        """One entry a tick. A picture that stays is the same object again."""
        self.changes: list[np.ndarray] = []
        """For each tick, the cells that differ from the tick before."""
        self._spool = spool
        nothing: np.ndarray = np.zeros(0)
        self._grey = self._ink = self._no_change = self._ticks_inked = nothing
        self._uncounted_ticks = 0

    def collect(self, frames: Iterable[TimedFrame]) -> None:
        recent: list[TimedFrame] = []  # the last tick's frame, then a few of those since
        latest = None
        for seconds, frame in frames:
            # With a variable frame rate, one frame may last for many ticks.
            while latest and len(self.pictures) * TICK_SECONDS < seconds:
                self._tick(latest, recent)
                recent = [latest]
            latest = seconds, frame
            if not recent or seconds - recent[-1][0] >= TIMING_SECONDS:
                recent.append(latest)
        if latest:
            self._tick(latest, recent)
            if latest[0] - recent[0][0] > TICK_SECONDS:  # where frames are far apart, the last one lasts too
                self._repeat()

    def grey(self, tick: int) -> np.ndarray:
        picture = self.pictures[tick]
        self._spool.seek(picture.offset)
        grey = cv2.imdecode(np.frombuffer(self._spool.read(picture.size), np.uint8), cv2.IMREAD_GRAYSCALE)
        assert grey is not None
        return grey

    def furniture(self) -> np.ndarray:
        """The pixels that have ink for most of the video: a slide template, a toolbar or a watermark."""
        self._count_ink()
        return self._ticks_inked > FURNITURE_TIME_SHARE * len(self.pictures)

    def _tick(self, shown: TimedFrame, recent: list[TimedFrame]) -> None:
        seconds, frame = shown
        grey = _small_grey(frame, self._grey.shape if self.pictures else None)
        if not self.pictures:
            self._no_change = count_by_cell(np.zeros(grey.shape, bool)) > 0
            self._ticks_inked = np.zeros(grey.shape, np.int32)
            return self._add(grey, self._no_change, 0.0, seconds)
        moved = cv2.absdiff(grey, self._grey) > CHANGE_CONTRAST
        if np.count_nonzero(moved) < CHANGE_PIXELS or not (cells := count_by_cell(moved) >= CHANGE_PIXELS).any():
            return self._repeat()
        is_timed = np.count_nonzero(cells) >= TIMED_CELLS
        self._add(grey, cells, _change_seconds(recent, shown) if is_timed else seconds, seconds)

    def _add(self, grey: np.ndarray, changed: np.ndarray, start_seconds: float, frame_seconds: float) -> None:
        self._count_ink()
        self._grey = grey
        self._ink = ink_of(relief(grey))
        self._uncounted_ticks = 1
        offset = self._spool.seek(0, os.SEEK_END)
        size = self._spool.write(cv2.imencode(".jpg", grey, [cv2.IMWRITE_JPEG_QUALITY, SPOOL_JPEG_QUALITY])[1].data)
        ink_cells = count_by_cell(self._ink) >= INK_PIXELS
        self.pictures.append(Picture(start_seconds, frame_seconds, ink_cells, offset, size))
        self.changes.append(changed)

    def _repeat(self) -> None:
        self.pictures.append(self.pictures[-1])
        self.changes.append(self._no_change)
        self._uncounted_ticks += 1

    def _count_ink(self) -> None:
        if self._uncounted_ticks:
            self._ticks_inked += self._ink * np.int32(self._uncounted_ticks)
        self._uncounted_ticks = 0


def _change_seconds(recent: list[TimedFrame], shown: TimedFrame) -> float:
    """The timestamp of the first frame that has gone a good part of the way from the last tick to this one."""
    first, last = (_glance(frame) for _, frame in (recent[0], shown))
    whole_way = cv2.norm(first, last, cv2.NORM_L2)
    gone = (seconds for seconds, frame in recent[1:] if cv2.norm(first, _glance(frame), cv2.NORM_L2) > whole_way / 2)
    return next(gone, shown[0])


def _glance(frame: VideoFrame) -> np.ndarray:
    return cv2.resize(_luma(frame), (128, 72), interpolation=cv2.INTER_NEAREST)


def _luma(frame: VideoFrame) -> np.ndarray:
    """A view of the decoder's own memory where the format allows, since converting costs as much as decoding."""
    if frame.format.name not in _PLANAR_FORMATS:
        frame = frame.reformat(format="gray")
    plane = frame.planes[0]
    return np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)[: frame.height, : frame.width]


def _small_grey(frame: VideoFrame, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """The frame in grey, at most `LONGEST_SIDE` wide. `shape` is that of the video's earlier pictures."""
    picture = _luma(frame)
    while max(picture.shape) > LONGEST_SIDE and min(picture.shape) > 1:  # OpenCV is fastest at exact halves
        height, width = picture.shape[0] // 2, picture.shape[1] // 2
        picture = cv2.resize(picture[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    shape = shape or (max(CELLS_ACROSS, picture.shape[0]), max(CELLS_ACROSS, picture.shape[1]))
    if picture.shape != shape:
        return cv2.resize(picture, (shape[1], shape[0]), interpolation=cv2.INTER_AREA)
    return np.ascontiguousarray(picture)


def relief(picture: np.ndarray) -> np.ndarray:
    """Each pixel against its surroundings. Dark and light boards, shading and highlighter all come out level."""
    return cv2.subtract(picture, cv2.blur(picture, (5, 5)), dtype=cv2.CV_16S)


def ink_of(picture_relief: np.ndarray) -> np.ndarray:
    return np.abs(picture_relief) > INK_CONTRAST


def cell_size(shape: tuple[int, ...]) -> int:
    return max(shape) // CELLS_ACROSS


def count_by_cell(mask: np.ndarray) -> np.ndarray:
    """For each cell, the number of pixels in a mask, or the sum of an 8-bit picture."""
    size = cell_size(mask.shape)
    sums = cv2.integral(mask.view(np.uint8))[::size, ::size]
    return sums[1:, 1:] - sums[1:, :-1] - sums[:-1, 1:] + sums[:-1, :-1]


def grown(cells: np.ndarray, by: int = 1) -> np.ndarray:
    return cv2.dilate(cells.view(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)).view(bool)
