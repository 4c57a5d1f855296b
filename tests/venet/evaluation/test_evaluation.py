from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from venet.evaluation.clips import VideoSpan, clip_figures
from venet.evaluation.split import held_out_links, without
from venet.metrics import auc, mean_figure, ndcg, ranking_quality
from venet.models.content import Labels


@given(st.lists(st.sets(st.integers(0, 19), min_size=1, max_size=3), max_size=40), st.integers(0, 5))
@pytest.mark.slow
def test_no_held_out_video_or_skill_is_trained_on(links, seed):
    labels = Labels(dict(enumerate(map(sorted, links))), skills=[exercise // 2 for exercise in range(20)])
    held = held_out_links(labels, 0.25, seed)
    training = without(labels, held).similar
    held_skills, trained_skills = (
        {each // 2 for linked in side.values() for each in linked} for side in (held, training)
    )
    assert len(held) == len(links) // 4 and not held.keys() & training.keys() and not held_skills & trained_skills


def test_small_lessons_are_held_out_whole():
    labels = Labels({video: [video // 2] for video in range(64)})
    held = held_out_links(labels, 0.25, 0)
    assert len(held) + len(without(labels, held).similar) == 64


@given(*[st.lists(st.integers(0, 3), min_size=1)] * 2)
@pytest.mark.slow
def test_auc_equals_scikit_learn_s(similar, dissimilar):
    expected = roc_auc_score([1] * len(similar) + [0] * len(dissimilar), similar + dissimilar)
    assert auc(np.array(similar), np.array(dissimilar)) == pytest.approx(expected)


def test_ndcg_on_worked_examples():
    grades, second = np.array([2.0, 1.0]), 1 / np.log2(3)
    wrong, tied = (1 + 3 * second) / (3 + second), (2 + 2 * second) / (3 + second)
    assert ndcg(np.array([0.1, 0.9]), grades) == pytest.approx(wrong)
    assert ndcg(np.array([[0.9, 0.1], [0.5, 0.5]]), grades) == pytest.approx((1 + tied) / 2)
    assert ndcg(np.array([0.3]), grades[:1]) == 1


def test_ranking_quality_on_a_worked_example():
    found = ranking_quality(-np.arange(20.0), relevant=[2, 14])
    assert found == pytest.approx((0.5 / (1 + 1 / np.log2(3)), 0.5, 1 / 3))


def test_an_interval_is_about_two_standard_errors_each_way():
    figure = mean_figure("m", [0, 1] * 200)
    assert (figure.value, figure.low, figure.high) == pytest.approx((0.5, 0.451, 0.549), abs=0.007)


@pytest.mark.parametrize("relevant", [[0], [5], [1, 4], [0, 2, 3]])
def test_tied_scores_count_as_the_mean_over_every_order(relevant):
    scores = np.array([3, 2, 2, 2, 1, 1])
    orders = [ranking_quality(scores + np.array(order) / 10, relevant) for order in permutations(range(6))]
    assert ranking_quality(scores, relevant) == pytest.approx(np.mean(orders, axis=0))


def test_one_score_for_everything_is_chance_wherever_the_answer_stands():
    first, last = (ranking_quality(np.ones(100), [answer]) for answer in (0, 99))
    assert first == last and first[1] == pytest.approx(0.1)


def test_clip_figures_of_a_worked_example():
    answers = [[VideoSpan(0, 10, 30)], [VideoSpan(1, 0, 10)], [VideoSpan(2, 0, 10)]]
    found = [[VideoSpan(0, 20, 30)], [VideoSpan(0, 0, 10), VideoSpan(1, 0, 10)], []]
    values = [figure.value for figure in clip_figures(answers, found)]
    assert values == pytest.approx([(1 + 1 / np.log2(3)) / 3, 1 / 3, 2 / 3, 0.5], abs=1e-4)


def test_auc_of_a_worked_example():
    assert auc(np.array([0.9, 0.5]), np.array([0.5, 0.1, 0.7])) == (3 + 1.5) / 6
