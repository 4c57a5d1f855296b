"""When a model is trained again, and when the new one is used."""

from functools import partial

import pytest

from flows.score import score
from flows.train import train
from storage.lake import Lake
from tasks.publishing.afterwards import vacuum_lake
from tasks.training.record import TrainingRecord
from tests.support.courses import content, keep_lines, last_run_work, linked_course, query, run_directly
from tests.support.lakes import FirstNight
from venet.models.plus.learning import Calibration
from venet.models.plus.model import PlusModel

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_reranker")]
PLUS = {"model": "venet-plus"}


@pytest.fixture(scope="module")
def first_night(tmp_path_factory, without_reranker):
    return FirstNight(tmp_path_factory.mktemp("first"), partial(linked_course, count=40), partial(run_directly, **PLUS))


@pytest.fixture
def course(lake, first_night):
    return first_night.copy_to(lake)


def model_of(lake):
    return Lake(lake).manifest().model


def spoil_training(monkeypatch):
    """A model that is trained from now on gives one score to all pairs."""
    fit = PlusModel.fit

    def spoilt(*arguments):
        model, figures = fit(*arguments)
        model._calibration = Calibration(slope=0)
        return model, figures

    monkeypatch.setattr(PlusModel, "fit", spoilt)


def trained_on(lake, record):
    return set(TrainingRecord.read(Lake(lake), record).trained_on)


def test_training_waits_until_enough_links_have_changed(lake, course):
    first = model_of(lake)
    assert len(trained_on(lake, first.record)) == 36
    keep_lines(course / "links.csv", slice(-3))
    run_directly(lake, **PLUS)
    assert model_of(lake) == first and "train" not in last_run_work(lake)
    keep_lines(course / "links.csv", slice(-1))
    notices = " ".join(run_directly(lake, **PLUS).notices)
    assert "because 4 link(s)" in notices and "neither has trained on" in notices and model_of(lake) != first
    run_directly(lake, **PLUS, retrain=True)
    assert last_run_work(lake)["train"] == 1


def test_a_worse_model_is_kept_out_and_is_not_trained_again_the_next_night(lake, course, monkeypatch):
    first, tables = model_of(lake), content(lake)
    spoil_training(monkeypatch)
    summary = run_directly(lake, **PLUS, seed=1)
    assert model_of(lake) == first and content(lake) == tables and "The earlier one stays" in summary.notices[-1]
    assert summary.metrics["rejected_validation_ndcg10"] < summary.metrics["validation_ndcg10"]
    seen = trained_on(lake, first.record) | trained_on(lake, Lake(lake).manifest().rejected_record)
    assert summary.metrics["compared_videos"] == 40 - len(seen) == 4

    assert not run_directly(lake, **PLUS, seed=1).has_changed and last_run_work(lake) == {}
    run_directly(lake, **PLUS, seed=1, retrain=True, accept_worse=True)
    assert model_of(lake) != first and query(lake, "FROM metrics WHERE metric LIKE 'rejected%'") == []


def test_a_model_that_is_named_is_used_and_compared(lake, course):
    summary = run_directly(lake, model="tfidf")
    assert summary.model == "tfidf" and "the earlier venet-plus model" in summary.notices[0]


@pytest.mark.parametrize("part", ["path", "record"])
def test_a_damaged_model_is_made_again(lake, course, part):
    before = content(lake)
    (lake / getattr(model_of(lake), part)).write_bytes(b"damaged")
    run_directly(lake, **PLUS)
    assert last_run_work(lake)["train"] == 1 and content(lake) == before


def test_a_model_from_the_train_flow_waits_for_the_next_run_even_past_an_edit_and_a_vacuum(lake, course):
    first = model_of(lake)
    keep_lines(course / "links.csv", slice(-1))
    run_directly(lake, **PLUS)
    waiting = train.fn(str(lake)).manifest.model
    assert model_of(lake) == first != waiting
    run_directly(lake, model="tfidf")
    vacuum_lake(Lake(lake), keep=1)
    (course / "barax.txt").write_text("A barax, once more.")
    run_directly(lake, model="tfidf")
    assert score.fn(str(lake), "venet-plus").model == "venet-plus"
    assert model_of(lake) == waiting and "train" not in last_run_work(lake) and not [*(lake / "candidates").iterdir()]


def test_a_course_that_has_doubled_is_learned_again(lake, tmp_path):
    run_directly(lake, folder := linked_course(tmp_path / "growing", 3), **PLUS)
    links = (folder / "links.csv").read_text()
    (linked_course(folder, 7) / "links.csv").write_text(links)
    assert "over half of the videos are new" in run_directly(lake, **PLUS).notices[0]


def test_without_links_a_model_that_gives_one_score_to_all_is_kept_out(lake, tmp_path, monkeypatch):
    course = linked_course(tmp_path / "unlinked", 16)
    (course / "links.csv").unlink()
    for file in course.glob("*.txt"):
        file.write_text(" ".join(f"In step {step} we look at the {file.stem} from another side." for step in range(12)))
    run_directly(lake, course, **PLUS)
    assert "The new one is used" in run_directly(lake, **PLUS, seed=1).notices[-1]
    sound = model_of(lake)

    spoil_training(monkeypatch)
    summary = run_directly(lake, **PLUS, seed=2)
    assert model_of(lake) == sound and "a sentence that was taken out" in summary.notices[-1]
    assert summary.metrics["rejected_sentence_ndcg10"] < 0.4 and summary.metrics["sentence_ndcg10"] > 0.8
