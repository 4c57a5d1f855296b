import numpy as np
import pytest

from tests.venet.models.test_plus import JARGON, SUBJECTS, fitted, lesson, scores_of
from venet.models.base import ModelSettings
from venet.models.content import ExerciseContent
from venet.models.plus import adapter, learning
from venet.models.plus.adapter import WRONG_COSINE, DocumentVectors, train_adapter
from venet.models.plus.model import PlusModel
from venet.vectors import unit

pytestmark = pytest.mark.slow

COUNT, WIDTH = 300, 12


def random_vectors(seed):
    return unit(np.random.default_rng(seed).normal(size=(COUNT, WIDTH))).astype(np.float32)


def trained(titles, bodies, links=None, wrong=None):
    """Each item's adapted title and body."""
    layers = train_adapter(DocumentVectors(titles, bodies, bodies[:, None]), links or {}, wrong or {}, 1, 0, "cpu")
    return unit(titles @ layers[0]), unit(bodies @ layers[1])


def hits(first, second):
    return ((first @ second.T).argmax(axis=1) == np.arange(len(first))).mean()


def test_it_learns_how_titles_differ_from_bodies_and_that_holds_for_items_without_a_title():
    bodies = random_vectors(0)
    true_titles = unit(bodies + 1.5 * np.roll(bodies, 1, axis=1))
    titles = np.where(np.arange(COUNT)[:, None] < 200, true_titles, 0)
    for_titles, for_bodies = train_adapter(DocumentVectors(titles, bodies, bodies[:, None]), {}, {}, 1, 0, "cpu")
    unseen_titles, unseen_bodies = true_titles[200:], bodies[200:]
    assert hits(unseen_titles, unseen_bodies) < 0.4
    assert hits(unit(unseen_titles @ for_titles), unit(unseen_bodies @ for_bodies)) > 0.7


def test_links_pull_together_and_wrong_marks_push_apart():
    videos, half = random_vectors(1), COUNT // 2
    exercises = videos * np.where(np.arange(WIDTH) < WIDTH // 3, -1, 1)  # they disagree in a third of the directions
    items = np.vstack([videos[:half], exercises[:half]])
    pairs = {video: [half + video] for video in range(half)}

    def mean_cosine(**marks):
        whole = unit(sum(trained(items, items, **marks)))
        return (whole[:half] * whole[half:]).sum(axis=1).clip(min=WRONG_COSINE).mean()

    assert mean_cosine(wrong=pairs) < mean_cosine() < mean_cosine(links=pairs) - 0.05


def test_a_model_with_an_adapter_is_saved_and_scores_an_item_alike_in_any_company(tmp_path, monkeypatch):
    monkeypatch.setattr(learning, "MIN_TITLES_TO_ADAPT", 0)
    monkeypatch.setitem(adapter.STEPS, "cpu", 20)
    videos = [lesson(word, n, subject) for subject, word in zip(SUBJECTS, JARGON, strict=True) for n in range(5)]
    exercises = [ExerciseContent(f"A question on {subject}.") for subject in SUBJECTS]
    model, _ = fitted(videos, exercises)
    model.save(tmp_path / "model")
    loaded, scores = PlusModel.load(tmp_path / "model", ModelSettings()), scores_of(model, videos, exercises)
    assert not np.allclose(loaded._embedder.adapter[0], np.eye(384), atol=0.01)
    assert (scores.argmax(axis=1) == np.arange(40) // 5).all()
    assert scores_of(loaded, videos[7:8], exercises[2:3]) == scores[7, 2]
