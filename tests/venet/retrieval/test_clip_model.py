"""The clip model's built-in weights."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from venet.retrieval.clip_model import MODELS, model_for
from venet.retrieval.features import Features

PLAIN = Features(
    bm25=0.5, meaning=0.5, is_in_title=False, aside_count=0, similarity_gap=0.1, stem_count=4, rerank_logit=0
)
WITH_EACH_CHOICE_OF_NETWORKS = [
    PLAIN._replace(meaning=meaning, rerank_logit=logit) for meaning in (0.5, None) for logit in (0, None)
]


def first_score(bm25s, features, is_rival=True):
    rivals = np.array([False] + [is_rival] * (len(bm25s) - 1))
    return model_for(features).scores([features._replace(bm25=each) for each in bm25s], rivals)[0]


@pytest.mark.parametrize("features", WITH_EACH_CHOICE_OF_NETWORKS)
def test_every_signal_pulls_the_way_that_it_should(features):
    changes = {"bm25": 1, "meaning": 1, "rerank_logit": 1, "aside_count": -1, "similarity_gap": -0.1}
    known = {name: getattr(features, name) for name in changes if getattr(features, name) is not None}
    better = [features._replace(**{name: value + changes[name]}) for name, value in known.items()]
    plain_logit, *logits = model_for(features).logits([features, *better])
    assert min(logits) > plain_logit


@pytest.mark.parametrize("features", WITH_EACH_CHOICE_OF_NETWORKS)
def test_a_short_question_needs_a_lead_or_a_title_and_a_copy_is_no_rival(features):
    titled = features._replace(is_in_title=True)
    assert first_score([2] * 10, features) < 0.5 < first_score([2, 0], features) < first_score([2, 0], titled)
    assert first_score([2] * 10, titled) > 0.5
    assert first_score([2] * 10, features, is_rival=False) == first_score([2], features)


@given(st.lists(st.tuples(st.floats(0, 5), st.booleans(), st.booleans()), min_size=1), st.integers(0, 500))
def test_scores_are_chances_and_fall_with_the_rank(videos, stem_count):
    bm25s, is_rival, is_in_title = map(np.array, zip(*sorted(videos, reverse=True), strict=True))
    is_rival[0] = False
    features = [
        PLAIN._replace(bm25=bm25, is_in_title=each, stem_count=stem_count)
        for bm25, each in zip(bm25s, is_in_title, strict=True)
    ]
    for model in MODELS.values():
        scores = model.scores(features, is_rival).tolist()
        assert scores == sorted(scores, reverse=True) and 0 <= scores[-1] <= scores[0] <= 1
