"""The three ways in which a model is measured: over the whole catalog, as in the paper, and within a video."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from venet.metrics import Figure, auc, bootstrap, mean_figure, ndcg, ranking_quality
from venet.models.content import Links, TrainingCorpus
from venet.retrieval.matcher import Matcher
from venet.vectors import averaging

MAX_VIDEO_QUERIES = 1000
MAX_SKILL_QUERIES = 300
MAX_QUESTIONS_PER_SKILL = 20
CANDIDATES_PER_KIND = 5
DRAWS = 10
SIMILAR_GRADE = 2
MISSES = 10
RANKING_METRICS = ("ndcg10", "recall10", "mrr")


class GradedVideo(NamedTuple):
    """An expert's grades, from 0 to 4, of each segment of a video for one exercise or for a skill's exercises."""

    video: int
    exercises: list[int]
    grades: list[float]


class Miss(NamedTuple):
    """A video whose linked exercise was not ranked first, and the exercise that was."""

    video: int
    linked_exercise: int
    rank: int
    first_exercise: int


class Evaluation:
    """Measures a matcher's model on held-out links, which `corpus` has too. It must not have been trained on those."""

    def __init__(self, matcher: Matcher, corpus: TrainingCorpus, held_out: Links) -> None:
        self._matcher = matcher
        self._labels = corpus.labels
        self._random = np.random.default_rng(0)
        self._questions = matcher.questions(corpus.exercises)
        matcher.video_encodings(matcher.every_video.tolist())
        skills = [corpus.labels.skill(exercise) for exercise in range(len(corpus.exercises))]
        _, self._skills = np.unique(skills, return_inverse=True)
        self._queries = self._some(sorted(held_out), MAX_VIDEO_QUERIES)
        self._scores = matcher.scores(np.array(self._queries), self._questions)
        self._skill_scores = self._scores @ averaging(self._skills)

    def catalog_figures(self) -> Iterator[Figure]:
        by_video = [
            ranking_quality(row, self._linked_skills(video))
            for video, row in zip(self._queries, self._skill_scores, strict=True)
        ]
        for direction, qualities in (("video_to_skill", by_video), ("question_to_video", self._by_skill())):
            for name, values in zip(RANKING_METRICS, np.transpose(qualities), strict=True):
                yield mean_figure(f"{direction}_{name}", values)

    def paper_figures(self) -> Iterator[Figure]:
        """Section 5.1. The candidates are drawn several times, so that the luck of one draw does not count."""
        similar = []
        dissimilar = []
        gains = []
        for video, row in zip(self._queries, self._scores, strict=True):
            others = row[~np.isin(self._skills, self._linked_skills(video))]
            if len(others):
                good = self._draws(row[self._labels.similar[video]])
                bad = self._draws(others)
                grades = np.repeat([1.0, 0.0], [good.shape[1], bad.shape[1]])
                gains.append(ndcg(np.hstack([good, bad]), grades))
                similar.append(good.ravel())
                dissimilar.append(bad.ravel())

        def pooled_auc(chosen: np.ndarray) -> float:
            return auc(np.hstack([similar[each] for each in chosen]), np.hstack([dissimilar[each] for each in chosen]))

        if gains:
            yield bootstrap("video_auc", len(gains), pooled_auc)
            yield mean_figure("video_ndcg10", gains)

    def segment_figures(self, graded: Sequence[GradedVideo]) -> Iterator[Figure]:
        """Given an exercise, the segments of one video are ranked."""
        aucs = []
        gains = []
        for video, exercises, listed in graded:
            grades = np.array(listed)
            columns = self._matcher.segment_scores(video, self._questions[np.array(exercises)]).T
            is_similar = grades >= SIMILAR_GRADE
            if is_similar.any() and not is_similar.all():
                aucs.append(np.mean([auc(scores[is_similar], scores[~is_similar]) for scores in columns]))
            if grades.any():
                gains.append(ndcg(columns, grades))
        for metric, values in (("segment_auc", aucs), ("segment_ndcg10", gains)):
            if values:
                yield mean_figure(metric, values)

    def worst_misses(self) -> list[Miss]:
        """The videos whose best-ranked linked skill is furthest down. An exercise stands for its skill."""
        _, first_of_skill = np.unique(self._skills, return_index=True)
        misses = []
        for video, row in zip(self._queries, self._skill_scores, strict=True):
            skills = np.argsort(-row, kind="stable")
            exercises = first_of_skill[skills].tolist()
            position = int(np.isin(skills, self._linked_skills(video)).argmax())
            if position > 0:
                misses.append(Miss(video, exercises[position], position + 1, exercises[0]))
        return sorted(misses, key=lambda miss: -miss.rank)[:MISSES]

    def _by_skill(self) -> list[np.ndarray]:
        """How well each skill's questions rank the videos. They are near copies, so they are averaged first."""
        videos_of = defaultdict(list)
        for video, exercises in self._labels.similar.items():
            for exercise in exercises:
                videos_of[exercise].append(video)
        asked = np.unique([exercise for video in self._queries for exercise in self._labels.similar[video]])
        skills = self._some(np.unique(self._skills[asked]).tolist(), MAX_SKILL_QUERIES)
        groups = [asked[self._skills[asked] == skill][:MAX_QUESTIONS_PER_SKILL] for skill in skills]
        columns = iter(self._matcher.scores(self._matcher.every_video, self._questions[np.concatenate(groups)]).T)
        return [
            np.mean([ranking_quality(next(columns), videos_of[each]) for each in group], axis=0) for group in groups
        ]

    def _linked_skills(self, video: int) -> list[int]:
        return np.unique(self._skills[self._labels.similar[video]]).tolist()

    def _draws(self, scores: np.ndarray) -> np.ndarray:
        count = min(CANDIDATES_PER_KIND, len(scores))
        return np.array([self._random.choice(scores, count, replace=False) for _ in range(DRAWS)])

    def _some(self, items: list[int], most: int) -> list[int]:
        return sorted(self._random.permutation(items)[:most].tolist())
