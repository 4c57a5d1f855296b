"""Small grey pictures, the ink on them, and the grid of cells in which ink is counted."""

import cv2
import numpy as np
from av import VideoFrame

LONGEST_SIDE = 560
CELLS_ACROSS = 40
"""A cell is then about as tall as a line of text."""
INK_CONTRAST = 7
"""Grey levels by which a stroke differs from the mean around it. A thin dim one reaches this, and noise does not."""
INK_PIXELS = 4
"""A cell with fewer is blank."""
_PLANAR_FORMATS = {"yuv420p", "yuvj420p", "yuv422p", "yuvj422p", "yuv444p", "yuvj444p", "nv12", "gray"}


def luma(frame: VideoFrame) -> np.ndarray:
    """A view of the decoder's own memory where the format allows, since converting costs as much as decoding."""
    if frame.format.name not in _PLANAR_FORMATS:
        frame = frame.reformat(format="gray")
    plane = frame.planes[0]
    return np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)[: frame.height, : frame.width]


def small_grey(frame: VideoFrame, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """`shape` is that of the video's earlier pictures, which its resolution may have left."""
    picture = luma(frame)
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
    """Of a mask, or the sums of an 8-bit picture."""
    size = cell_size(mask.shape)
    sums = cv2.integral(mask.view(np.uint8))[::size, ::size]
    return sums[1:, 1:] - sums[1:, :-1] - sums[:-1, 1:] + sums[:-1, :-1]


def grown(cells: np.ndarray, by: int = 1) -> np.ndarray:
    return cv2.dilate(cells.view(np.uint8), np.ones((2 * by + 1,) * 2, np.uint8)).view(bool)
