import subprocess
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
import torch

from benchmarks.scoring import plain_head
from tests.support.courses import LESSONS, QUESTIONS
from venet.errors import InputError
from venet.exercises.tokens import tokenise
from venet.metrics import auc
from venet.models import PAPER_MODELS, model_class
from venet.models.base import ModelSettings
from venet.models.content import ExerciseContent, Labels, SegmentContent, TrainingCorpus, VideoContent
from venet.models.paper.baselines import NETWORKS, new_network
from venet.models.paper.blocks import Dimensions
from venet.models.paper.inputs import read_glove
from venet.models.paper.model import VenetModel
from venet.models.paper.training import Sampler, pairwise_hinge, weight_penalty
from venet.neural.batches import BlockScorer


def video(*texts, keyframe=None):
    return VideoContent([SegmentContent(text, keyframe) for text in texts])


def exercise(text):
    return ExerciseContent(text, tokenise(text))


def labels_for(kinds, exercise_count):
    """Video i is linked to exercise kinds[i]."""
    groups = [frozenset({str(index)}) for index in range(exercise_count)]
    return Labels({index: [kind] for index, kind in enumerate(kinds)}, [groups[kind] for kind in kinds], groups)


def scores_of(model, videos, exercises):
    return model.calibrate(model.video_similarities(model.encode_videos(videos), model.encode_exercises(exercises)))


def with_encoder(*names):
    return [pytest.param(name, marks=pytest.mark.slow) for name in names]


CORPUS = TrainingCorpus([*map(video, LESSONS.values())], [*map(exercise, QUESTIONS.values())], labels_for([0, 1, 2], 3))


@pytest.fixture
def glove(tmp_path):
    random = np.random.default_rng(0)
    lines = [" ".join([word, *map(str, random.normal(size=12))]) for word in ("circle", "square", "stripes", "shape")]
    (tmp_path / "glove.txt").write_text("\n".join(lines))
    return tmp_path / "glove.txt"


@pytest.fixture(scope="module", params=["tfidf", *with_encoder("venet-plus", "embedding", "venet")])
def model(request):
    return model_class(request.param).fit(CORPUS, ModelSettings(max_epochs=8))[0]


@pytest.mark.parametrize("is_damaged", [False, True])
@pytest.mark.slow
def test_a_training_that_was_cut_off_goes_on_from_its_last_epoch_to_the_same_model(glove, tmp_path, is_damaged):
    settings = ModelSettings(glove_path=glove, max_epochs=3, resume_file=tmp_path / "epochs")
    kind, started = model_class("textcnn-seg"), []

    def cut_off(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        kind.fit(CORPUS, settings, cut_off)
    saved = settings.resume_file
    assert saved.is_file()
    if is_damaged:
        saved.write_bytes(saved.read_bytes()[:-99] + bytes(99))
    resumed = kind.fit(CORPUS, settings, lambda stage, done, total: started.append(done))[0]
    assert started[0] == (0 if is_damaged else 2) and not saved.exists()
    whole = kind.fit(CORPUS, settings)[0]
    assert np.array_equal(*(scores_of(each, CORPUS.videos, CORPUS.exercises) for each in (resumed, whole)))


def test_every_paper_model_has_a_network():
    assert set(PAPER_MODELS) == set(NETWORKS)


def test_each_lesson_matches_its_own_question(model):
    scores = scores_of(model, CORPUS.videos, CORPUS.exercises)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2] and scores.min() >= 0 and scores.max() <= 1


