from hypothesis import given
from hypothesis import strategies as st

from venet.captions.alignment import align
from venet.captions.cues import Cue, tidy_cues
from venet.captions.sentences import sentences_of
from venet.captions.transcript import spread

WORDS = st.sampled_from(["sum", "area,", "line.", "Now", "welcome", "3.5", "x?", "分数。", "(a)", "the", "भिन्न।"])
TEXTS = st.lists(WORDS, min_size=1, max_size=90).map(" ".join)
CUES = st.lists(st.builds(Cue, st.floats(0, 500), st.floats(0, 500), TEXTS), max_size=12).map(tidy_cues)


def test_sentences_cross_cues_and_end_inside_them():
    cues = [Cue(0, 2, "Dr. Who has 3.5 apples"), Cue(2, 4, "in all. So we go"), Cue(9, 10, "on.")]
    first, second = sentences_of(cues)
    assert (first.text, second.text) == ("Dr. Who has 3.5 apples in all.", "So we go on.")
    assert (first.start_seconds, first.end_seconds, second.start_seconds, second.end_seconds) == (0, 3, 3, 10)


def test_speech_without_punctuation_is_cut_at_a_pause():
    cues = [Cue(3 * n + 5 * (n > 2), 3 * n + 3 + 5 * (n > 2), "one two three four five six") for n in range(11)]
    assert [sentence.word_count for sentence in sentences_of(cues)] == [18, 48]


@given(CUES)
def test_sentences_keep_every_character_in_order_of_time(cues):
    sentences = sentences_of(cues)
    assert "".join(each.text for each in sentences).replace(" ", "") == "".join(c.text for c in cues).replace(" ", "")
    times = [time for each in sentences for time in (each.start_seconds, each.end_seconds)]
    assert times == sorted(times) and all(0 < each.word_count <= 60 for each in sentences)


def test_alignment_takes_the_times_of_heard_words_and_spreads_the_rest():
    written = spread("We add two fractions. Nobody heard this. The sum is five sixths.", 100)
    heard = [Cue(10, 12, "we add two fractions"), Cue(20, 21, "um"), Cue(70, 73, "the sum is five sixth")]
    first, unheard, last = align(written, heard, 100)
    assert [cue.text for cue in (first, unheard, last)] == [cue.text for cue in written]
    assert (first.start_seconds, first.end_seconds, last.start_seconds) == (10, 12, 70)
    assert 12 < unheard.start_seconds < unheard.end_seconds < 70 and 72 < last.end_seconds < 74
    assert align(written, [Cue(0, 9, "The war ended with a treaty and two kings.")], 100) is None


@given(TEXTS, CUES.filter(bool))
def test_alignment_never_changes_or_reorders_the_words(text, heard):
    written = spread(text, 500)
    if aligned := align(written, heard, 500):
        assert [cue.text for cue in aligned] == [cue.text for cue in written]
        assert all(0 <= cue.start_seconds <= cue.end_seconds <= 500 for cue in aligned)
