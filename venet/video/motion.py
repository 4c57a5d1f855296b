"""What kind of movement each tick shows: a speaker in a corner, a transition, or camera footage."""

from collections.abc import Iterator

import cv2
import numpy as np
from more_itertools import chunked

from venet.video.samples import TICK_SECONDS, Samples, grown

WINDOW_TICKS = round(20 / TICK_SECONDS)
RESTLESS_TICKS = round(2.5 / TICK_SECONDS)
"""A cut or a fade is over sooner, so a place that changes for this long holds something alive."""
INSET_TIME_SHARE = 0.1
"""A speaker's panel is restless for at least this share of the time."""
INSET_AREA_SHARE = 0.5
"""It fills at most this share of the picture."""
_NEIGHBOUR_WINDOWS = 3
SUBTITLE_HEIGHT_SHARE = 0.25
SUBTITLE_CELLS_ACROSS = 8
SUBTITLE_EVERY_TICKS = round(12 / TICK_SECONDS)
MOVING_INK_SHARE = 0.25
PEN_CELLS = 20
"""A pen or a cursor changes fewer cells in a tick."""
FOOTAGE_TICKS = round(6 / TICK_SECONDS)
"""Movement that lasts longer is no transition."""
FILMED_TIME_SHARE = 0.4


class Motion:
    """For each tick of a video, how much ink it shows and how much moved."""

    def __init__(self, samples: Samples) -> None:
        changes = samples.changes
        self._ignored = list(_cells_to_ignore(changes))
        self.changed_counts = np.array([np.sum(cells & ~self.ignored(tick)) for tick, cells in enumerate(changes)])
        self.ink_counts = np.array(
            [np.sum(picture.ink_cells & ~self.ignored(tick)) for tick, picture in enumerate(samples.pictures)]
        )
        self.is_moving = self.changed_counts > np.maximum(PEN_CELLS, MOVING_INK_SHARE * self.ink_counts)
        """For each tick, whether much changed since the one before."""
        self.is_clean = ~(self.is_moving & np.append(self.is_moving[1:], True))
        """A frame in mid-fade or mid-scroll is unlike both of its neighbours."""
        # Lines or slides that follow each other quickly are not movement.
        self._is_lively = _without_short_runs((self.changed_counts > PEN_CELLS).astype(np.uint8), 3)

    def ignored(self, tick: int) -> np.ndarray:
        """The cells of a speaker inset, an animation or burnt-in subtitles."""
        return self._ignored[tick // WINDOW_TICKS]

    def footage(self) -> Iterator[range]:
        """Long runs of ticks in which something larger than a pen keeps moving."""
        is_lively = cv2.morphologyEx(self._is_lively, cv2.MORPH_CLOSE, np.ones((3, 1), np.uint8))  # a speaker may pause
        edges = np.flatnonzero(np.diff(is_lively.ravel(), prepend=0, append=0))
        return (range(first, end) for first, end in edges.reshape(-1, 2).tolist() if end - first >= FOOTAGE_TICKS)

    def is_filmed(self, ticks: range) -> bool:
        return bool(self._is_lively[ticks.start + 1 : ticks.stop].sum() >= max(3, FILMED_TIME_SHARE * len(ticks)))


def _cells_to_ignore(changes: list[np.ndarray]) -> Iterator[np.ndarray]:
    """One mask a window. Its neighbours count too, since a speaker may sit still for a while."""
    windows = list(chunked(changes, WINDOW_TICKS))
    restless = np.array([_restless_ticks(window) for window in windows])
    subtitles = _subtitle_cells(changes)
    for index in range(len(windows)):
        near = slice(max(0, index - _NEIGHBOUR_WINDOWS), index + _NEIGHBOUR_WINDOWS + 1)
        tick_count = sum(map(len, windows[near]))
        yield subtitles | _boxes(restless[near].sum(axis=0) > INSET_TIME_SHARE * tick_count)


def _restless_ticks(changes: list[np.ndarray]) -> np.ndarray:
    """For each cell, the ticks that it spent in lasting movement."""
    near_change = np.array([grown(cells) for cells in changes], np.uint8)
    lasting = _without_short_runs(near_change, RESTLESS_TICKS)
    return lasting.sum(axis=0, dtype=np.int32).reshape(changes[0].shape)


def _without_short_runs(by_tick: np.ndarray, length: int) -> np.ndarray:
    """A row for each tick. OpenCV 4 would read a flat array as a column, and OpenCV 5 as a row."""
    rows, kernel = by_tick.reshape(len(by_tick), -1), np.ones((length, 1), np.uint8)
    return cv2.morphologyEx(rows, cv2.MORPH_OPEN, kernel, borderType=cv2.BORDER_CONSTANT, borderValue=0)


def _boxes(cells: np.ndarray) -> np.ndarray:
    """The rectangles around these cells, or nothing if they cover so much that they are the picture itself."""
    boxes = np.zeros_like(cells)
    for left, top, width, height, _ in cv2.connectedComponentsWithStats(cells.view(np.uint8))[2][1:]:
        boxes[top : top + height, left : left + width] = True
    return grown(boxes) if boxes.mean() <= INSET_AREA_SHARE else np.zeros_like(cells)


def _subtitle_cells(changes: list[np.ndarray]) -> np.ndarray:
    """The foot of the picture, if a wide part of it often changes while next to nothing else does."""
    band = np.zeros_like(changes[0])
    top = round((1 - SUBTITLE_HEIGHT_SHARE) * len(band))
    count = sum(
        cells[top:].any(axis=0).sum() >= SUBTITLE_CELLS_ACROSS and cells[:top].sum() <= PEN_CELLS
        for cells in changes
        if cells[top:].any()
    )
    band[top:] = count >= max(5, len(changes) / SUBTITLE_EVERY_TICKS)
    return band
