import csv

import cv2
import numpy as np
import pytest

from benchmarks.lessons import Author
from tests.support.media import HEIGHT, WIDTH, board, held, near, scan, shows, write_media
from venet.video.abm import scan_media
from venet.video.scenes import AbmSettings

pytestmark = pytest.mark.slow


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
    assert scan(write_media(tmp_path / "a.mp4", frames))[1] == near(0, 8)


def test_a_fade_is_one_cut_and_never_a_keyframe(tmp_path):
    fade = [(cv2.addWeighted(board(1), 1 - share, board(2), share, 0), 0.1) for share in np.linspace(0.1, 0.9, 9)]
    _, starts, keyframes = scan(write_media(tmp_path / "a.mp4", held((board(1), 4), *fade, (board(2), 4))))
    assert starts == [0, pytest.approx(4, abs=0.5)]
    assert shows(keyframes[0], board(1)) and shows(keyframes[1], board(2))


def test_a_blank_ending_is_no_scene(tmp_path):
    _, starts, keyframes = scan(write_media(tmp_path / "a.mp4", held((board(1), 4), (board(1, lines=0), 4))))
    assert starts == [0] and shows(keyframes[0], board(1))


def test_thin_dim_strokes(tmp_path):
    def dim(seed, lines):
        return cv2.resize(board(seed, lines) // 5 + 16, (640, 480), interpolation=cv2.INTER_AREA)

    frames = held(*[(dim(seed, lines), 1) for seed in (1, 2) for lines in range(1, 6)])
    assert scan(write_media(tmp_path / "a.mp4", frames))[1] == near(0, 5)


def test_a_scroll_in_steps_is_one_cut_at_its_start(tmp_path):
    page = board(1, lines=14, height=3 * HEIGHT)
    steps = [(page[top : top + HEIGHT], 1) for top in range(50, 300, 50)]
    frames = held((page[:HEIGHT], 5), *steps, (page[300 : 300 + HEIGHT], 5))
    _, starts, keyframes = scan(write_media(tmp_path / "a.mp4", frames))
    assert starts == [0, 5] and shows(keyframes[0], page[:HEIGHT])


def test_a_slow_wipe_is_one_cut_and_the_keyframe_comes_before_it(tmp_path):
    wipe = [(np.where(np.arange(WIDTH)[:, None] < edge, np.uint8(20), board(1)), 0.5) for edge in range(20, WIDTH, 20)]
    _, starts, keyframes = scan(write_media(tmp_path / "a.mp4", held((board(1), 5), *wipe, (board(2), 5))))
    assert len(starts) == 2 and 5 <= starts[1] <= 12.5 and shows(keyframes[0], board(1))


def test_a_new_title_over_the_same_picture_is_a_cut(tmp_path):
    retitled = np.vstack([board(3)[:50], board(1)[50:]])
    frames = held((board(1), 4), (retitled, 4), (board(2), 20))
    assert scan(write_media(tmp_path / "a.mp4", frames))[1] == near(0, 4, 8)


def test_a_slide_that_comes_back_is_a_cut_and_a_menu_is_not(tmp_path):
    menu = board(1)
    menu[60:180, 40:200] = board(5, is_dark=False)[60:180, 40:200]
    frames = held((board(1), 4), (menu, 3), (board(1), 4), (board(2), 3), (board(1), 4))
    assert scan(write_media(tmp_path / "a.mp4", frames))[1] == near(0, 11, 14)


def cursor(index, picture):
    cv2.circle(picture, (index // 8 * 97 % WIDTH, index // 8 * 53 % HEIGHT), 7, (0, 220, 255), -1)


def inset(index, picture):
    picture[-70:, -80:] = cv2.resize(np.random.default_rng(index).integers(0, 255, (9, 9, 3), np.uint8), (80, 70))


def subtitles(index, picture):
    picture[-45:] = board(100 + index // 25)[:45]


@pytest.mark.parametrize("draw", [cursor, inset, subtitles])
def test_what_lies_over_the_slides_neither_makes_nor_hides_a_cut(tmp_path, draw):
    frames = [(seconds, picture.copy()) for seconds, picture in held((board(1, 1), 16), (board(2, 2), 16))]
    for index, (_, picture) in enumerate(frames):
        draw(index, picture)
    assert scan(write_media(tmp_path / "a.mp4", frames))[1] == pytest.approx([0, 16], abs=0.5)


def lecturer(seconds):
    """Someone paces in front of a board, and rests now and then."""
    picture, walked = board(1), seconds - max(0, seconds % 7 - 4) - 3 * (seconds // 7)
    left = int(110 + 110 * np.sin(walked))
    picture[40:, left : left + 100] = cv2.resize(board(9, is_dark=False)[::8, ::8], (100, HEIGHT - 40))
    return picture


def test_a_lecturer_is_no_flood_of_scenes(tmp_path):
    frames = [(index / 5, lecturer(index / 5)) for index in range(500)]
    assert len(scan(write_media(tmp_path / "a.mp4", frames))[1]) <= 3


def test_a_shot_of_the_speaker_between_slides_is_a_scene(tmp_path):
    face = cv2.resize(np.random.default_rng(0).integers(0, 255, (20, 60, 3), np.uint8), (3 * WIDTH, HEIGHT))
    shots = [(face[:, 3 * step : 3 * step + WIDTH], 0.1) for step in range(100)]
    frames = held((board(1), 10), *shots, (board(2), 10))
    assert scan(write_media(tmp_path / "a.mp4", frames))[1] == pytest.approx([0, 10, 20], abs=0.5)


def test_a_wide_panel_whose_speaker_often_rests_makes_no_cut(tmp_path):
    room = cv2.resize(np.random.default_rng(0).integers(0, 255, (20, 90, 3), np.uint8), (4 * WIDTH, HEIGHT))
    frames = []
    for seconds, slide in held((board(1), 25), (board(2), 25), rate=4):
        panned = int(25 * (3 * (seconds // 10) + min(seconds % 10, 3)))
        frames.append((seconds, np.hstack([slide, room[:, panned : panned + WIDTH // 2]])))
    assert scan(write_media(tmp_path / "a.mp4", frames))[1] == pytest.approx([0, 25], abs=0.5)


def test_small_scrolls_that_add_up_are_cut_at_a_scroll_and_not_while_writing(tmp_path):
    boundaries = Author([0, 0, 2]).write("board", tmp_path / "a.mp4")
    cuts = scan(tmp_path / "a.mp4")[1][1:]
    assert cuts and all(min(abs(cut - seconds) for seconds, _ in boundaries) <= 3 for cut in cuts)


@pytest.mark.parametrize("name", ["slides_builds_dataviz.mp4", "slides_fade_stars.mp4", "ka_percent_to_decimal.mp4"])
def test_real_videos(shared_data, name):
    with (shared_data / "videos" / "boundaries.csv").open() as file:
        labelled = [float(row["time_s"]) for row in csv.DictReader(file) if row["file"] == name and row["time_s"]]
    assert scan(shared_data / "videos" / name)[1] == pytest.approx([0, *labelled], abs=0.5)


def test_the_finest_settings_leave_no_scene_empty(shared_data):
    settings = AbmSettings(missing_share=0.03, min_scene_seconds=0.01)
    scenes = scan_media(shared_data / "videos" / "chalkboard_linear_algebra.mp4", settings).scenes
    starts = [scene.start_seconds for scene in scenes]
    assert starts == sorted(set(starts))
