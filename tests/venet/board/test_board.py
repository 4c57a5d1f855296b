import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from venet.board.ocr import Piece, read_board, reading_order


def written(path, lines, paper=(245, 245, 245), ink=(0, 0, 0), size=(540, 960)):
    picture = np.full((*size, 3), paper, np.uint8)
    for text, place, scale in lines:
        cv2.putText(picture, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, ink, 2 if scale > 0.7 else 1, cv2.LINE_AA)
    cv2.imwrite(str(path), picture)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("colours", [{}, {"paper": (0, 0, 0), "ink": (200, 20, 110)}], ids=["slide", "purple on black"])
def test_columns_are_read_in_turn_and_watermarks_are_dropped(tmp_path, colours):
    lines = [
        ("Two kinds of triangle", (300, 110), 1.2),
        ("All sides equal", (60, 220), 1),
        ("Equal angles too", (60, 280), 1),
        ("One right angle", (600, 220), 1),
        ("Longest side opposite", (600, 280), 1),
        ("school.example.org", (20, 25), 0.6),
        ("Example School 12", (780, 525), 0.5),
    ]
    assert read_board(written(tmp_path / "a.jpg", lines, **colours)).splitlines() == [line[0] for line in lines[:5]]


@pytest.mark.slow
@pytest.mark.parametrize("size", [(540, 960), (1, 1), (2, 1280), (1280, 2)])
def test_a_picture_without_writing_has_no_text(tmp_path, size):
    noise = cv2.resize(np.random.default_rng(0).integers(0, 255, (40, 60, 3), np.uint8), size[::-1])
    cv2.imwrite(str(tmp_path / "noise.jpg"), noise)
    assert read_board(tmp_path / "noise.jpg") == read_board(written(tmp_path / "a.jpg", [], size=size)) == ""


def test_a_table_is_read_across():
    cells = [Piece(x, y + x / 100, x + 30, y + 20 + x / 100, f"{x},{y}") for x in (200, 0) for y in (50, 0)]
    assert reading_order(cells) == ["0,0 200,0", "0,50 200,50"]


@pytest.mark.slow
@given(st.lists(st.tuples(*[st.integers(0, 300)] * 2, *[st.integers(1, 60)] * 2), max_size=15))
def test_every_piece_is_read_once(boxes):
    pieces = [Piece(x, y, x + width, y + height, f"piece-no-{n}") for n, (x, y, width, height) in enumerate(boxes)]
    assert sorted(" ".join(reading_order(pieces)).split()) == sorted(piece.text for piece in pieces)
