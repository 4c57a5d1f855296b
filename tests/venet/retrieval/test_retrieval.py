import bm25s
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from venet.captions.sentences import Sentence
from venet.errors import VenetError
from venet.models.base import Model, ModelSettings
from venet.models.content import ExerciseContent, SegmentContent, VideoContent
from venet.retrieval.bm25 import Bm25Index, Bm25Queries, checksums
from venet.retrieval.cutting import Cutter
from venet.retrieval.forward_index import ForwardIndex
from venet.retrieval.matcher import Matcher
from venet.retrieval.transcript import Span, Transcript, Transcripts
from venet.retrieval.vocabulary import Vocabulary, with_language
from venet.text.analyser import stems_of

WORDS = st.sampled_from(["sum", "area,", "line.", "Now", "welcome", "3.5", "x?", "分数。", "(a)", "the", "भिन्न।"])
TEXTS = st.lists(WORDS, min_size=1, max_size=90).map(" ".join)


def bm25_of(index, texts):
    """In each video's best passage, and in the whole video."""
    queries = Bm25Queries(index, [*map(ExerciseContent, texts)])
    videos, questions = np.arange(len(index.first_passages) - 1), np.arange(len(texts))
    return queries.in_best_passages(videos, questions), queries.in_whole_videos(videos, questions)


def transcript_of(*texts):
    said = [Sentence(5 * n, 5 * n + 5, text, len(text.split())) for n, text in enumerate(texts)]
    return Transcript.of(VideoContent([SegmentContent("said", sentences=said, end_seconds=5 * len(texts))]))


def cut(transcript, passage, stems=("sum", "area"), margins=None, max_seconds=None):
    cutter = Cutter(transcript, ForwardIndex.of(transcript, None), None, max_seconds)
    return cutter.cut(passage, checksums(dict.fromkeys(stems)), None, margins or {})


@given(st.lists(TEXTS, min_size=1, max_size=12), st.booleans())
def test_a_forward_index_has_each_lines_stems_and_survives_storing(texts, has_encoder):
    transcript = transcript_of(*texts)
    vectors = np.random.default_rng(0).normal(size=(len(texts), 4)).astype(np.float32) if has_encoder else None
    index = ForwardIndex.of(transcript, vectors)
    loaded = ForwardIndex.from_bytes(index.to_bytes())
    for made, stored in zip(index, loaded, strict=True):
        np.testing.assert_array_equal(made, stored, strict=True)
    for line, stems in enumerate(transcript.stems):
        assert loaded.distinct_stems(Span(line, line + 1)) == set(checksums(stems).tolist())


@given(st.lists(TEXTS, min_size=1, max_size=12), st.data())
def test_passages_cover_every_line_and_a_clip_stays_on_its_passage(texts, data):
    transcript = transcript_of(*texts)
    assert {line for span in transcript.passages for line in range(*span)} == set(range(len(texts)))
    passage = data.draw(st.sampled_from(transcript.passages))
    clip = cut(transcript, passage, margins={passage: 1.0})
    assert 0 <= clip.first < clip.end <= len(texts) and clip.first < passage.end and passage.first < clip.end


@given(st.lists(TEXTS, min_size=1, max_size=12), st.integers(5, 40), st.data())
def test_a_clip_keeps_to_the_longest_that_is_allowed(texts, max_seconds, data):
    transcript = transcript_of(*texts)
    passage = data.draw(st.sampled_from(transcript.passages))
    start, end = transcript.seconds(cut(transcript, passage, max_seconds=max_seconds))
    assert 0 < end - start <= max_seconds


def test_a_clip_grows_to_the_whole_worked_example_of_a_long_question():
    question = stems_of(
        "A train leaves the station at noon with a speed of sixty miles. When does it reach the bridge?"
    )
    steps = ["The train leaves the station.", "Its speed is sixty miles.", "By noon it should reach the bridge."]
    before = [f"Triangle number {number} has three corners and three sides." for number in range(60)]
    after = [f"Circle number {number} is round and has one radius." for number in range(60)]
    transcript = transcript_of(*before, *steps * 20, *after)
    assert cut(transcript, Span(85, 95), question) == Span(60, 120)


def test_the_index_orders_videos_as_bm25s_does_and_survives_saving():
    texts = ["area of a circle", "circle circle radius and diameter", "sum of angles", "area area area of a square", ""]
    index = Bm25Index.from_arrays(Bm25Index.of(transcript_of(text or "the") for text in texts).arrays())
    _, in_whole_videos = bm25_of(index, ["circle area", "circle area cipher", ""])
    plain = bm25s.BM25(k1=1.2, b=0.75)
    plain.index([stems_of(text) for text in texts], show_progress=False)
    expected = plain.get_scores(stems_of("circle area"))
    known, with_unknown, empty = in_whole_videos.T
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
    vocabulary = Vocabulary.of([transcript_of("Pythagoras found a common denominator for fractions.")], "en")
    read = with_language(ExerciseContent(text), vocabulary)
    assert (read.language, read.restated and read.restated.text) == (language, respelled)


def test_later_videos_join_an_index_without_changing_an_earlier_score():
    texts = ["add the fractions", "the area of a circle", "subtract the fractions", "a circle of zebras"]
    transcripts, questions = [*map(transcript_of, texts)], ["add fractions", "zebras in a circle"]
    counted = Bm25Index.of(transcripts[:3])
    joined = counted.joined(Bm25Index.of([transcripts[3], transcripts[0]], counted), order=np.array([3, 2, 0, 4]))
    before, after = bm25_of(counted, questions), bm25_of(joined, questions)
    for earlier, later in zip(before, after, strict=True):
        assert (later[1:] == earlier[[2, 0, 0]]).all()
        assert later[0, 1] > earlier[1, 1] > 0


def test_a_score_that_is_not_a_number_is_refused():
    class Broken(Model):
        def encode_videos(self, videos):
            return [np.full((2, 1), np.nan) for _ in videos]

        def encode_exercises(self, exercises):
            return np.ones((len(exercises), 1))

    matcher = Matcher(Transcripts([VideoContent([SegmentContent("a")])]), Broken(ModelSettings()))
    with pytest.raises(VenetError, match="not numbers"):
        matcher.retrieve([ExerciseContent("a")])
