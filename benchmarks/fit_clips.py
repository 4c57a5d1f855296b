"""Fits the clip model to labelled courses, and prints each course's figures from a fit that left it out.

    python -m benchmarks.fit_clips COURSES.csv [--write]

Each row of COURSES.csv has a `course`, its `subject`, a refreshed `lake`, a file of `labels` (see LabelledLake), and
`fits_level`. That is "no" where a wrong clip by the labels may well teach, so that they can only teach the order.
"""

import argparse
import csv
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from more_itertools import flatten
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.labelled_passages import LabelledLake, Question
from storage.views import STRONG_SCORE
from venet.retrieval.clip_model import (
    WEIGHTS,
    WEIGHTS_FILE,
    ClipModel,
    best_of_each_video,
    clip_logits,
    level_signals,
    networks_behind,
    order_signals,
    weighted_sum,
)
from venet.retrieval.features import Features

MOST_QUESTIONS = 150
"""A file of labels counts as no more questions than this, so that the largest course does not decide alone."""
UNGRADED_WEIGHT = 0.5
"""A video without a grade counts as half a wrong answer."""
FOREIGN_WEIGHT = 0.3
ORDER_PENALTY, LEVEL_PENALTY = 0.1, 0.1
WITHOUT_NETWORKS = ({}, {"rerank_logit": None}, {"meaning": None}, {"meaning": None, "rerank_logit": None})
SCORE_BINS = (0, 0.1, 0.3, 0.5, 0.7, 0.9, 1.01)


@dataclass(frozen=True)
class Labelled:
    """The questions of one file of labels, and others that its lake cannot answer."""

    course: str
    lake: LabelledLake
    fits_level: bool
    own: list[Question]
    foreign: list[Question]

    @property
    def weight(self) -> float:
        """That of each of its own questions."""
        return min(1, MOST_QUESTIONS / len(self.own))

    def without(self, features: dict[str, None]) -> "Labelled":
        """As a lake that lacks some network would see it, but for the choice of the passages."""

        def blinded(question: Question) -> Question:
            passages = [each._replace(features=each.features._replace(**features)) for each in question.passages]
            return replace(question, passages=passages)

        return replace(self, own=[*map(blinded, self.own)], foreign=[*map(blinded, self.foreign)])


class FirstClip(NamedTuple):
    """What the level is fitted to: the first clip of one question."""

    features: Features
    logit: float
    rivals_logit: float
    is_right: bool


