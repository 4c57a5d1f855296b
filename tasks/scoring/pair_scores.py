"""A model's scores for chosen videos and exercises, which are named by their positions in the course."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tasks.runtime.context import StageContext
from tasks.training.contents import ItemContents
from tasks.training.encoder import Encoder
from venet.models.base import Encoding, Model
from venet.ranking import require_finite
from venet.retrieval.word_index import WordMatcher
from venet.vectors import averaging

VIDEOS_PER_BLOCK, EXERCISES_PER_BLOCK, EXERCISES_PER_COPY = 128, 16_384, 4096


class Block(NamedTuple):
    """The scores of some videos against some exercises."""

    videos: np.ndarray
    exercises: np.ndarray
    scores: np.ndarray


class PairScores:
    """Has the workers score pairs, and counts them. A block holds all that was asked for of each of its skills."""

    def __init__(
        self, context: StageContext, encoder: Encoder, contents: ItemContents, words: WordMatcher | None
    ) -> None:
        self._context, self._load_model, self.words = context, encoder.load_model, words
        self.videos = encoder.videos(list(contents.videos.values()))
        self.exercises = encoder.exercises(list(contents.exercises.values()))
        self.skill_ids, self.skills = np.unique(np.array(list(contents.skill_of.values()), object), return_inverse=True)
        """The ids in order, and each exercise's place among them."""
        self.shape = len(contents.videos), len(contents.exercises)
        self.scored_count = 0

    @cached_property
    def model(self) -> Model:
        return self._load_model()

    def count_changes(self, is_new_video: np.ndarray, is_new_exercise: np.ndarray) -> int:
        return int(np.prod(self.shape) - np.count_nonzero(~is_new_video) * np.count_nonzero(~is_new_exercise))

    def of_changes(self, is_new_video: np.ndarray, is_new_exercise: np.ndarray) -> Iterator[Block]:
        """Every pair with a new video or a new exercise."""
        total = self.count_changes(is_new_video, is_new_exercise)
        for videos, exercises in (
            (np.flatnonzero(is_new_video), np.arange(len(is_new_exercise))),
            (np.flatnonzero(~is_new_video), np.flatnonzero(is_new_exercise)),
        ):
            for some in self._in_whole_skills(exercises) if len(videos) and len(exercises) else ():
                for block in self._blocks(videos, some):
                    yield block
                    self._context.progress("scoring", self.scored_count, total)

    def of_candidates(self, exercises_by_video: Sequence[np.ndarray]) -> Iterator[Block]:
        """A block for each video."""
        lake, progress, workers = self._context
        with lake.scratch() as scratch:
            job = partial(_score_candidates, self._load_model, workers.shared(self.exercises, scratch))
            asked = list(zip(self.videos, exercises_by_video, strict=True))
            rows = (row for rows in workers.in_blocks("score videos", job, asked, VIDEOS_PER_BLOCK) for row in rows)
            for video, (exercises, scores) in enumerate(zip(exercises_by_video, rows, strict=True)):
                yield self._with_words(np.array([video]), exercises, scores)
                progress("scoring", video + 1, len(self.videos))

    def of_segments(self, video: int, exercises: np.ndarray) -> np.ndarray:
        """One video may be among the best of every exercise, and their rows are not all copied at once."""
        parts = np.array_split(exercises, 1 + len(exercises) // EXERCISES_PER_COPY)
        return np.hstack([self.model.score_segments(self.videos[video], self.exercises[part]) for part in parts])

    def skill_means(self, exercises: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
        """The skills of these exercises, and the matrix that turns the exercises' scores into theirs."""
        skills, places = np.unique(self.skills[exercises], return_inverse=True)
        return skills, averaging(places)

    def _in_whole_skills(self, exercises: np.ndarray) -> Iterator[np.ndarray]:
        skills = self.skills[exercises]
        block_of_skill = (np.bincount(skills).cumsum() - 1) // EXERCISES_PER_BLOCK
        blocks = block_of_skill[skills]
        return (exercises[blocks == block] for block in np.unique(blocks))

    def _blocks(self, videos: np.ndarray, exercises: np.ndarray) -> Iterator[Block]:
        lake, _, workers = self._context
        with lake.scratch() as scratch:
            job = partial(_score_block, self._load_model, workers.shared(self.exercises[exercises], scratch))
            start = 0
            for scores in workers.in_blocks(
                "score videos", job, [self.videos[each] for each in videos], VIDEOS_PER_BLOCK
            ):
                yield self._with_words(videos[start : start + len(scores)], exercises, scores)
                start += len(scores)

    def _with_words(self, videos: np.ndarray, exercises: np.ndarray, scores: np.ndarray) -> Block:
        self.scored_count += scores.size
        if self.words:
            scores = self.model._with_words(scores, self.words.matches(videos, exercises))
        require_finite(scores)  # before any is kept for later nights
        return Block(videos, exercises, scores.astype(np.float32, copy=False))


def _score_block(
    model: Callable[[], Model], exercises: Callable[[], Encoding], videos: Sequence[Encoding]
) -> np.ndarray:
    return model().score_videos(videos, exercises())


def _score_candidates(
    model: Callable[[], Model], exercises: Callable[[], Encoding], asked: Sequence[tuple[Encoding, np.ndarray]]
) -> list[np.ndarray]:
    every_exercise = exercises()
    return [model().score_videos([video], every_exercise[candidates]) for video, candidates in asked]
