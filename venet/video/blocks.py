"""Step 2 of ABM: how much of a picture's ink a keyframe still shows, in place or after a scroll."""

from collections.abc import Iterator
from functools import cached_property

import cv2
import numpy as np

from venet.video.samples import INK_PIXELS, cell_size, count_by_cell, ink_of, relief
from venet.video.scenes import AbmSettings

KEPT_PIXEL_SHARE = 0.6
"""A cell is found when this share of its ink is. Other text in its place matches about a third by chance."""
POINTER_CELLS = 3
"""A cursor fits in a square of this side."""
MIN_LOST_CELLS = 6
"""About two short words."""
BLOCK_CELLS = 5
"""The side of a block that is searched for: an eighth of the picture's width, as in the paper."""
SEARCHED_BLOCKS = 4
REWRITTEN_CELLS = 12
"""About a title."""
REWRITTEN_SHARE = 0.1
FURNITURE_WEIGHT = 0.2
SCROLLED_SHARE = 0.2
"""An offset that explains less of what is missing is a word that both pictures happen to hold."""
RULE_CELLS = 3

Offset = tuple[int, int]


class Board:
    """A grey picture with its ink, ready to be compared cell by cell."""

    def __init__(self, grey: np.ndarray) -> None:
        self.grey = grey
        self.relief = relief(grey)
        self.ink = _without_rules(ink_of(self.relief))
        self.ink_counts = count_by_cell(self.ink)
        # Strong strokes count for more, so the faint ghost that a codec leaves of the last picture counts for little.
        self.strengths = cv2.convertScaleAbs(self.relief) * self.ink
        self.strength_sums = count_by_cell(self.strengths)

    @cached_property
    def coarse(self) -> np.ndarray:
        return cv2.pyrDown(self.grey)


class BlockMatcher:
    """Compares two boards of one video. It remembers the last scroll, since the next is often the same."""

    def __init__(self, furniture: np.ndarray, settings: AbmSettings) -> None:
        self._furniture = furniture
        self._settings = settings
        self._last_offsets: list[Offset] = []

    def is_covered(self, board: Board, keyframe: Board, ignored: np.ndarray, may_move: bool = True) -> bool:
        """Whether the keyframe shows the board's ink: in place, at the last scroll's offset, or at one searched for."""
        lost, total = self._lost_in_place(board, keyframe, ignored)
        allowed = max(MIN_LOST_CELLS, self._settings.missing_share * total)
        if _size(lost) < allowed:
            return True
        return may_move and any(_size(left) < allowed for left in self._after_scrolls(board, keyframe, lost))

    def is_rewritten(self, board: Board, following: Board, ignored: np.ndarray) -> bool:
        """Whether text turns into other text at one stroke. That is a new slide, even if a large picture stays."""
        lost, total = self._lost_in_place(board, following, ignored)
        allowed = max(REWRITTEN_CELLS, REWRITTEN_SHARE * total)
        lost_to_ink = lost & (following.ink_counts >= INK_PIXELS)
        return _size(lost_to_ink) >= allowed and next(self._after_scrolls(board, following, lost), None) is None

    def is_replaced(self, board: Board, later: Board, ignored: np.ndarray) -> bool:
        """Whether most of the board's ink is gone from its place."""
        lost, total = self._lost_in_place(board, later, ignored)
        return bool(lost.sum() > total / 2)

    def is_patched(self, board: Board, later: Board, ignored: np.ndarray) -> bool:
        """Whether all that is gone lies in one box of under a third of the picture, as a menu's does."""
        lost, _ = self._lost_in_place(board, later, ignored)
        _, _, width, height = cv2.boundingRect(lost.view(np.uint8))
        return width * height < lost.size / 3

    def _lost_in_place(self, board: Board, later: Board, ignored: np.ndarray) -> tuple[np.ndarray, float]:
        """The cells, and how many there were to lose. A template that two slides share counts for little."""
        inked = (board.ink_counts >= INK_PIXELS) & ~ignored
        lost = inked & ~_found_cells(board, later, (0, 0))
        furniture = inked & ~lost & (count_by_cell(board.ink & self._furniture) > board.ink_counts / 2)
        return lost, inked.sum() - (1 - FURNITURE_WEIGHT) * furniture.sum()

    def _after_scrolls(self, board: Board, later: Board, lost: np.ndarray) -> Iterator[np.ndarray]:
        """What is still lost after each offset that explains a good part of it."""
        for offset in self._offsets(board, later, lost):
            found = lost & _found_cells(board, later, offset)
            if found.sum() >= max(MIN_LOST_CELLS, SCROLLED_SHARE * lost.sum()):
                self._last_offsets = [offset]
                lost = lost & ~found
                yield lost

    def _offsets(self, board: Board, keyframe: Board, lost: np.ndarray) -> Iterator[Offset]:
        """The likely offsets. A board scrolls as a whole, so where a few blocks went is where all of them went."""
        tried = {(0, 0), *self._last_offsets}
        yield from self._last_offsets
        for top, left in _richest_blocks(board, lost):
            offset = _search(board, keyframe, top, left, self._settings.match_score)
            if offset and offset not in tried:
                tried.add(offset)
                yield offset


def _size(cells: np.ndarray) -> int:
    """How many there are, apart from as many as one cursor could explain."""
    pointer = cv2.boxFilter(cells.view(np.uint8), -1, (POINTER_CELLS,) * 2, normalize=False).max()
    return int(cells.sum()) - int(pointer)


def _without_rules(ink: np.ndarray) -> np.ndarray:
    """The ink without long straight lines. The frame around a box crosses many cells and says next to nothing."""
    length = RULE_CELLS * cell_size(ink.shape) | 1  # odd, so that it has a middle
    across = cv2.morphologyEx(ink.view(np.uint8), cv2.MORPH_OPEN, np.ones((1, length), np.uint8))
    down = cv2.morphologyEx(ink.view(np.uint8), cv2.MORPH_OPEN, np.ones((length, 1), np.uint8))
    return ink & ~np.logical_or(across, down)


def _found_cells(board: Board, keyframe: Board, offset: Offset) -> np.ndarray:
    """The cells whose strokes the keyframe has too, with their sign and a third of their height."""
    later = keyframe.relief
    if offset != (0, 0):
        down, right = offset
        shift = np.array([[1, 0, -right], [0, 1, -down]], np.float32)
        later = cv2.warpAffine(later, shift, later.shape[::-1], flags=cv2.INTER_NEAREST)
    is_kept = 3 * later * np.sign(board.relief) > board.strengths
    return count_by_cell(board.strengths * is_kept) >= KEPT_PIXEL_SHARE * board.strength_sums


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
    """How far a block has moved. It is sought at half size everywhere, then at full size around the best match."""
    side = BLOCK_CELLS * cell_size(board.grey.shape)
    coarse_block = board.coarse[top // 2 : (top + side) // 2, left // 2 : (left + side) // 2]
    _, _, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(keyframe.coarse, coarse_block, cv2.TM_CCOEFF_NORMED))
    near_top, near_left = max(0, 2 * y - 3), max(0, 2 * x - 3)
    near = keyframe.grey[near_top : 2 * y + side + 3, near_left : 2 * x + side + 3]
    block = board.grey[top : top + side, left : left + side]
    _, score, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(near, block, cv2.TM_CCOEFF_NORMED))
    return (near_top + y - top, near_left + x - left) if score >= match_score else None
