"""Step 2 of ABM: how much of a picture's ink a keyframe still shows, in place or after a scroll."""

from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from venet.video.ink import INK_PIXELS, cell_size, count_by_cell, ink_of, relief
from venet.video.scenes import AbmSettings

KEPT_PIXEL_SHARE = 0.6
"""A cell is found when this share of its ink is. Other text in its place matches about a third by chance."""
POINTER_CELLS = 3
"""A cursor fits in a square of this side."""
MIN_LOST_CELLS = 8
"""About two words."""
BLOCK_CELLS = 5
"""The side of a block that is searched for: an eighth of the picture's width, as in the paper."""
SEARCHED_BLOCKS = 4
REWRITTEN_CELLS = 16
"""About a title."""
SCROLLED_SHARE = 0.2
"""An offset that explains less of what is missing is a word that both pictures happen to hold."""
RULE_CELLS = 3

Offset = tuple[int, int]


class Board:
    def __init__(self, grey: np.ndarray) -> None:
        self.grey = grey
        self.relief = relief(grey)
        self.ink = _without_rules(ink_of(self.relief))
        self.ink_counts = count_by_cell(self.ink)

    @cached_property
    def coarse(self) -> np.ndarray:
        return cv2.pyrDown(self.grey)


class Matcher:
    def __init__(self, furniture: np.ndarray, settings: AbmSettings) -> None:
        self._own_pixels, self._settings = ~furniture, settings
        self._last_offsets: list[Offset] = []

    def is_covered(self, board: Board, keyframe: Board, ignored: np.ndarray, may_move: bool = True) -> bool:
        """Each block is tried in place, then at the last scroll's offset, and only then searched for."""
        inked = (board.ink_counts >= INK_PIXELS) & ~ignored
        lost = inked & ~_found_cells(board, keyframe, (0, 0))
        # A template that both slides share says nothing about whether they are one slide.
        counted = lost | inked & (count_by_cell(board.ink & self._own_pixels) >= board.ink_counts / 2)
        share = self._settings.missing_share
        # Writing does not turn into other writing within a scene, so less of that is needed.
        is_rewritten = _exceeds(lost & (keyframe.ink_counts >= INK_PIXELS), counted, share / 3, REWRITTEN_CELLS)
        if not is_rewritten and not _exceeds(lost, counted, share):
            return True
        for offset in self._offsets(board, keyframe, lost) if may_move else ():
            found = lost & _found_cells(board, keyframe, offset)
            if found.sum() >= max(MIN_LOST_CELLS, SCROLLED_SHARE * lost.sum()):
                lost &= ~found
                if not _exceeds(lost, counted, share):
                    self._last_offsets = [offset]
                    return True
        return False

    def is_replaced(self, board: Board, later: Board) -> bool:
        """Whether most of the board's own ink is gone from its place."""
        own = count_by_cell(board.ink & self._own_pixels) >= INK_PIXELS
        cells = own if own.sum() >= 2 * MIN_LOST_CELLS else board.ink_counts >= INK_PIXELS
        return _exceeds(cells & ~_found_cells(board, later, (0, 0)), cells, 0.5)

    def _offsets(self, board: Board, keyframe: Board, lost: np.ndarray) -> Iterator[Offset]:
        """A board scrolls as a whole, so where a few of its blocks went is where all of them went."""
        tried = {(0, 0), *self._last_offsets}
        yield from self._last_offsets
        for top, left in _richest_blocks(board, lost.copy()):
            offset = _search(board, keyframe, top, left, self._settings.match_score)
            if offset and offset not in tried:
                tried.add(offset)
                yield offset


def _exceeds(lost: np.ndarray, counted: np.ndarray, share: float, cells: int = MIN_LOST_CELLS) -> bool:
    pointer = cv2.boxFilter(lost.view(np.uint8), -1, (POINTER_CELLS,) * 2, normalize=False).max()
    return bool(lost.sum() >= cells + int(pointer) and lost.sum() > share * counted.sum())


def _without_rules(ink: np.ndarray) -> np.ndarray:
    """The frame around a selected box crosses many cells and says next to nothing."""
    length, pixels = RULE_CELLS * cell_size(ink.shape) | 1, ink.view(np.uint8)
    rules = [cv2.morphologyEx(pixels, cv2.MORPH_OPEN, np.ones(shape, np.uint8)) for shape in ((1, length), (length, 1))]
    return ink & ~(rules[0] | rules[1]).view(bool)


def _found_cells(board: Board, keyframe: Board, offset: Offset) -> np.ndarray:
    """A stroke is found where the keyframe's relief has its sign and a third of its height. Added ink does no harm."""
    later = keyframe.relief
    if offset != (0, 0):
        shift = np.array([[1, 0, -offset[1]], [0, 1, -offset[0]]], np.float32)
        later = cv2.warpAffine(later, shift, later.shape[::-1], flags=cv2.INTER_NEAREST)
    kept = board.ink & (3 * later * np.sign(board.relief) > np.abs(board.relief))
    return count_by_cell(kept) >= KEPT_PIXEL_SHARE * board.ink_counts


def _richest_blocks(board: Board, lost: np.ndarray) -> Iterator[Offset]:
    """The top left pixel of the lost block with most ink in each of a few rows, since a scroll takes some rows away."""
    size = cell_size(board.grey.shape)
    weights = (board.ink_counts * lost).astype(np.float32)
    sums = cv2.boxFilter(weights, -1, (BLOCK_CELLS,) * 2, anchor=(0, 0), normalize=False)
    sums = sums[: max(0, len(sums) - BLOCK_CELLS + 1), : max(0, sums.shape[1] - BLOCK_CELLS + 1)]
    for _ in range(SEARCHED_BLOCKS):
        if not sums.any():
            return
        row, column = divmod(int(sums.argmax()), sums.shape[1])
        yield row * size, column * size
        reach = 3 * BLOCK_CELLS
        sums[max(0, row - BLOCK_CELLS + 1) : row + BLOCK_CELLS, max(0, column - reach) : column + reach] = 0


def _search(board: Board, keyframe: Board, top: int, left: int, match_score: float) -> Offset | None:
    """At half size over the whole keyframe, then at full size around the best place."""
    side = BLOCK_CELLS * cell_size(board.grey.shape)
    coarse_block = board.coarse[top // 2 : (top + side) // 2, left // 2 : (left + side) // 2]
    x, y = cv2.minMaxLoc(cv2.matchTemplate(keyframe.coarse, coarse_block, cv2.TM_CCOEFF_NORMED))[3]
    near_top, near_left = max(0, 2 * y - 3), max(0, 2 * x - 3)
    near = keyframe.grey[near_top : 2 * y + side + 3, near_left : 2 * x + side + 3]
    block = board.grey[top : top + side, left : left + side]
    _, score, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(near, block, cv2.TM_CCOEFF_NORMED))
    return (near_top + y - top, near_left + x - left) if score >= match_score else None
