"""Comparing grey pictures block by block."""

from collections.abc import Iterator

import cv2
import numpy as np

GRID = 8
"""A picture is GRID by GRID blocks."""
FLAT_DEVIATION = 4.0
INK_CONTRAST = 24
"""Grey levels that make a stroke, or a change. Compression noise stays below this."""
SAME_INK_SHARE = 0.85
MOVED_PIXEL_SHARE = 0.01
MOVED_BLOCK_SHARE = 0.25
POINTER_BLOCKS = 2
"""A cursor touches this many blocks, which on a nearly empty board is a large share."""

Region = tuple[slice, slice]


def content_blocks(picture: np.ndarray) -> Iterator[Region]:
    """The blocks with something on them. A flat block says nothing about what is shown."""
    height, width = picture.shape[0] // GRID, picture.shape[1] // GRID
    for row in range(GRID):
        for column in range(GRID):
            region = (slice(row * height, (row + 1) * height), slice(column * width, (column + 1) * width))
            if cv2.meanStdDev(picture[region])[1].item() > FLAT_DEVIATION:
                yield region


def is_held_still(picture: np.ndarray, previous: np.ndarray) -> bool:
    """False during a scroll, a fade or a camera move. A pen, a cursor or a speaker inset moves only a few blocks."""
    moved = cv2.absdiff(picture, previous) > INK_CONTRAST
    regions = list(content_blocks(picture))
    moved_count = sum(moved[region].mean() > MOVED_PIXEL_SHARE for region in regions)
    return bool(moved_count <= max(POINTER_BLOCKS, MOVED_BLOCK_SHARE * len(regions)))


def is_covered(picture: np.ndarray, keyframe: np.ndarray, match_score: float, missing_share: float) -> bool:
    """Steps 2a to 2d of ABM: whether the keyframe still shows nearly all that the picture shows, anywhere on it."""
    regions = list(content_blocks(picture))
    allowed = max(POINTER_BLOCKS, missing_share * len(regions))
    elsewhere = [region for region in regions if not _is_in_place(picture[region], keyframe[region])]
    missing = 0
    for searched, region in enumerate(elsewhere):
        if missing > allowed or missing + len(elsewhere) - searched <= allowed:
            break  # the remaining searches cannot change the answer
        missing += cv2.matchTemplate(keyframe, picture[region], cv2.TM_CCOEFF_NORMED).max() < match_score
    return missing <= allowed


def _is_in_place(block: np.ndarray, later: np.ndarray) -> bool:
    """The block's strokes and background are still there. Strokes added since would spoil a template match."""
    same = cv2.absdiff(block, later) <= INK_CONTRAST
    ink = np.abs(block - np.median(block)) > INK_CONTRAST
    return bool(same.mean() > 0.5 and (not ink.any() or same[ink].mean() >= SAME_INK_SHARE))
