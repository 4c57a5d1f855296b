import pytest

from tests.support.captions import srt
from venet.captions.cues import Cue
from venet.captions.reader import parse_captions
from venet.captions.times import check_against_video

WORDS = "five words take two seconds"


def read(*times):
    captions = parse_captions(srt(*((start, end, WORDS) for start, end in times)))
    return [cue[:2] for cue in captions.cues], captions.damage


def against(duration, *times, is_measured=True):
    checked = check_against_video([Cue(start, end, WORDS) for start, end in times], duration, is_measured)
    return checked._replace(cues=[cue[:2] for cue in checked.cues])


@pytest.mark.parametrize("middle", [(6, 4), (4, 0), (4, 4), (604, 6)], ids=["swapped", "no end", "no length", "start"])
def test_one_wrong_time_is_mended_from_the_other(middle):
    assert read((1, 3), middle, (7, 9)) == ([(1, 3), (4, 6), (7, 9)], None)


def test_an_end_far_past_the_next_cues_is_mended():
    assert read((1, 603), (4, 6), (7, 9)) == ([(1, 3), (4, 6), (7, 9)], None)


def test_times_without_hours_go_on_past_the_hour():
    assert read((3590, 3595), (3598, 2), (3, 6)) == ([(3590, 3595), (3598, 3602), (3603, 3606)], None)


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        ([(1, 3), (604, 606), (7, 9)], "out of order at 10:04"),
        ([(0, 4), (4, 8), (8, 12), (1, 5), (5, 9)], "out of order at 0:08"),
        ([(0, 4), (4, 8), (8, 12), (0, 3), (4, 7)], "out of order at 0:08"),
        ([(11, 13), (604, 2), (17, 19)], "end before they start"),
    ],
)
def test_what_is_not_plain_is_reported_and_no_cue_is_lost(times, cause):
    cues, damage = read(*times)
    assert len(cues) == len(times) and cause in damage


@pytest.mark.parametrize("unit", [0, 0.001])
def test_times_with_no_room_for_the_words_leave_a_transcript(unit):
    captions = parse_captions(srt(*((3 * unit * index, 3 * unit * (index + 1), WORDS) for index in range(3))))
    assert not captions.cues and captions.untimed_text == " ".join([WORDS] * 3) and "no room" in captions.damage


@pytest.mark.parametrize("hours", [0, 1, 10])
def test_whole_hours_before_the_start_are_removed(hours):
    offset = 3600 * hours
    assert against(5400, (offset + 1, offset + 3), (offset + 5000, offset + 5002)) == (
        [(1, 3), (5000, 5002)],
        None,
        False,
    )


def test_an_end_past_the_video_is_the_videos_end():
    assert against(6, (1, 3), (4, 359_999)) == ([(1, 3), (4, 6)], None, False)


def test_cues_past_the_video_are_reported():
    some, every = against(6, (1, 3), (40, 42)), against(6, (40, 42))
    assert "1 of 2 cue(s) start after" in some.problem and not some.are_useless and every.are_useless


def test_captions_that_stop_early_are_reported_if_the_length_was_measured():
    assert "goes on until 10:00" in against(600, (1, 3)).problem
    assert against(600, (1, 3), is_measured=False).problem is None
