"""The fitted model that orders a question's passages, and says how likely each video's best one is to teach.

It has two steps, each a weighted sum of named signals. The *order* gives a passage its logit, which means something
only beside the logits of the same question. The *level* turns a video's logit and its lead over the other videos into
a chance. `python -m benchmarks.fit_clips` fits the weights in clip_weights.json.
"""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from more_itertools import unique_everseen
from pydantic import BaseModel, TypeAdapter
from scipy.special import expit

from venet.retrieval.features import Features, Passage

WEIGHTS_FILE = Path(__file__).with_name("clip_weights.json")
HALF_LONG_STEMS = 8
"""A question of this many stems counts as half short and half long."""
OUTSIDERS_LEAD = -10.0
"""Far enough behind that a short question's clip is never strong."""

Signals = dict[str, np.ndarray]
"""By name, one number for each passage."""


class ClipModel(BaseModel):
    """The weights for one choice of pretrained networks."""

    order: dict[str, float]
    level: dict[str, float]
    no_answer_logit: float
    """Every video has one rival that no catalog can remove: that nothing answers the question.

    This is the usual logit of the best passage for a question on another subject.
    """

    def logits(self, passages: Sequence[Features]) -> np.ndarray:
        """They are rounded, so that the last digits of a sum change no table."""
        return weighted_sum(order_signals(passages), self.order).round(4)

    def scores(self, passages: Sequence[Features], is_rival: np.ndarray) -> np.ndarray:
        """The chance that each video teaches, from its best passage. The passages come best first.

        A video is no rival if it only repeats the first one, since then it does not matter which is shown.
        """
        logits = clip_logits(passages, self.order)
        leads = logits - np.logaddexp.reduce(logits[is_rival], initial=self.no_answer_logit)
        leads = np.where(is_rival, np.minimum(leads, logits - logits[0]), leads)
        return np.minimum.accumulate(self.chances(passages, logits, leads))

    def outsiders_scores(self, passages: Sequence[Features]) -> np.ndarray:
        """For videos that are judged without the best ones beside them. They lie far behind, whatever their titles."""
        untitled = [each._replace(is_in_title=False) for each in passages]
        return self.chances(untitled, clip_logits(passages, self.order), np.full(len(passages), OUTSIDERS_LEAD))

    def chances(self, passages: Sequence[Features], logits: np.ndarray, leads: np.ndarray) -> np.ndarray:
        return expit(weighted_sum(level_signals(passages, logits, leads), self.level)).round(6)


def model_for(features: Features) -> ClipModel:
    return MODELS[networks_behind(features)]


def best_of_each_video(passages: Sequence[Passage], logits: np.ndarray) -> list[int]:
    """The positions of those passages, best first. A tie goes to the earlier video."""
    videos = np.array([passage.video for passage in passages])
    return list(unique_everseen(np.lexsort((videos, -logits)).tolist(), key=videos.__getitem__))


def networks_behind(features: Features) -> str:
    """The name of the model that fits these features."""
    networks = {"words": features.bm25, "encoder": features.meaning, "reranker": features.rerank_logit}
    return "+".join(name for name, feature in networks.items() if feature is not None)


def order_signals(passages: Sequence[Features]) -> Signals:
    """A feature that a lake has no network for is not a number, and its model has no weight for it."""
    features = _by_name(passages)
    return {
        "bm25": features["bm25"],
        "meaning": features["meaning"],
        "aside_count": features["aside_count"],
        # A long question has many words that some passage shares by chance, so there the video's subject counts more.
        "similarity_gap_if_long": features["similarity_gap"] * _longness(features) ** 2,
        "rerank_logit": features["rerank_logit"],
    }


def clip_logits(passages: Sequence[Features], order: Mapping[str, float]) -> np.ndarray:
    """A clip is cut free of greetings and sign-offs, so its passage's do not count against it."""
    return weighted_sum(order_signals(passages), {**order, "aside_count": 0}).round(4)


def level_signals(passages: Sequence[Features], logits: np.ndarray, leads: np.ndarray) -> Signals:
    """A long question's clip has to fit it well. Many passages fit a short one, so its clip has to stand out.

    A question that a title names, such as "prime numbers", may have many rivals: a catalog has ten lessons on it.
    """
    features = _by_name(passages)
    is_long, is_in_title = _longness(features), features["is_in_title"]
    leads = np.where(is_in_title, leads.clip(min=0), leads)
    return {
        "constant": np.ones(len(logits)),
        "is_long": is_long,
        "is_in_title": is_in_title,
        "logit_if_long": logits * is_long,
        "lead_if_short": np.arcsinh(leads) * (1 - is_long),  # a lead of 20 says little more than one of 5
    }


def weighted_sum(signals: Signals, weights: Mapping[str, float]) -> np.ndarray:
    return np.sum([weight * signals[name] for name, weight in weights.items()], axis=0)


def _by_name(passages: Sequence[Features]) -> Signals:
    return dict(zip(Features._fields, np.array(passages, float).T, strict=True))


def _longness(features: Signals) -> np.ndarray:
    """From 0 for a question of no stems towards 1."""
    return features["stem_count"] / (features["stem_count"] + HALF_LONG_STEMS)


WEIGHTS = TypeAdapter(dict[str, ClipModel])
MODELS = WEIGHTS.validate_json(WEIGHTS_FILE.read_bytes())
MODELS_NAME = hashlib.sha256(WEIGHTS.dump_json(MODELS)).hexdigest()[:12]
"""It changes with the weights, so that no clip outlives those that scored it."""
