"""What a network is taught from: pairs made from the course itself, and the default model's opinion of every pair."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from more_itertools import flatten, sliced
from torch import Tensor

from venet.models.base import Model
from venet.models.content import ExerciseContent, TrainingCorpus, VideoContent
from venet.models.paper.inputs import PreparedVideo
from venet.models.paper.phrases import PhraseInputs, without_title
from venet.models.texts import training_sentences

MAX_VIDEOS, MAX_EXERCISES = 4000, 20_000
"""Of a larger course, the linked items and a sample of the others are used. That bounds the memory."""
ITEMS_PER_CALL = 128
SENTENCES_PER_VIDEO = 3
NEAREST = 40
"""A video's hard negatives, and its likely matches, are among this many questions that the teacher puts first."""


class Example(NamedTuple):
    """A run of segments to train on, and where the teacher places each of them and the whole."""

    segments: PreparedVideo
    segment_places: Tensor
    place: Tensor
    video: int | None
    """Its position among the course's videos, unless it is spliced from several."""


class Lessons:
    """The course as the network reads it, and as the teacher places it. A *question* is an exercise, or a made-up one.

    A video's title and a few of its sentences are made-up questions, whose answer is that video.
    """

    def __init__(
        self, corpus: TrainingCorpus, teacher: Model, inputs: PhraseInputs, random: np.random.Generator
    ) -> None:
        self._random, labels = random, corpus.labels
        marked = (labels.similar, labels.dissimilar)
        self.videos = _sample(len(corpus.videos), MAX_VIDEOS, {*flatten(marked)}, random)
        linked = {exercise for pairs in marked for exercise in flatten(pairs.values())}
        exercises = _sample(len(corpus.exercises), MAX_EXERCISES, linked, random)
        self.question_of = {exercise: question for question, exercise in enumerate(exercises)}
        questions = [corpus.exercises[exercise] for exercise in exercises]
        self.made_up: dict[int, range] = {}
        for video in self.videos:
            own = _made_up_questions(corpus.videos[video], random)
            self.made_up[video] = range(len(questions), len(questions) + len(own))
            questions += own

        self._segments: dict[int, PreparedVideo] = {}
        self._places: dict[int, Tensor] = {}
        self._has_title = {video: bool(corpus.videos[video].heading) for video in self.videos}
        for some in sliced(self.videos, ITEMS_PER_CALL):
            contents = [corpus.videos[video] for video in some]
            self._places.update(zip(some, map(inputs.on_device, teacher.encode_videos(contents)), strict=True))
            self._segments.update(zip(some, inputs.prepare_videos(contents), strict=True))
        parts = list(sliced(questions, ITEMS_PER_CALL))
        self.questions = list(flatten(map(inputs.prepare_exercises, parts)))
        self.question_places = torch.cat([inputs.on_device(teacher.encode_exercises(part)) for part in parts])
        self._nearest = self._nearest_questions(len(exercises))

    def example(self, video: int, length: int, keeps_title: bool) -> Example:
        """Up to `length` segments, from anywhere in the video."""
        segments, (place, *_), segment_places = self._segments[video], self._places[video][:1], self._places[video][1:]
        start = self._random.integers(max(0, len(segments) - length) + 1)
        segments, segment_places = segments[start : start + length], segment_places[start : start + length]
        if self._has_title[video] and not keeps_title:
            segments = [segment._replace(words=without_title(segment.words)) for segment in segments]
        return Example(segments, segment_places, place, video)

    def near_questions(self, video: int, count: int) -> list[int]:
        """As many of the course's own exercises as of all questions."""
        return [
            question for some in self._nearest[video] for question in self._random.permutation(some)[:count].tolist()
        ]

    def all_phrases(self) -> Tensor:
        return torch.cat([*(segment.words for segment in flatten(self._segments.values())), *self.questions])

    def _nearest_questions(self, exercise_count: int) -> dict[int, tuple[list[int], list[int]]]:
        nearest: dict[int, tuple[list[int], list[int]]] = {}
        for some in sliced(self.videos, ITEMS_PER_CALL):
            similarities = torch.stack([self._places[video][0] for video in some]) @ self.question_places.T
            of_exercises, of_all = (
                each.topk(min(NEAREST, each.shape[1])).indices.tolist()
                for each in (similarities[:, :exercise_count], similarities)
            )
            nearest.update(zip(some, zip(of_exercises, of_all, strict=True), strict=True))
        return nearest


def spliced(parts: Sequence[Example]) -> Example:
    """A video whose subject changes, which teaches the network where to stop listening to a segment's neighbours."""
    segment_places = torch.cat([part.segment_places for part in parts])
    return Example([*flatten(part.segments for part in parts)], segment_places, segment_places.mean(dim=0), None)


def _sample(count: int, most: int, first_choices: set[int], random: np.random.Generator) -> list[int]:
    shuffled = random.permutation(count).tolist()
    return sorted(sorted(shuffled, key=lambda position: position not in first_choices)[:most])


def _made_up_questions(video: VideoContent, random: np.random.Generator) -> list[ExerciseContent]:
    sentences = training_sentences(video)
    chosen = [sentences[place] for place in random.permutation(len(sentences))[:SENTENCES_PER_VIDEO]]
    return [ExerciseContent(text, language=video.language) for text in filter(None, [video.heading, *chosen])]
