"""A user's own model, from the example in the manual."""

import shutil
import sys
from pathlib import Path

import pytest

import venet
from tests.support.courses import command, content, last_run_work, query, run_directly
from venet.errors import CallError, RunError
from venet.models import (
    ExerciseContent,
    ModelSettings,
    SegmentContent,
    TrainingCorpus,
    VideoContent,
    check_model_name,
    model_class,
)
from venet.models.own import own_model_class
from venet.progress import ignore_progress

EXAMPLE = Path(__file__).parents[3] / "examples" / "word_counts.py"
NAME = "word_counts:WordCounts"
FIRST_VIDEOS = "SELECT exercise_id, video_id FROM matches WHERE rank_for_exercise = 1"


def forget_import():
    sys.modules.pop("word_counts", None)
    own_model_class.cache_clear()


@pytest.fixture(autouse=True)
def module(tmp_path, monkeypatch):
    """The example lies in the working folder."""
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield Path(shutil.copy(EXAMPLE, tmp_path))
    forget_import()


def edit(module, old, new):
    assert old in module.read_text()
    module.write_text(module.read_text().replace(old, new))
    forget_import()


@pytest.mark.slow
def test_it_scores_is_remembered_is_searched_and_is_redone_after_an_edit(lake, course, module, without_reranker):
    assert command("refresh", course, "--model", NAME).returncode == 0
    assert dict(query(lake, FIRST_VIDEOS)) == {f"{name}-1": name for name in ("fractions", "circles", "chance")}
    assert venet.open(lake).search("the radius of a circle")[0].video_id == "circles"
    assert run_directly(lake, model=None).model == NAME and last_run_work(lake) == {}

    before = content(lake)["video_similarity"]
    edit(module, 'stop_words="english"', "stop_words=None")
    run_directly(lake, model=None)
    assert content(lake)["video_similarity"] != before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[whole, *segments]", "[whole]", "a row for all of it, and one a segment"),
        ("each.title", "each.heading", r"word_counts.py line \d+: AttributeError"),
    ],
)
def test_a_fault_in_it_names_the_model(lake, course, module, old, new, message):
    edit(module, old, new)
    with pytest.raises(RunError, match=f"The model {NAME} has failed.*{message}"):
        run_directly(lake, course, model=NAME)


def test_its_rows_may_be_sparse(module):
    def similarities():
        model = model_class(NAME)(ModelSettings())
        videos = model.encode_videos([VideoContent([SegmentContent("the radius of a circle")])])
        return model.video_similarities(videos, model.encode_exercises([ExerciseContent("circle"), ExerciseContent()]))

    dense = similarities()
    edit(module, ".toarray()", "")
    assert similarities().tolist() == dense.tolist() and dense[0, 0] > 0


LEARNED_WORDS = """
import numpy as np

from venet.models import Model


class LearnedWords(Model):
    @classmethod
    def fit(cls, corpus, settings, progress):
        model = cls(settings)
        model.words = sorted({word for each in corpus.exercises for word in each.text.split()})
        return model, {"words": len(model.words)}

    def save(self, path):
        path.write_text(" ".join(self.words))

    @classmethod
    def load(cls, path, settings):
        model = cls(settings)
        model.words = path.read_text().split()
        return model

    def encode_videos(self, videos):
        texts = [[segment.text for segment in video.segments] for video in videos]
        return [self.rows([" ".join(segments), *segments]) for segments in texts]

    def encode_exercises(self, exercises):
        return self.rows([each.text for each in exercises])

    def calibrate(self, similarities):
        return similarities / (1 + similarities)

    def rows(self, texts):
        return np.array([[word in text.split() for word in self.words] for text in texts], float)
"""


def test_it_may_learn_keep_what_it_learned_and_calibrate(tmp_path):
    (tmp_path / "learned_words.py").write_text(LEARNED_WORDS)
    videos = [VideoContent([SegmentContent("area of a circle"), SegmentContent("its radius")])]
    exercises = [ExerciseContent("circle area radius"), ExerciseContent("fractions")]

    kind = model_class("learned_words:LearnedWords")
    fitted, figures = kind.fit(TrainingCorpus(videos, exercises), ModelSettings(), ignore_progress)
    fitted.save(tmp_path / "model")
    loaded = kind.load(tmp_path / "model", ModelSettings())

    (video,) = loaded.encode_videos(videos)
    questions = loaded.encode_exercises(exercises)
    assert figures == {"words": 4}
    assert loaded.calibrate(loaded.video_similarities([video], questions)).tolist() == [[0.75, 0]]
    assert loaded.segment_similarities(video, questions).tolist() == [[2, 0], [1, 0]]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no_such_module:Model", "cannot be imported.*no_such_module"),
        ("json:Missing", "cannot be imported.*Missing"),
        ("json:loads", "not a subclass"),
        ("venet.models:Model", "lacks encode_exercises and encode_videos"),
        ("tfdif", "package.module:Class"),
    ],
)
def test_a_wrong_name_is_refused_with_its_cause(name, message):
    with pytest.raises(CallError, match=message):
        check_model_name(name)
