"""Files with several streams."""

import av
import numpy as np
import pytest
from av.stream import Disposition

from tests.support.captions import srt
from tests.support.media import board, held, join_streams, near, scan, shows, write_media
from venet.video.caption_tracks import embedded_captions


def with_captions(folder, *tracks):
    """Each track is a file's name, its text, a language and a disposition."""
    parts = [write_media(folder / "plain.mp4", held((board(1), 4)))]
    for name, text, *_ in tracks:
        (folder / name).write_text(text)
        parts.append(folder / name)
    return join_streams(folder / "a.mkv", parts, [("und", 0), *(track[2:] for track in tracks)])


def test_captions_inside_a_video_are_chosen_by_language(tmp_path):
    path = with_captions(
        tmp_path,
        ("signs.srt", srt((1, 2, "a sign")), "fre", Disposition.forced.value),
        ("de.srt", srt((1, 2, "[Musik]")), "ger", 0),
        ("en.srt", srt((1, 2.5, "Teacher: <i>x<y</i> and y>z")), "eng", 0),
        ("fr.srt", srt((1, 2, "Déjà vu")), "fre", 0),
    )
    english = ([(1, 2.5, "x<y and y>z")], "", None)
    assert embedded_captions(path, None) == embedded_captions(path, "de") == english
    assert embedded_captions(path, "fr-CA").cues == [(1, 2, "Déjà vu")]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.vtt", "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann>One, two\nthree\n"),
        (
            "a.ass",
            "[Script Info]\nScriptType: v4.00+\n\n[Events]\n"
            "Dialogue: 0,0:00:01.00,0:00:02.00,Default,Ann,0,0,0,,One, {\\b1}two{\\b0}\\Nthree\n",
        ),
    ],
)
def test_other_kinds_of_caption_stream(tmp_path, name, text):
    assert embedded_captions(with_captions(tmp_path, (name, text, "eng", 0)), None).cues == [(1, 2, "One, two three")]


def test_captions_that_are_pictures_are_named(tmp_path):
    plain = write_media(tmp_path / "plain.mp4", held((board(1), 1)))
    assert embedded_captions(plain, None) == ((), "", None)
    with av.open(plain) as source, av.open(tmp_path / "a.mkv", "w") as target:
        video = target.add_stream_from_template(source.streams[0])
        target.add_mux_stream("dvd_subtitle")
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = video
            target.mux(packet)
    assert "they are pictures" in embedded_captions(tmp_path / "a.mkv", None).damage


@pytest.mark.parametrize("slides_number", [1, 2, 3])
def test_the_slides_are_found_among_a_camera_and_a_logo(tmp_path, slides_number):
    room = np.kron(np.random.default_rng(0).integers(0, 255, (24, 32, 3), np.uint8), np.ones((10, 10, 1), np.uint8))
    parts = [
        write_media(tmp_path / "camera.mp4", [(tick / 10, np.roll(room, 3 * tick, axis=1)) for tick in range(60)]),
        write_media(tmp_path / "logo.mp4", held((board(9, lines=1), 6))),
    ]
    parts.insert(slides_number - 1, write_media(tmp_path / "slides.mp4", held((board(1), 3), (board(2), 3))))
    result, starts, keyframes = scan(join_streams(tmp_path / "a.mp4", parts))
    assert starts == near(0, 3) and shows(keyframes[1], board(2))
    assert f"3 picture streams, and only number {slides_number}" in result.damage
