import csv

import cv2
import numpy as np
import pytest

from tests.support.media import HEIGHT, board, held, silence, write_media
from venet.errors import InputError
from venet.video.abm import scan_media
from venet.video.scenes import AbmSettings


def scan(path):
    """The scan, its scenes' starts and their keyframes."""
    keyframes = []

    def store(jpeg):
        keyframes.append(cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR))
        return str(len(keyframes) - 1)

    result = scan_media(path, AbmSettings(), store)
    return result, [scene.start_seconds for scene in result.scenes], keyframes


def shows(keyframe, picture):
    return (cv2.absdiff(keyframe, picture) > 60).mean() < 0.002


@pytest.mark.parametrize("is_dark", [True, False])
def test_a_board_that_fills_up_is_one_scene_and_its_keyframe_is_the_fullest_state(tmp_path, is_dark):
    shots = [(board(seed, lines, is_dark), 1.3) for seed in (1, 2) for lines in range(6)]
    _, starts, keyframes = scan(write_media(tmp_path / "a.mp4", held(*shots)))
    assert starts == [0, 7.8]
    assert shows(keyframes[0], board(1, 5, is_dark)) and shows(keyframes[1], board(2, 5, is_dark))


def test_a_small_scroll_is_no_cut_and_a_scroll_away_is_one(tmp_path):
    page = board(1, lines=12, height=3 * HEIGHT)
    moving = [(page[top : top + HEIGHT], 0.1) for top in range(40, 300, 26)]
    frames = held((page[:HEIGHT], 4), (page[20 : 20 + HEIGHT], 4), *moving, (page[300 : 300 + HEIGHT], 4))
    assert scan(write_media(tmp_path / "a.mp4", frames))[1] == [0, 8]


def test_a_fade_is_one_cut_and_never_a_keyframe(tmp_path):
    fade = [(cv2.addWeighted(board(1), 1 - share, board(2), share, 0), 0.1) for share in np.linspace(0.1, 0.9, 9)]
    _, starts, keyframes = scan(write_media(tmp_path / "a.mp4", held((board(1), 4), *fade, (board(2), 4))))
    assert starts == [0, pytest.approx(4, abs=0.5)]
    assert shows(keyframes[0], board(1)) and shows(keyframes[1], board(2))


def test_a_blank_ending_is_no_scene(tmp_path):
    _, starts, keyframes = scan(write_media(tmp_path / "a.mp4", held((board(1), 4), (board(1, lines=0), 4))))
    assert starts == [0] and shows(keyframes[0], board(1))


def test_times_come_from_timestamps_when_the_frame_rate_varies(tmp_path):
    frames = [*held((board(1), 3)), (7.3, board(2)), (20.1, board(3)), (30, board(3))]
    assert scan(write_media(tmp_path / "a.mkv", frames))[1] == [0, 7.3, 20.1]


def test_times_count_from_the_first_frame(tmp_path):
    frames = [(100 + seconds, picture) for seconds, picture in held((board(1), 3), (board(2), 3))]
    result, starts, _ = scan(write_media(tmp_path / "a.ts", frames))
    assert starts == [0, 3] and result.duration_seconds == pytest.approx(6, abs=0.2) and not result.damage


def test_one_frame_and_sound_alone(tmp_path):
    assert scan(write_media(tmp_path / "a.mp4", [(0, board(1))]))[1] == [0]
    assert scan(write_media(tmp_path / "a.wav", sound=silence(2)))[0] == (2, True, [], None)


def test_sound_that_outlasts_the_picture_is_not_damage(tmp_path):
    result = scan(write_media(tmp_path / "a.mp4", held((board(1), 2)), sound=silence(20)))[0]
    assert result.damage is None and result.duration_seconds == pytest.approx(20, abs=0.2)


def test_a_cut_off_file_keeps_what_decodes_and_says_so(tmp_path):
    frames = held(*[(board(seed), 3) for seed in range(10)])
    path = write_media(tmp_path / "a.mp4", frames, options={"movflags": "faststart"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    result, starts, _ = scan(path)
    assert "cut off" in result.damage and starts[:3] == [0, 3, 6] and result.duration_seconds < 20


@pytest.mark.parametrize("content", [b"", b"<html>not found</html>", bytes(range(256)) * 50])
def test_what_is_not_media_is_refused(tmp_path, content):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError):
        scan(tmp_path / "a.mp4")


@pytest.mark.parametrize("name", ["slides_builds_dataviz.mp4", "slides_fade_stars.mp4", "ka_percent_to_decimal.mp4"])
def test_real_videos(shared_data, name):
    with (shared_data / "videos" / "boundaries.csv").open() as file:
        labelled = [float(row["time_s"]) for row in csv.DictReader(file) if row["file"] == name and row["time_s"]]
    assert scan(shared_data / "videos" / name)[1] == pytest.approx([0, *labelled], abs=0.5)
