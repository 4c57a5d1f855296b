from dataclasses import replace
from datetime import date

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from venet.evaluation.split import ColdStart
from venet.metrics import average_r_precision
from venet.recommend import METHODS, base
from venet.recommend.base import Lecture, LectureLibrary, MissingFieldsError, Topic, coview_matrix
from venet.recommend.baselines import PENALTY, Distances, fit_by_sgd
from venet.recommend.methods import recommender

TREE = {
    "science": Topic(),
    **dict.fromkeys(("physics", "biology"), Topic("science")),
    **dict.fromkeys(("optics", "heat"), Topic("physics")),
    "art": Topic(),
    "series": Topic(kind="meta-event"),
    **dict.fromkeys(("spring", "autumn"), Topic("series", "Conference")),
}


def library(lectures, pairs=(), topics=TREE):
    return LectureLibrary(lectures, coview_matrix(len(lectures), *np.array(pairs, int).reshape(-1, 3).T), topics)


def lists(method, known, top=30):
    everything, found = np.arange(len(known.lectures)), {}
    for block in recommender(method, known).recommend(everything, everything, top):
        for query, related, rank, score in zip(*block, strict=True):
            found.setdefault(query, []).append((related, score))
            assert rank == len(found[query])
    return found


def order(method, known):
    return [related for related, _ in lists(method, known)[0]]


def from_first(distance, count):
    return distance(np.array([0]), np.arange(count))[0]


def test_graph_counts_the_edges_between_the_nearest_topics():
    filed = (["optics"], ["art"], ["biology"], ["heat"], ["art", "physics"], [], ["optics"])
    known = library([Lecture(topic_ids=each) for each in filed])
    distances = from_first(Distances(known).category(), 7)
    assert distances[[6, 4, 3, 2]] / distances[4] == pytest.approx([0, 1, 2, 3]) and distances[1] == distances[5] == 1
    assert order("graph", known) == [6, 4, 3, 2, 1, 5]


def test_events_are_a_taxonomy_of_their_own_and_a_cycle_does_no_harm():
    known = library([Lecture(topic_ids=each) for each in (["spring", "art"], ["art"], ["autumn"], ["spring"])])
    assert np.argsort(from_first(Distances(known).event(), 4), kind="stable").tolist() == [0, 3, 2, 1]
    circle = {"a": Topic("b"), "b": Topic("a"), "c": Topic("c")}
    known = library([Lecture(topic_ids=[each]) for each in "acb"], topics=circle)
    assert order("graph", known) == order("best", known) == [2, 1]


def test_author_compares_average_and_total_views():
    views = (("a", 100), ("b", 200), ("c", 10_000), ("a", 300), ("d", 200), ("d", 200))
    known = library([*(Lecture(authors=[name], views=count) for name, count in views), Lecture()])
    distances = from_first(Distances(known).author(), 7)
    assert distances[1] == pytest.approx(np.log(401 / 201) / np.log(10_001 / 201) / 2)
    assert order("author", known) == [3, 4, 5, 1, 2, 6]


def test_temporal_prefers_what_has_been_on_the_site_with_the_query_for_longer():
    days = (date(2020, 1, 3), date(2020, 1, 11), date(2020, 1, 6), date(2020, 1, 1), None)
    known = library([Lecture("waves", published=day) for day in days])
    assert from_first(Distances(known).time(), 5) == pytest.approx([0.2, 1, 0.5, 0.2, 0.2])
    assert (order("hybrid", known), order("temporal", known)) == ([1, 2, 3, 4], [3, 4, 2, 1])


def test_lsi_finds_what_shares_no_word():
    texts = ["car", "flower", "automobile", *["car automobile", "flower petal"] * 2]
    known = library([Lecture(text) for text in texts])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("venet.recommend.baselines.MAX_CONCEPTS", 2)
        assert dict(lists("lsi", known)[0])[2] == pytest.approx(1)
    assert dict(lists("content", known)[0])[2] == 0 and order("content", known)[:2] == [3, 5]


@pytest.mark.parametrize(
    ("method", "fields"), [("graph", "topic_ids"), ("author", "authors and views"), ("weighted", "coviews")]
)
def test_a_method_names_the_fields_that_it_lacks(method, fields):
    with pytest.raises(MissingFieldsError, match=f"{method} needs .*{fields}"):
        recommender(method, library([Lecture("waves")] * 2))


def test_a_hybrid_says_what_it_left_out():
    notes = recommender("temporal", library([Lecture("waves", topic_ids=["heat"])] * 2)).notes
    assert [note.split()[3] for note in notes] == ["event,", "author,", "time,"]


def closed_form(features, targets, penalty):
    centred = features - features.mean(axis=0)
    weights = np.linalg.solve(centred.T @ centred + penalty * np.eye(features.shape[1]), centred.T @ targets)
    return [*weights, targets.mean() - features.mean(axis=0) @ weights]


