"""The one sentence splitter, as each of its users sees it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from venet.captions.cues import Cue
from venet.captions.sentences import sentences_of
from venet.captions.transcript import spread
from venet.segments import build_segments
from venet.text.words import ends_sentence, sentence_ends
from venet.video.scenes import Scene

URDU = ["یہ ایک مثلث ہے۔", "اس کے تین ضلعے ہیں۔", "اس کا رقبہ کیا ہے؟"]


@pytest.mark.parametrize(
    "sentences",
    [
        URDU,
        ["यह त्रिभुज है।", "ይህ ነው።", "Սա է։", "这是三角形。", "对吗？"],
        ["Ask Mr. Khan or Dr. Lee, e.g. Today.", "It is 3.5 in all."],
        ["So x is a.", "Then click OK.", "It is f of X.", "Point B.", "Good."],
        ["So it is 5.", "x is 3.", "3 plus 3 is 6.", "(laughs) Yes."],
        ["we add them.", "then we divide.", "why?", "to share."],
        ["Use Save As... and wait...", "Now the U.S. government, etc. and so on."],
        ["If a!=b, take 5!/3 of the .PSD files.", "Done."],
        ["- Is it fine?", "- It is.", 'He said "stop."', "we did."],
        ["😀 Take one.", "😀 And two!", "No stop at the end"],
    ],
)
def test_where_sentences_end(sentences):
    text = " ".join(sentences)
    assert [each.text for each in sentences_of([Cue(0, 9, text)])] == sentences
    word_cues = [Cue(second, second + 1, word) for second, word in enumerate(text.split())]
    assert [each.text for each in sentences_of(word_cues)] == sentences
    assert [cue.text for cue in spread(text, 9)] == sentences
    assert all(map(ends_sentence, sentences[:-1]))


@pytest.mark.parametrize("text", ["", " ", "Ask Mr.", "and so,", "It is 3.5", "It is. And"])
def test_what_ends_no_sentence(text):
    assert not ends_sentence(text)


@pytest.mark.parametrize(("language", "count"), [("el", 2), ("gre", 2), ("en", 1), (None, 1), ("no such @thing", 1)])
def test_a_semicolon_asks_a_question_only_in_greek(language, count):
    assert len(sentences_of([Cue(0, 4, "Τι είναι; Ένα τρίγωνο.")], language)) == count


def test_segments_are_cut_where_the_sentences_end():
    cues = [Cue(0, 15, " ".join(URDU))]
    segments = build_segments(cues, sentences_of(cues, "ur"), [Scene(0, None)], 15, 5)
    assert [segment.text for segment in segments] == URDU


@given(
    st.lists(st.sampled_from(["Mr", ".", "...", "?", "。", " ", " - ", "x", "A", "3", "😀", '"', "\0"])).map("".join)
)
def test_the_ends_rise_to_the_length_of_the_text(text):
    ends = [0, *sentence_ends(text)]
    assert ends == sorted(set(ends)) and ends[-1] == len(text)