def fit_order(sets: Sequence[Labelled]) -> dict[str, float]:
    """A softmax over each question's passages, which should give the right ones all of its weight."""
    weighted = [(question, each.weight) for each in sets for question in each.own if question.is_right.any()]
    questions, weights = [question for question, _ in weighted], np.array([weight for _, weight in weighted])
    signals = order_signals([passage.features for question in questions for passage in question.passages])
    signals = {name: values for name, values in signals.items() if not np.isnan(values).any()}
    matrix = np.column_stack(list(signals.values()))
    is_right = np.concatenate([question.is_right for question in questions])
    shares = np.where(np.concatenate([question.is_ungraded for question in questions]), UNGRADED_WEIGHT, 1)
    sizes = [len(question.passages) for question in questions]
    starts = np.cumsum([0, *sizes[:-1]])
    spreads = matrix.std(axis=0)

    def loss_and_gradient(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        logits = matrix @ (scaled / spreads)
        odds = shares * np.exp(logits - np.maximum.reduceat(logits, starts).repeat(sizes))
        of_all, of_right = np.add.reduceat(odds, starts), np.add.reduceat(odds * is_right, starts)
        pulls = odds * ((weights / of_all).repeat(sizes) - is_right * (weights / of_right).repeat(sizes))
        loss = weights @ np.log(of_all / of_right) + ORDER_PENALTY * scaled @ scaled
        return loss, pulls @ matrix / spreads + 2 * ORDER_PENALTY * scaled

    fitted = minimize(loss_and_gradient, np.zeros(len(signals)), jac=True).x / spreads
    return dict(zip(signals, fitted.round(3).tolist(), strict=True))


def first_clips(order: dict[str, float], lake: LabelledLake, questions: Sequence[Question]) -> Iterator[FirstClip]:
    for question in questions:
        signals = order_signals([passage.features for passage in question.passages])
        chosen = best_of_each_video(question.passages, weighted_sum(signals, order))
        best = [question.passages[position] for position in chosen]
        logits = clip_logits([passage.features for passage in best], order)
        rivals_logit = np.logaddexp.reduce(logits[lake.matcher.rivals(best)])
        yield FirstClip(best[0].features, logits[0], rivals_logit, question.is_right[chosen[0]])


def level_inputs(clips: Sequence[FirstClip], no_answer_logit: float) -> tuple[list[Features], np.ndarray, np.ndarray]:
    """The features, the logits and the leads."""
    logits = np.array([clip.logit for clip in clips])
    leads = logits - np.logaddexp([clip.rivals_logit for clip in clips], no_answer_logit)
    return [clip.features for clip in clips], logits, leads


def fit(sets: Sequence[Labelled]) -> ClipModel:
    """The order, and then a logistic regression for whether the first clip is right."""
    order = fit_order(sets)
    own = [(clip, each.weight) for each in sets if each.fits_level for clip in first_clips(order, each.lake, each.own)]
    foreign = [(clip, FOREIGN_WEIGHT) for each in sets for clip in first_clips(order, each.lake, each.foreign)]
    no_answer_logit = round(float(np.median([clip.logit for clip, _ in foreign])), 3)

    clips, weights = zip(*own, *foreign, strict=True)
    signals = level_signals(*level_inputs(clips, no_answer_logit))
    regression = LogisticRegression(C=1 / LEVEL_PENALTY, fit_intercept=False, max_iter=1000)
    regression.fit(np.column_stack(list(signals.values())), [clip.is_right for clip in clips], sample_weight=weights)
    level = dict(zip(signals, regression.coef_[0].round(3).tolist(), strict=True))
    return ClipModel(order=order, level=level, no_answer_logit=no_answer_logit)


def print_left_out_figures(sets: Sequence[Labelled]) -> None:
    courses = dict.fromkeys(each.course for each in sets)
    models = {course: fit([each for each in sets if each.course != course]) for course in courses}
    pooled = []
    for each in sets:
        model = models[each.course]
        clips = list(first_clips(model.order, each.lake, [*each.own, *each.foreign]))
        own_count = len(each.own)
        scores, foreign_scores = np.split(model.chances(*level_inputs(clips, model.no_answer_logit)), [own_count])
        is_right = np.array([clip.is_right for clip in clips[:own_count]])
        has_answer = np.array([question.has_answer for question in each.own])
        is_strong = scores >= STRONG_SCORE
        shares = {
            "first right": is_right[has_answer],
            "strong precision": is_right[is_strong],
            "strong recall": is_strong[is_right],
            "strong without an answer": is_strong[~has_answer],
            "strong for another subject": foreign_scores >= STRONG_SCORE,
        }
        figures = [f"{name} {values.mean():.2f}" for name, values in shares.items() if len(values)]
        if is_right.any() and not is_right.all():
            figures.append(f"AUC {roc_auc_score(is_right, scores):.2f}")
        print(f"  {each.lake.name}: {', '.join(figures)}")
        if each.fits_level:
            pooled.append(zip(scores, is_right, strict=True))
    print_calibration(*np.array([*flatten(pooled)]).T)


def print_calibration(scores: np.ndarray, is_right: np.ndarray) -> None:
    bins = np.digitize(scores, SCORE_BINS)
    for number in np.unique(bins):
        inside = bins == number
        share = is_right[inside].mean()
        print(f"  {inside.sum():4} first clips score about {scores[inside].mean():.2f}, and {share:.2f} are right")


def read_courses(path: Path) -> list[Labelled]:
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    lakes = [LabelledLake(row["subject"], path.parent / row["lake"], path.parent / row["labels"]) for row in rows]
    return [
        Labelled(row["course"], lake, row["fits_level"] != "no", lake.own_questions(), lake.foreign_questions(lakes))
        for row, lake in zip(rows, lakes, strict=True)
    ]


def fit_every_model(with_all_networks: Sequence[Labelled]) -> dict[str, ClipModel]:
    models = {}
    for features in WITHOUT_NETWORKS:
        sets = [each.without(features) for each in with_all_networks]
        name = networks_behind(sets[0].own[0].passages[0].features)
        print(name, flush=True)
        print_left_out_figures(sets)
        models[name] = fit(sets)
    return models


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("courses", type=Path)
    parser.add_argument("--write", action="store_true", help="Replace the built-in weights with a fit to all courses.")
    options = parser.parse_args(arguments)
    models = fit_every_model(read_courses(options.courses))
    if options.write:
        WEIGHTS_FILE.write_bytes(WEIGHTS.dump_json(models, indent=2) + b"\n")


if __name__ == "__main__":
    main()
