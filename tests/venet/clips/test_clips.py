import bm25s
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from venet.captions.alignment import align
from venet.captions.cues import Cue, tidy_cues
from venet.captions.sentences import sentences_of
from venet.captions.transcript import spread
from venet.evaluation.clips import VideoSpan, clip_figures
from venet.models.content import ExerciseContent
from venet.neural import reranker
from venet.neural.pretrained import ENCODER, RERANKER
from venet.retrieval.cutting import Cutter
from venet.retrieval.questions import with_language
from venet.retrieval.script import Line, Script
from venet.retrieval.vocabulary import Vocabulary
from venet.retrieval.word_index import WordIndex, WordMatcher
from venet.text.analyser import analyser_for
from venet.text.languages import NAMES
from venet.text.stems import stems_of

WORDS = st.sampled_from(["sum", "area,", "line.", "Now", "welcome", "3.5", "x?", "分数。", "(a)", "the", "भिन्न।"])
TEXTS = st.lists(WORDS, min_size=1, max_size=90).map(" ".join)
CUES = st.lists(st.builds(Cue, st.floats(0, 500), st.floats(0, 500), TEXTS), max_size=12).map(tidy_cues)


def script_of(*texts):
    return Script("", "en", [Line(5 * n, 5 * n + 5, text, len(text.split()), True) for n, text in enumerate(texts)])


@pytest.mark.parametrize(
    ("language", "forms"),
    [("en", "line lines"), ("en", "dividing divides"), ("fr", "modèle modèles"), ("es", "fracción fracciones")],
)
def test_forms_of_a_word_share_a_stem(language, forms):
    first, second = stems_of(forms, language)
    assert first == second


@pytest.mark.parametrize("language", NAMES)
def test_every_language_has_an_analyser(language):
    assert analyser_for(language).stems("Zq 42, zq") == ["zq", "42", "zq"]


@given(st.text(st.characters(codec="ascii")))
def test_a_letter_outside_ascii_does_not_change_the_other_words(text):
    analyser = analyser_for("en")
    assert analyser.words(f"{text} É") == [*analyser.words(text), "é"]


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


@given(st.lists(TEXTS, min_size=1, max_size=12), st.data())
def test_passages_cover_every_line_and_a_clip_stays_on_its_passage(texts, data):
    script = script_of(*texts)
    assert {line for span in script.passages for line in range(*span)} == set(range(len(texts)))
    passage = data.draw(st.sampled_from(script.passages))
    clip = Cutter(script, None).cut(passage, ["sum", "area"], None, {passage: 1.0})
    assert 0 <= clip.first < clip.end <= len(texts) and clip.first < passage.end and passage.first < clip.end


def test_the_index_orders_videos_as_bm25s_does_and_survives_saving():
    texts = ["area of a circle", "circle circle radius and diameter", "sum of angles", "area area area of a square", ""]
    index = WordIndex.from_arrays(WordIndex.of(script_of(text or "the") for text in texts).arrays())
    words = WordMatcher(index, [stems_of("circle area"), stems_of("circle area cipher"), []]).videos(0, 5)
    plain = bm25s.BM25(k1=1.2, b=0.75)
    plain.index([stems_of(text) for text in texts], show_progress=False)
    expected = plain.get_scores(stems_of("circle area"))
    known, with_unknown, empty = words.in_whole_video.T
    np.testing.assert_allclose(known / known.max(), expected / expected.max(), rtol=1e-5)
    assert 0 < with_unknown.max() < 0.6 * known.max() and not empty.any()


@pytest.mark.parametrize(
    ("text", "language", "respelled"),
    [
        ("how do i undo a deletion?", "en", None),
        ("Which equals $9+9+9+9+9$?", "en", None),
        ("what does Denominato have", "en", None),
        ("whats a comon denomenator", "en", "whats a common denominator"),
        ("pythagorus therom", "en", "pythagoras therom"),
        ("fracciones con denominador", "es", None),
        ("comment additionner deux fractions", "fr", None),
        ("在此代码中填写什么？ from transformers import pipeline", "zh", None),
    ],
)
def test_a_question_is_foreign_or_misspelt_only_when_that_is_plain(text, language, respelled):
    vocabulary = Vocabulary.of([script_of("Pythagoras found a common denominator for fractions.")], "en")
    read = with_language(ExerciseContent(text), vocabulary)
    assert (read.language, read.restated and read.restated.text) == (language, respelled)


def test_the_eight_bit_reranker_agrees_with_the_plain_one():
    pairs = [*reranker.PROBE, ("what is a radius", "The radius is half of the diameter. " * 90)]
    quick = reranker.load_reranker(RERANKER, "cpu")
    plain = reranker._load_plain(RERANKER, "cpu")
    assert quick.__name__ == "quick"
    np.testing.assert_allclose(quick(pairs), plain.predict(pairs, activation_fn=lambda scores: scores), atol=0.6)


def test_an_encoder_is_refused_as_a_reranker():
    with pytest.raises(reranker.RerankerError, match="one score to a pair"):
        reranker.load_reranker(ENCODER, "cpu")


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


def test_clip_figures_of_a_worked_example():
    answers = [[VideoSpan(0, 10, 30)], [VideoSpan(1, 0, 10)], [VideoSpan(2, 0, 10)]]
    found = [[VideoSpan(0, 20, 30)], [VideoSpan(0, 0, 10), VideoSpan(1, 0, 10)], []]
    values = [figure.value for figure in clip_figures(answers, found)]
    assert values == pytest.approx([(1 + 1 / np.log2(3)) / 3, 1 / 3, 2 / 3, 0.5], abs=1e-4)


def test_later_videos_join_an_index_without_changing_an_earlier_score():
    texts = ["add the fractions", "the area of a circle", "subtract the fractions", "a circle of zebras"]
    scripts, questions = [*map(script_of, texts)], [stems_of("add fractions"), stems_of("zebras in a circle")]
    counted = WordIndex.of(scripts[:3])
    joined = counted.joined(WordIndex.of([scripts[3], scripts[0]], counted), order=np.array([3, 2, 0, 4]))
    before, after = WordMatcher(counted, questions).videos(0, 3), WordMatcher(joined, questions).videos(0, 4)
    for earlier, later in zip(before[:2], after[:2], strict=True):
        assert (later[1:] == earlier[[2, 0, 0]]).all()
        assert later[0, 1] > earlier[1, 1] > 0