def test_a_saved_model_scores_the_same(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = type(model).load(tmp_path / "model", ModelSettings())
    assert np.array_equal(*(scores_of(each, CORPUS.videos, CORPUS.exercises) for each in (model, loaded)))


def test_empty_content_still_gets_a_score_for_every_segment(model):
    encoded = model.encode_videos([video("", ""), video("")])[0]
    scores = model.segment_similarities(encoded, model.encode_exercises([exercise("")]))
    assert scores.shape == (2, 1) and np.isfinite(scores).all()


def test_tfidf_takes_a_course_without_a_word(tmp_path):
    corpus = TrainingCorpus([video("48")], [exercise("48")])
    model_class("tfidf").fit(corpus, ModelSettings())[0].save(tmp_path / "model")
    assert scores_of(
        model_class("tfidf").load(tmp_path / "model", ModelSettings()), corpus.videos, corpus.exercises
    ).tolist() == [[0]]


@pytest.mark.parametrize("name", ["tfidf", *with_encoder("venet-plus", "embedding")])
def test_the_fitting_segment_scores_best(name):
    model = model_class(name).fit(CORPUS, ModelSettings())[0]
    encoded = model.encode_videos([video("", *LESSONS.values())])[0]
    assert model.segment_similarities(encoded, model.encode_exercises(CORPUS.exercises)).argmax(axis=0).tolist() == [
        1,
        2,
        3,
    ]


@pytest.mark.parametrize("name", PAPER_MODELS)
def test_padding_changes_no_score(tmp_path, name):
    torch.manual_seed(0)
    words = ["<padding>", "<unknown>", "add", "circle", "area"]
    model = model_class(name)(new_network(name, Dimensions(len(words), word=8)), words, ModelSettings(device="cpu"))
    cv2.imwrite(str(tmp_path / "a.png"), np.random.default_rng(0).integers(0, 255, (30, 40, 3), np.uint8))
    short = VideoContent([SegmentContent("add circle"), SegmentContent("", tmp_path / "a.png")])
    long = video(*["area add circle " * 9] * 7, keyframe=tmp_path / "a.png")

    alone = model.segment_similarities(model.encode_videos([short])[0], model.encode_exercises([exercise("area")]))
    padded_exercises = model.encode_exercises([exercise("area"), exercise("add circle " * 20)])
    padded = model.segment_similarities(model.encode_videos([long, short, long])[1], padded_exercises)
    np.testing.assert_allclose(padded[:, :1], alone, atol=1e-6)
    assert np.abs(padded[:, 0] - padded[:, 1]).min() > 1e-5  # the scores do depend on the input


@pytest.mark.parametrize("name", sorted(set(NETWORKS) - {"visual-venet", "venet"}))
@pytest.mark.slow
def test_each_baseline_learns_and_survives_saving(name, glove, tmp_path):
    corpus = TrainingCorpus(
        [video("circle", "shape"), video("square")], [exercise("square"), exercise("circle")], labels_for([1, 0], 2)
    )
    model, _ = model_class(name).fit(corpus, ModelSettings(glove_path=glove, max_epochs=2, learning_rate=0.003))
    model.save(tmp_path / "model")
    scores = scores_of(model_class(name).load(tmp_path / "model", ModelSettings()), corpus.videos, corpus.exercises)
    assert scores.argmax(axis=1).tolist() == [1, 0]
    assert np.array_equal(scores, scores_of(model, corpus.videos, corpus.exercises))


def test_the_split_head_equals_the_paper_s_equations():
    torch.manual_seed(0)
    network = new_network("venet", Dimensions(vocabulary=2)).eval().requires_grad_(False)
    fused, exercises = torch.rand(9, 3, 100), torch.randn(700, 200)
    scores = BlockScorer(network, torch.device("cpu")).scores(
        network.project_videos(fused).numpy(), network.project_exercises(exercises).numpy()
    )
    np.testing.assert_allclose(scores, plain_head(network, fused, exercises), atol=1e-5)


def test_blocks_shrink_when_memory_runs_out():
    class Small(torch.nn.Linear):
        def forward(self, videos, exercises):
            if len(videos) * len(exercises) > 50:
                raise torch.OutOfMemoryError
            return videos @ exercises.T

    videos, exercises = (np.random.default_rng(0).random((count, 2), np.float32) for count in (40, 300))
    np.testing.assert_allclose(
        BlockScorer(Small(1, 1), torch.device("cpu")).scores(videos, exercises), videos @ exercises.T, atol=1e-6
    )


@pytest.mark.slow
def test_training_and_scoring_import_neither_prefect_nor_duckdb():
    code = (
        "import sys; from venet.models import MODEL_NAMES, model_class; [*map(model_class, MODEL_NAMES)]; "
        "import benchmarks.scoring; sys.exit(bool({'prefect', 'duckdb'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[3]).returncode == 0


def test_the_loss_equals_a_worked_example():
    similar, dissimilar = torch.tensor([[0.9], [0.4]]), torch.tensor([[0.5], [0.2]])
    # The gaps are 0.4, 0.7, -0.1 and 0.2. With a margin of 0.3 they cost 0, 0, 0.4 and 0.1.
    assert pairwise_hinge(similar, dissimilar).item() == pytest.approx(0.5)
    assert weight_penalty([torch.tensor([3.0, 4.0], requires_grad=True)]).item() == pytest.approx(0.0025)


@pytest.mark.slow
def test_the_visual_branch_learns_what_only_pictures_show(tmp_path, glove):
    random = np.random.default_rng(0)

    def lesson(index):
        picture = random.integers(0, 40, (72, 96, 3), np.uint8)
        x, y, size = int(random.integers(25, 70)), int(random.integers(22, 50)), int(random.integers(12, 20))
        if index % 2:
            picture[y - size : y + size : 6, x - size : x + size] = 255
        else:
            cv2.circle(picture, (x, y), size, (255, 255, 255), 2)
        cv2.imwrite(str(tmp_path / f"{index}.png"), picture)
        return video("look at this shape", keyframe=tmp_path / f"{index}.png")

    kinds = np.arange(60) % 2
    exercises = [exercise("circle"), exercise("stripes")]
    corpus = TrainingCorpus([lesson(index) for index in range(60)], exercises, labels_for(kinds.tolist(), 2))
    model, _ = VenetModel.fit(corpus, ModelSettings(glove_path=glove, max_epochs=20))

    def auc_on(videos):
        scores, rows = scores_of(model, videos, exercises), np.arange(60)
        return auc(scores[rows, kinds], scores[rows, 1 - kinds])

    assert auc_on([lesson(index) for index in range(100, 160)]) > 0.9
    assert auc_on([video("look at this shape")] * 60) == pytest.approx(0.5, abs=0.05)


@pytest.mark.slow
def test_training_is_seeded(glove):
    def trained(seed):
        model, _ = VenetModel.fit(CORPUS, ModelSettings(glove_path=glove, max_epochs=1, seed=seed))
        return scores_of(model, CORPUS.videos, CORPUS.exercises)

    assert np.array_equal(trained(1), trained(1)) and not np.array_equal(trained(1), trained(2))


@pytest.mark.slow
def test_training_stops_when_validation_no_longer_improves(glove):
    corpus = TrainingCorpus(
        [video("circle"), video("square")] * 10, [exercise("circle"), exercise("square")], labels_for([0, 1] * 10, 2)
    )
    epochs = []
    _, figures = VenetModel.fit(
        corpus, ModelSettings(glove_path=glove, max_epochs=100), lambda _, done, __: epochs.append(done)
    )
    assert figures["validation_auc"] == 1 and figures["validation_videos"] == 2 and max(epochs) < 20


def test_negatives_share_no_skill_or_topic():
    groups = [frozenset(each) for each in ({"skill:a"}, {"skill:a"}, {"skill:b", "topic:t"}, {"skill:c"})]
    labels = Labels({0: [0]}, [frozenset({"skill:a", "topic:t"})], groups)
    assert Sampler(labels, np.random.default_rng(0)).dissimilar(0, 10) == [3]


def test_without_links_the_papers_recipe_says_what_to_use(glove):
    with pytest.raises(InputError, match="--model venet-plus"):
        VenetModel.fit(TrainingCorpus(CORPUS.videos, CORPUS.exercises), ModelSettings(glove_path=glove))


def test_glove_files(tmp_path):
    path = tmp_path / "glove.txt"
    path.write_text("3 2\nadd 1 2\nadd up 5 6\nother 3 4\n")
    assert {word: list(vector) for word, vector in read_glove(path, ["add", "sum"]).items()} == {"add": [1, 2]}
    path.write_text("add 1 2\nsum 3\n")
    with pytest.raises(InputError, match="Line 2"):
        read_glove(path, ["add", "sum"])
