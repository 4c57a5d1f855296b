from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from venet.captions.cues import Cue, tidy_cues
from venet.captions.sentences import sentences_of
from venet.captions.transcript import spread
from venet.segments import build_segments
from venet.video.scenes import Scene


def segments_of(cues, *others):
    return build_segments(cues, sentences_of(cues), *others)


def test_a_cue_is_split_where_the_scene_changes():
    segments = segments_of([Cue(0, 4, "a b c d")], [Scene(0, "first"), Scene(3, "second")], 9, 100)
    assert segments == [(0, 3, "start", "a b c", "first"), (3, 9, "visual", "d", "second")]


def test_a_long_board_is_split_at_sentence_ends_into_about_100_words():
    cues = spread("This sentence has exactly seven short words. " * 58, 406)
    segments = segments_of(cues, [Scene(0, "board")], 406, 100)
    assert [segment.boundary for segment in segments] == ["start", "topic", "topic", "topic"]
    for segment in segments:
        assert 90 <= len(segment.text.split()) <= 110 and segment.text.endswith(".")
        assert segment.end_seconds - segment.start_seconds == len(segment.text.split())


def test_a_cut_falls_where_the_subject_changes():
    circles = "The radius of the circle gives its area. Square the radius, then multiply by pi. " * 9
    dice = "A fair die has six outcomes. Each outcome of the die is equally likely. " * 5
    segments = segments_of(spread(circles + dice, 200), [Scene(0, None)], 200, 100)
    assert [segment.text for segment in segments] == [circles.strip(), dice.strip()]


def test_forms_of_a_word_tie_a_subject_together_in_the_language_of_the_video():
    circles = "Le rayon de ce cercle donne une aire. Les rayons des cercles sont dans les aires. " * 8
    dice = "Le lancer de ce dé donne une face. Les lancers des dés sont dans les faces. " * 5
    cues = spread(circles + dice, 200)
    segments = segments_of(cues, [Scene(0, None)], 200, 100, "fre")
    assert [segment.text for segment in segments] == [circles.strip(), dice.strip()]


def test_text_without_spaces_is_split_too():
    text = "分数的加法需要先通分。" * 60
    segments = segments_of(spread(text, 300), [Scene(0, None)], 300, 100)
    assert len(segments) == 3 and "".join(segment.text for segment in segments).replace(" ", "") == text


TIMES = st.integers(0, 1200).map(lambda tenths: tenths / 10)


@pytest.mark.slow
@given(st.lists(st.tuples(TIMES, TIMES, st.integers(1, 30)), max_size=12), st.sets(st.integers(1, 99), max_size=4))
def test_segments_cover_the_video_and_hold_each_word_once(shapes, cuts):
    cues = tidy_cues(
        Cue(start, end, " ".join(f"{n}.{i}" for i in range(count))) for n, (start, end, count) in enumerate(shapes)
    )
    segments = segments_of(cues, [Scene(time, None) for time in sorted({0, *cuts})], 100, 10)
    assert (segments[0].start_seconds, segments[-1].end_seconds) == (0, 100)
    assert all(one.start_seconds < one.end_seconds == after.start_seconds for one, after in pairwise(segments))
    assert {segment.start_seconds for segment in segments if segment.boundary == "visual"} == cuts
    assert " ".join(segment.text for segment in segments).split() == " ".join(cue.text for cue in cues).split()
