import csv

import cv2
import numpy as np

from flows.refresh import refresh
from tests.support.courses import last_run_work, query, venet
from tests.support.media import board, held, write_media


def test_segment_needs_no_lake_and_goes_on_past_bad_files(tmp_path):
    write_media(tmp_path / "two.mp4", held((board(1), 3), (board(2), 3)), codec="libvpx-vp9")
    (tmp_path / "empty.mp4").touch()
    result = venet("segment", "empty.mp4", "two.mp4", "gone.mp4", "--format", "csv")
    assert list(csv.reader(result.stdout.splitlines())) == [
        ["video_id", "segment_index", "start_seconds", "end_seconds"],
        ["two", "0", "0.0", "3.0"],
        ["two", "1", "3.0", "6.0"],
    ]
    assert result.returncode == 1 and "empty.mp4: it is not" in result.stderr and "gone.mp4: no such" in result.stderr
    assert not (tmp_path / "lake").exists()


def test_the_board_is_read_once_and_only_when_wanted(tmp_path, lake):
    slide = cv2.putText(np.zeros((240, 320, 3), np.uint8), "Adding fractions", (20, 90), 0, 1, (255, 255, 255), 2)
    (tmp_path / "course").mkdir()
    write_media(tmp_path / "course" / "a.mp4", held((slide, 3)))

    def board_text(**settings):
        refresh.fn([str(tmp_path / "course")], str(lake), "tfidf", settings)
        return query(lake, "SELECT board_text FROM segments")[0][0]

    assert board_text(read_board=False) is None
    assert board_text() == "Adding fractions" and last_run_work(lake)["board"] == 1
    assert "scenes" not in last_run_work(lake)
    assert board_text(read_board=False) == "Adding fractions"
