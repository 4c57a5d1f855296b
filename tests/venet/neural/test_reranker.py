import numpy as np
import pytest

from venet.neural import reranker
from venet.neural.pretrained import ENCODER, RERANKER

pytestmark = pytest.mark.slow


def test_the_eight_bit_reranker_agrees_with_the_plain_one():
    pairs = [*reranker.PROBE, ("what is a radius", "The radius is half of the diameter. " * 90)]
    quick = reranker.load_reranker(RERANKER, "cpu")
    plain = reranker._load_plain(RERANKER, "cpu")
    assert quick.__name__ == "quick"
    np.testing.assert_allclose(quick(pairs), plain.predict(pairs, activation_fn=lambda scores: scores), atol=0.6)


def test_an_encoder_is_refused_as_a_reranker():
    with pytest.raises(reranker.RerankerError, match="one score to a pair"):
        reranker.load_reranker(ENCODER, "cpu")
