"""A keyframe's text, by RapidOCR, whose models come in its wheel."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from rapidocr import RapidOCR

from venet.board.layout import Piece, reading_order
from venet.cores import thread_budget
from venet.errors import VenetError
from venet.text.decoding import one_line

DETECTION_SIDE = 864
MIN_CONFIDENCE = 0.8
MIN_HEIGHT_PIXELS = 9
"""Smaller print is misread with confidence."""
MAX_LETTER_WIDTHS = 450
"""Reading takes time by the length of the text. The largest text is read first, up to this many times its height."""
MARGIN_SHARE, SMALL_PRINT_SHARE = 0.13, 0.07
_BRANDING = re.compile(r"^\W*\S+\.(com|org|net|edu|io|tv)\W*$|©|copyright|^@\w+$", re.IGNORECASE)


def read_board(path: Path) -> str:
    """One line of text for each line on the picture."""
    picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if picture is None:
        raise VenetError(f"its keyframe {path} is damaged. Refresh again")
    picture = _evenly_bright(picture)
    pieces, budget = [], float(MAX_LETTER_WIDTHS)
    for piece in sorted(_detect(picture), key=lambda piece: -piece.height):
        if piece.height < MIN_HEIGHT_PIXELS or _is_in_footer_corner(piece, picture.shape):
            continue
        letter_widths = (piece.right - piece.left) / piece.height
        budget = budget - letter_widths - 1
        if budget < 0:
            break
        crop = picture[int(piece.top) : int(piece.bottom) + 1, int(piece.left) : int(piece.right) + 1]
        found = _engine().recognize_txt([crop])
        piece = piece._replace(text=one_line(found.txts[0]))
        if found.scores[0] >= MIN_CONFIDENCE and _is_text(piece.text) and not _is_branding(piece, picture.shape):
            pieces.append(piece)
    return "\n".join(reading_order(pieces))


def _evenly_bright(picture: np.ndarray) -> np.ndarray:
    """Purple or blue on a black board is nearly as dark as the board, except in its strongest channel."""
    if np.median(picture[::8, ::8]) > 100:
        return picture
    return cv2.cvtColor(255 - picture.max(axis=2), cv2.COLOR_GRAY2BGR)


def _detect(picture: np.ndarray) -> Iterator[Piece]:
    height, width = picture.shape[:2]
    scale = min(2.0, DETECTION_SIDE / max(height, width))
    size = np.maximum(32, np.round(np.array([width, height]) * scale / 32).astype(int) * 32)
    scaled = cv2.resize(picture, size.tolist(), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)
    found = _engine()(scaled, use_det=True, use_cls=False, use_rec=False)
    for corners in () if found.boxes is None else found.boxes * ((width, height) / size):
        yield Piece(*np.maximum(0, corners.min(axis=0)).tolist(), *corners.max(axis=0).tolist())


def _is_text(text: str) -> bool:
    """A bullet or an icon is read as one Chinese character, such as 口."""
    return len(text) > 1 or (text.isascii() and bool(text))


def _is_in_footer_corner(piece: Piece, shape: tuple[int, ...]) -> bool:
    """Where logos, authors and page numbers are."""
    height, width = shape[:2]
    is_low = piece.top > (1 - MARGIN_SHARE) * height and piece.height < SMALL_PRINT_SHARE * height
    return is_low and (piece.right < width / 4 or piece.left > 3 * width / 5)


def _is_branding(piece: Piece, shape: tuple[int, ...]) -> bool:
    is_in_margin = piece.bottom < MARGIN_SHARE * shape[0] or piece.top > (1 - MARGIN_SHARE) * shape[0]
    return is_in_margin and bool(_BRANDING.search(piece.text))


@cache
def _engine() -> Any:
    return RapidOCR(
        params={
            "Global.use_cls": False,  # it turns upright handwriting over
            "Global.log_level": "error",
            "Global.use_vertical_padding": False,
            "EngineConfig.onnxruntime.intra_op_num_threads": thread_budget(),
            "EngineConfig.onnxruntime.enable_cpu_mem_arena": True,
            "Det.limit_type": "max",
            "Det.limit_side_len": DETECTION_SIDE,
            "Rec.rec_img_shape": [3, 48, 64],  # by default, a lone digit is padded to 320 pixels
        }
    )
