"""Files as people have them."""

from concurrent.futures import ThreadPoolExecutor

import av
import cv2
import numpy as np
import pytest
from av.stream import Disposition

from tests.support.media import board, held, near, scan, shows, silence, write_media
from venet.errors import InputError
from venet.video.container import is_media

TWO_BOARDS = held((board(1), 3), (board(2), 3))


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mp4", "libsvtav1", "yuv420p"),
        ("a.mp4", "libx265", "yuv420p"),
        ("a.mkv", "libx265", "yuv420p10le"),
        ("a.webm", "libvpx-vp9", "yuv420p"),
        ("a.mov", "png", "rgb24"),
        ("a.flv", "libx264", "yuv420p"),
    ],
)
def test_codecs(tmp_path, name, codec, pixels):
    # As root, SVT-AV1 gives its caller's thread real-time priority, which would starve the other test processes.
    with ThreadPoolExecutor(1) as thread:
        file = thread.submit(write_media, tmp_path / name, TWO_BOARDS, codec=codec, pixels=pixels).result()
    result, starts, keyframes = scan(file)
    assert starts == pytest.approx([0, 3], abs=0.31) and not result.damage
    assert shows(keyframes[0], board(1)) and shows(keyframes[1], board(2))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_rotation_tag_turns_the_keyframe_upright(tmp_path, turns):
    frames = [(seconds, np.rot90(picture, -turns)) for seconds, picture in TWO_BOARDS]
    _, starts, keyframes = scan(write_media(tmp_path / "a.mp4", frames, rotation=90 * turns))
    assert len(starts) == 2 and shows(keyframes[1], board(2))


@pytest.mark.parametrize("size", [(321, 241), (1281, 719), (17, 9), (2000, 3), (1, 1)])
def test_odd_sizes(tmp_path, size):
    frames = [(seconds, cv2.resize(picture, size)) for seconds, picture in TWO_BOARDS[::5]]
    _, starts, keyframes = scan(write_media(tmp_path / "a.mkv", frames, pixels="yuv444p"))
    assert len(keyframes) == len(starts) and starts[0] == 0
    assert min(size) < 100 or starts == [0, 3]


def test_a_resolution_change_is_no_cut(tmp_path):
    large = [(3 + seconds, cv2.resize(picture, (960, 720))) for seconds, picture in TWO_BOARDS]
    parts = [write_media(tmp_path / "1.ts", held((board(1), 3))), write_media(tmp_path / "2.ts", large)]
    (tmp_path / "a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    _, starts, keyframes = scan(tmp_path / "a.ts")
    assert starts == pytest.approx([0, 6], abs=0.5) and keyframes[1].shape[:2] == (720, 960)


def test_a_wrong_extension(tmp_path):
    path = write_media(tmp_path / "a.webm", TWO_BOARDS, codec="libvpx-vp9").rename(tmp_path / "a.mp3")
    assert scan(path)[1] == [0, 3]


def test_cover_art_is_no_picture(tmp_path):
    with av.open(tmp_path / "a.flac", "w") as container:
        sound = container.add_stream("flac", 16000, layout="mono")
        cover = container.add_stream("png", width=320, height=240, pix_fmt="rgb24")
        cover.disposition = Disposition.attached_pic.value
        container.mux([*cover.encode(av.VideoFrame.from_ndarray(board(1), "rgb24")), *cover.encode(None)])
        frame = av.AudioFrame.from_ndarray(silence(2)[None], "s16", "mono")
        frame.sample_rate, frame.pts = 16000, 0
        container.mux([*sound.encode(frame), *sound.encode(None)])
    with av.open(tmp_path / "a.flac") as container:
        assert container.streams.video
    assert scan(tmp_path / "a.flac")[0] == (2, True, [], None)


def test_times_come_from_timestamps_when_the_frame_rate_varies(tmp_path):
    frames = [*held((board(1), 3)), (7.3, board(2)), (20.1, board(3)), (30, board(3))]
    assert scan(write_media(tmp_path / "a.mkv", frames))[1] == [0, 7.3, 20.1]


def test_times_count_from_the_first_frame(tmp_path):
    frames = [(100 + seconds, picture) for seconds, picture in held((board(1), 3), (board(2), 3))]
    result, starts, _ = scan(write_media(tmp_path / "a.ts", frames))
    assert starts == near(0, 3) and result.duration_seconds == pytest.approx(6, abs=0.2) and not result.damage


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
    assert "cut off" in result.damage and starts[:3] == near(0, 3, 6) and result.duration_seconds < 20


@pytest.mark.parametrize("content", [b"", b"<html>not found</html>", bytes(range(256)) * 50])
def test_what_is_not_media_is_refused(tmp_path, content):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError):
        scan(tmp_path / "a.mp4")


@pytest.mark.parametrize("name", ["a.mp4", "a.ts", "a.mkv", "a.flv", "a.wav"])
def test_a_recording_is_known_by_its_content(tmp_path, name):
    path = write_media(tmp_path / name, () if name == "a.wav" else TWO_BOARDS[:10], sound=silence(1))
    assert is_media(path.rename(tmp_path / "lecture.download"))


@pytest.mark.parametrize("name", ["a.txt", "a.ts", "a.nfo", "a.raw", "a.gsm", "a.mp3", "a.png", "a.gif", "a.m3u8"])
def test_text_pictures_and_playlists_are_not_recordings(tmp_path, name):
    write_media(tmp_path / "part.ts", TWO_BOARDS[:10])
    playlist = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\npart.ts\n#EXT-X-ENDLIST\n"
    (tmp_path / name).write_text(playlist if name == "a.m3u8" else "const answer = 42;\n" * 400)
    if name in ("a.png", "a.gif"):
        cv2.imwrite(tmp_path / name, board(1))
    assert not is_media(tmp_path / name)