@pytest.mark.parametrize("penalty", [0.01, 30])
@pytest.mark.slow
def test_sgd_reaches_the_closed_form_ridge_solution(penalty):
    random = np.random.default_rng(0)
    features = random.random((500, 4)) * [1, 0.1, 1, 0]
    features[:, 2] += features[:, 0]
    targets = features @ [2, -5, 1, 0] + 3 + random.normal(0, 0.3, 500)
    weights, intercept = fit_by_sgd(features, targets, penalty)
    assert [*weights, intercept] == pytest.approx(closed_form(features, targets, penalty), abs=0.01)


@pytest.fixture(scope="module")
def site():
    """Subjects come in pairs that share their audience and not one word."""
    random, count = np.random.default_rng(0), 600
    subjects = np.arange(count) % 20
    words = ["".join(random.choice(list("bcfghklmnprtvz"), 4)) for _ in range(260)]
    texts = [
        " ".join([*random.choice(words[8 * each : 8 * each + 8], 4), *random.choice(words[160:], 4)])
        for each in subjects
    ]
    first, second = np.nonzero((subjects[:, None] == subjects ^ 1) & (random.random((count, count)) < 0.3))
    return library(
        [Lecture(text) for text in texts], np.column_stack([first, second, random.integers(1, 9, len(first))])
    )


@pytest.mark.slow
def test_best_learns_from_old_lectures_who_will_watch_a_new_one(site):
    split = ColdStart(site, seed=0)
    assert split.training.coviews[split.new].nnz == 0 and not set(split.new) & set(split.queries)
    best, content = (split.marp(recommender(method, split.training)).value for method in ("best", "content"))
    assert best > 0.8 and content < 0.3


def test_the_newest_lectures_are_the_cold_ones(site):
    dated = [replace(each, published=date.fromordinal(700_000 + n), views=9) for n, each in enumerate(site.lectures)]
    split = ColdStart(replace(site, lectures=dated), seed=0)
    assert split.new.tolist() == list(range(510, 600)) and split.training.lectures[510].views is None


@pytest.mark.slow
def test_weighted_learns_which_feature_tells_coviews_apart(site):
    filed = [replace(each, topic_ids=[str(n % 20 // 2)]) for n, each in enumerate(site.lectures)]
    known = replace(site, lectures=filed)
    weighted = recommender("weighted", known)
    assert [*weighted.weights, weighted.intercept] == pytest.approx(
        closed_form(*weighted.examples(known), PENALTY), abs=0.02
    )
    content, category = weighted.weights
    assert content < 0 < category and all(related % 20 < 2 for related in order("weighted", known)[:20])


def test_without_enough_coviews_best_uses_content_topics_language_and_the_few_there_are():
    lectures = [
        Lecture("lens focus", "en", topic_ids=["optics"]),
        Lecture("oil paint", "en", topic_ids=["art"]),
        Lecture("lens focus", "sl", topic_ids=["optics"]),
        Lecture("steam engine", "en", topic_ids=["heat"]),
        Lecture("lens focus", "en-GB", topic_ids=["optics"]),
    ]
    assert order("best", library(lectures)) == [4, 2, 3, 1]
    assert order("best", library(lectures, [(1, 0, 20)])) == [4, 1, 2, 3]


LECTURES = st.builds(
    Lecture,
    st.sampled_from(["", "lens", "lens focus", "oil paint"]),
    published=st.none() | st.dates(),
    authors=st.lists(st.sampled_from("ab"), max_size=2),
    views=st.none() | st.integers(0, 99),
    topic_ids=st.lists(st.sampled_from([*TREE, "unknown"]), max_size=2),
)


@settings(max_examples=60)
@given(st.sampled_from(METHODS), st.lists(LECTURES, min_size=2, max_size=7), st.integers(1, 8))
@pytest.mark.slow
def test_every_list_is_in_order_has_no_self_and_is_the_same_in_any_blocks(method, lectures, top):
    known = library(
        [replace(lectures[0], text="lens", authors=["a"], views=1, topic_ids=["art"]), *lectures[1:]], [(0, 1, 2)]
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("venet.recommend.baselines.SGD_STEPS", 50)
        found = lists(method, known, top)
        patch.setattr(base, "PAIRS_PER_BLOCK", 1)
        one_by_one = lists(method, known, top)
    for query, row in found.items():
        assert len(row) == min(top, len(lectures) - 1) and query not in dict(row)
        assert row == sorted(row, key=lambda pair: (-pair[1], pair[0])) and all(0 <= score <= 1 for _, score in row)
        assert [score for _, score in one_by_one[query]] == pytest.approx([score for _, score in row], abs=2e-6)


def test_marp_of_worked_examples():
    assert average_r_precision([9, 9, 9, 9, 1, 2], {1: 3, 2: 1}) == pytest.approx((1 / 2 + 5) / 6)
    tied = {1: 9, 2: 9, 3: 9, 4: 9, 5: 2, 6: 2, 7: 1}
    assert average_r_precision([6, 7], tied) == pytest.approx((1 / 5 + 5 * 2 / 7) / 6)
