from functools import partial

import numpy as np
import pytest
from scipy.special import expit

from storage.lake import Lake
from tasks.matching.cached_encoder import CachedEncoder
from tasks.runtime.stage_cache import StageCache
from tests.support.courses import LESSONS, QUESTIONS
from venet.exercises.spoken import spoken
from venet.models.base import ENCODER, ModelSettings
from venet.models.content import ExerciseContent, Labels, SegmentContent, TrainingCorpus, VideoContent
from venet.models.plus import learning
from venet.models.plus.learning import Calibration
from venet.models.plus.model import PlusModel
from venet.neural import encoder as text_encoder
from venet.neural.encoder import TextEncoder, load_encoder

QUESTION_LIST = [ExerciseContent(text) for text in QUESTIONS.values()]
LESSON_LIST = [VideoContent([SegmentContent(text)]) for text in LESSONS.values()]
SUBJECTS = ["circles", "fractions", "probability", "angles", "matrices", "decimals", "vectors", "logarithms"]
JARGON = ["blorf", "quindle", "zathe", "mimsy", "frabjo", "tulgey", "vorpal", "gimble"]


def fitted(videos, exercises, labels=None, **settings):
    return PlusModel.fit(TrainingCorpus(videos, exercises, labels or Labels()), ModelSettings(**settings))


def scores_of(model, videos, exercises):
    return model.calibrate(model.video_similarities(model.encode_videos(videos), model.encode_exercises(exercises)))


def lesson(word, number, title=""):
    return VideoContent([SegmentContent(f"In part {number} we practise the {word} once more.")], title)


@pytest.mark.slow
def test_titles_teach_the_meaning_of_words_that_the_encoder_does_not_know():
    videos = [
        lesson(word, n, f"All about {subject}")
        for subject, word in zip(SUBJECTS, JARGON, strict=True)
        for n in range(12)
    ]
    exercises = [ExerciseContent(f"A question on {subject}.") for subject in SUBJECTS]
    new_videos = [lesson(word, "last") for word in JARGON]
    assert scores_of(fitted(videos, exercises)[0], new_videos, exercises).argmax(axis=1).tolist() == [*range(8)]


@pytest.mark.parametrize("most_documents", [1000, 60])
@pytest.mark.slow
def test_links_teach_what_nothing_else_says_even_in_a_sampled_course(tmp_path, monkeypatch, most_documents):
    monkeypatch.setattr(learning, "MAX_DOCUMENTS", most_documents)
    videos = [lesson(word, number) for word in JARGON for number in range(12)]
    exercises = [ExerciseContent(f"A question on {subject}.") for subject in SUBJECTS]
    new_videos = [lesson(word, "last") for word in JARGON]

    def hits(model):
        return (scores_of(model, new_videos, exercises).argmax(axis=1) == np.arange(8)).sum()

    model, figures = fitted(videos, exercises, Labels({video: [video // 12] for video in range(96)}))
    model.save(tmp_path / "model")
    assert hits(PlusModel.load(tmp_path / "model", ModelSettings())) >= 7 and hits(fitted(videos, exercises)[0]) <= 3
    assert figures["validation_auc"] < 0.7  # it is measured without the links


@pytest.mark.slow
def test_the_board_and_the_description_speak_for_a_silent_video():
    model, _ = fitted(LESSON_LIST, QUESTION_LIST)
    boards = VideoContent([SegmentContent(board_text=text) for text in LESSONS.values()])
    by_segment = model.segment_similarities(model.encode_videos([boards])[0], model.encode_exercises(QUESTION_LIST))
    described = [VideoContent([SegmentContent("Hello.")], "Lesson 4", text) for text in LESSONS.values()]
    assert by_segment.argmax(axis=0).tolist() == [0, 1, 2]
    assert scores_of(model, described, QUESTION_LIST).argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.slow
def test_one_title_over_unlike_questions_does_not_blur_them():
    exercises = [ExerciseContent(f"A question on {subject}.", title="Homework") for subject in SUBJECTS]
    videos = [lesson(subject, number, subject) for subject in SUBJECTS for number in range(12)]
    assert (scores_of(fitted(videos, exercises)[0], videos, exercises).argmax(axis=0) // 12).tolist() == [*range(8)]


@pytest.mark.slow
def test_a_course_without_a_word_is_scored():
    videos, exercises = [VideoContent([SegmentContent()])], [ExerciseContent()]
    assert 0 <= scores_of(fitted(videos, exercises)[0], videos, exercises).item() < 0.1


@pytest.mark.slow
def test_a_second_training_encodes_only_what_is_new(tmp_path, monkeypatch):
    open_encoder = partial(CachedEncoder, cache=StageCache(Lake(tmp_path)))
    encoded, vectors = [], TextEncoder.vectors
    fitted(LESSON_LIST[:2], QUESTION_LIST, open_encoder=open_encoder)
    monkeypatch.setattr(TextEncoder, "vectors", lambda self, texts: encoded.extend(texts) or vectors(self, texts))
    fitted(LESSON_LIST, QUESTION_LIST, open_encoder=open_encoder)
    assert set(encoded) == {"", LESSONS["chance"]}


def test_calibration_finds_the_true_chances():
    random = np.random.default_rng(0)
    similarities = random.random((200, 100))
    found = Calibration.of(similarities, random.random((200, 100)) < expit(9 * (similarities - 0.7)))
    assert found == pytest.approx((9, 0.7), rel=0.05)
    assert Calibration.of(similarities, random.random((200, 100)) < 0.1) == Calibration()


@pytest.mark.slow
def test_eight_bit_vectors_agree_with_plain_ones_and_do_not_depend_on_their_batch():
    texts = [*LESSONS.values(), *QUESTIONS.values(), "word " * 900, "two words", "other words"]
    encoder = TextEncoder(ENCODER, "cpu")
    together = encoder.vectors(texts)
    assert text_encoder._fastest(ENCODER, "cpu").__name__ != "plain"
    assert (together * load_encoder(ENCODER, "cpu").encode(texts)).sum(axis=1).min() > 0.99
    np.testing.assert_allclose(together, np.vstack([encoder.vectors([text]) for text in texts]), atol=1e-5)


@pytest.mark.slow
def test_an_encoder_that_pools_in_another_way_is_run_as_it_is(tmp_path):
    load_encoder(ENCODER, "cpu").save(str(tmp_path))
    config = tmp_path / "1_Pooling" / "config.json"
    config.write_text(config.read_text().replace('"mean"', '"max"'))
    texts = list(LESSONS.values())
    expected = load_encoder(str(tmp_path), "cpu").encode(texts)
    np.testing.assert_allclose(TextEncoder(str(tmp_path), "cpu").vectors(texts), expected, atol=1e-5)
    assert (expected * TextEncoder(ENCODER, "cpu").vectors(texts)).sum(axis=1).max() < 0.9


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (r"$\dfrac34 \div \blue{-2} = \square$", "3/4 divided by negative 2 is equal to something"),
        (r"Simplify $\frac{x^2 - 1}{y^{10}}$ ____", "Simplify x squared minus 1 over y to the 10"),
        (r"$\sqrt{2} \le 5^\circ$, for \$5", "the square root of 2 is less than or equal to 5 degrees , for $5"),
        (r"$2^$ and $\frac1$", "2 and 1 over"),
    ],
)
def test_tex_is_said_as_a_teacher_says_it(text, said):
    assert spoken(text) == said
