"""The taught recipe: a network first learns from the course and from the default model, and then from the links.

The default model is its *teacher*, whose similarities it learns to give (distillation).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from more_itertools import flatten, sliced
from torch import Tensor, nn

from venet.models.base import Model
from venet.models.content import ExerciseContent, Labels, TrainingCorpus, VideoContent
from venet.models.paper.blocks import Network
from venet.models.paper.inputs import PhraseInputs, PreparedVideo, without_title
from venet.models.paper.training import EpochStore, pairwise_hinge
from venet.models.texts import training_sentences
from venet.neural.batches import BatchSize
from venet.neural.torch_devices import mixed_precision
from venet.progress import Progress

MAX_VIDEOS, MAX_EXERCISES = 4000, 20_000
"""Of a larger course, the linked items and a sample of the others are used. That bounds the memory."""
ITEMS_PER_CALL = 128
SENTENCES_PER_VIDEO = 3
NEAREST = 40
"""A video's hard negatives, and its likely matches, are among this many questions that the teacher puts first."""

LEAST_SCORE = 1e-6


@dataclass(frozen=True)
class Curriculum:
    """How long a network is taught, on what, and how much each loss counts."""

    epochs: int
    link_learning_rate: float
    learning_rate: float = 0.002
    link_share: float = 0.15
    """The last epochs, in which the links and the reviews are learned as well."""
    steps_per_epoch: tuple[int, int] = (4, 20)
    """The fewest and the most. The most bounds the time that a large course takes."""
    videos_per_step: int = 16
    segments_per_video: int = 8
    near_questions: int = 3
    """Drawn for each video from the exercises that the teacher puts nearest, and as many from all questions."""
    title_share: float = 0.6
    """Of the videos, those that are shown with their title."""
    splices_per_step: int = 3
    segments_per_splice_part: int = 3
    video_in_segment: float = 0.3
    """How much of a segment's target is the teacher's opinion of its whole video."""
    slope: float = 8.0
    midpoint: float = 0.5
    """A score's logit should be `slope` times the teacher's similarity above `midpoint`."""
    sharpness: float = 2.0
    """The higher it is, the more the first ranks count when two orders are compared."""
    ranking: float = 1.0
    made_up: float = 0.3
    links: float = 1.0
    """These three weigh the losses on the teacher's order, on the made-up questions and on the links."""


class Example(NamedTuple):
    """A run of segments to train on, with the teacher's embedding of each of them and of the whole."""

    segments: PreparedVideo
    segment_embeddings: Tensor
    embedding: Tensor
    video: int | None
    """Its position among the course's videos, unless it is spliced from several."""


class TeachingData:
    """The course as the network reads it, and as the teacher embeds it. A *question* is an exercise, or a made-up one.

    A video's title and a few of its sentences are made-up questions, whose answer is that video.
    """

    def __init__(
        self, corpus: TrainingCorpus, teacher: Model, inputs: PhraseInputs, random: np.random.Generator
    ) -> None:
        self._random = random
        labels = corpus.labels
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
        self._embeddings: dict[int, Tensor] = {}
        self._has_title = {video: bool(corpus.videos[video].heading) for video in self.videos}
        for some in sliced(self.videos, ITEMS_PER_CALL):
            contents = [corpus.videos[video] for video in some]
            self._embeddings.update(zip(some, map(inputs.on_device, teacher.encode_videos(contents)), strict=True))
            self._segments.update(zip(some, inputs.prepare_videos(contents), strict=True))
        parts = list(sliced(questions, ITEMS_PER_CALL))
        self.questions = list(flatten(map(inputs.prepare_exercises, parts)))
        self.question_embeddings = torch.cat([inputs.on_device(teacher.encode_exercises(part)) for part in parts])
        self._nearest = self._nearest_questions(len(exercises))

    def example(self, video: int, length: int, keeps_title: bool) -> Example:
        """Up to `length` segments, from anywhere in the video."""
        segments = self._segments[video]
        embedding = self._embeddings[video][0]
        segment_embeddings = self._embeddings[video][1:]
        start = self._random.integers(max(0, len(segments) - length) + 1)
        segments = segments[start : start + length]
        segment_embeddings = segment_embeddings[start : start + length]
        if self._has_title[video] and not keeps_title:
            segments = [segment._replace(words=without_title(segment.words)) for segment in segments]
        return Example(segments, segment_embeddings, embedding, video)

    def near_questions(self, video: int, count: int) -> list[int]:
        """A draw from the questions nearest to the video: `count` of the course's exercises, and as many of all."""
        return [
            question for some in self._nearest[video] for question in self._random.permutation(some)[:count].tolist()
        ]

    def all_phrases(self) -> Tensor:
        return torch.cat([*(segment.words for segment in flatten(self._segments.values())), *self.questions])

    def _nearest_questions(self, exercise_count: int) -> dict[int, tuple[list[int], list[int]]]:
        nearest: dict[int, tuple[list[int], list[int]]] = {}
        for some in sliced(self.videos, ITEMS_PER_CALL):
            similarities = torch.stack([self._embeddings[video][0] for video in some]) @ self.question_embeddings.T
            of_exercises, of_all = (
                each.topk(min(NEAREST, each.shape[1])).indices.tolist()
                for each in (similarities[:, :exercise_count], similarities)
            )
            nearest.update(zip(some, zip(of_exercises, of_all, strict=True), strict=True))
        return nearest


class TaughtTrainer:
    """Trains one network by a curriculum."""

    def __init__(
        self,
        network: Network,
        inputs: PhraseInputs,
        data: TeachingData,
        labels: Labels,
        plan: Curriculum,
        random: np.random.Generator,
    ) -> None:
        self._network = network
        self._inputs = inputs
        self._data = data
        self._labels = labels
        self._plan = plan
        self._random = random
        self._labelled = [video for video in data.videos if video in labels.similar or video in labels.dissimilar]
        fewest, most = plan.steps_per_epoch
        self._steps_per_epoch = min(max(fewest, len(data.videos) // plan.videos_per_step), most)
        self._link_epochs = math.ceil(plan.link_share * plan.epochs) if self._labelled else 0
        self._videos_at_once = BatchSize(plan.videos_per_step)

    def train(self, progress: Progress, store: EpochStore) -> dict[str, float]:
        plan = self._plan
        network = self._network.train()
        optimiser = torch.optim.AdamW(network.parameters(), plan.learning_rate, fused=True)
        schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, self._rate_at)
        parts = (network, optimiser, schedule)
        finished_epochs, loss = store.restore(parts, self._random) or (0, 0.0)
        for epoch in range(finished_epochs, plan.epochs):
            progress("training", epoch, plan.epochs)
            learns_links = epoch >= plan.epochs - self._link_epochs
            losses = []
            for _ in range(self._steps_per_epoch):
                losses.append(self._videos_at_once.run(partial(self._add_gradients, learns_links)))
                nn.utils.clip_grad_norm_(network.parameters(), 1.0)
                optimiser.step()
                schedule.step()
            loss = torch.stack(losses).mean().item()
            store.save(parts, self._random, (epoch + 1, loss))
        progress("training", plan.epochs, plan.epochs)
        store.discard()
        network.eval()
        return {
            "training_loss": loss,
            "training_videos": len(self._labelled),
            "taught_videos": len(self._data.videos),
        }

    def _rate_at(self, step: int) -> float:
        """The rate as a share of the highest. It rises for a twentieth of the steps, then falls to the links'."""
        plan = self._plan
        share_done = (step + 1) / (plan.epochs * self._steps_per_epoch)
        falling = max(1 - share_done, plan.link_learning_rate / plan.learning_rate)
        return min(20 * share_done, falling)

    def _add_gradients(self, learns_links: bool, video_count: int) -> Tensor:
        self._network.zero_grad()
        examples = self._draw_examples(learns_links, video_count)
        videos = [example.video for example in examples if example.video is not None]
        questions = self._draw_questions(videos, learns_links)
        batch = self._inputs.video_batch([example.segments for example in examples])
        words = self._inputs.word_batch([self._data.questions[question] for question in questions])
        with mixed_precision(words.device):
            rows = self._network(self._network.encode_videos(batch), self._network.encode_exercises(words))
        by_example = rows.float().split(self._network.row_counts(batch))

        columns = {question: column for column, question in enumerate(questions)}
        loss = self._distillation_loss(examples, by_example, self._data.question_embeddings[questions])
        whole = {
            example.video: scores
            for example, scores in zip(examples, by_example, strict=True)
            if example.video is not None
        }
        loss += self._plan.made_up * self._made_up_loss(whole, columns)
        if learns_links:
            loss += self._plan.links * self._link_loss(whole, columns)
        loss.backward()
        return loss.detach()

    def _draw_examples(self, learns_links: bool, count: int) -> list[Example]:
        plan = self._plan
        data = self._data
        random = self._random
        labelled = random.permutation(self._labelled)[: max(1, count // 2)].tolist() if learns_links else []
        videos = list(dict.fromkeys([*labelled, *random.choice(data.videos, count).tolist()]))[:count]
        examples = [
            data.example(video, plan.segments_per_video, random.random() < plan.title_share) for video in videos
        ]
        splice_count = plan.splices_per_step * count // plan.videos_per_step if self._network.knows_segments else 0
        for _ in range(splice_count):
            parts = random.choice(videos, 3).tolist()
            examples.append(spliced([data.example(part, plan.segments_per_splice_part, False) for part in parts]))
        return examples

    def _draw_questions(self, videos: Sequence[int], learns_links: bool) -> list[int]:
        """Every question that is drawn for one video also serves the others."""
        data = self._data
        questions = set()
        for video in videos:
            questions.update(data.near_questions(video, self._plan.near_questions))
            questions.update(self._random.permutation(data.made_up[video])[:2].tolist())
            for pairs in (self._labels.similar, self._labels.dissimilar) if learns_links else ():
                questions.update(self._random.permutation(self._as_questions(pairs.get(video, ())))[:2].tolist())
        return sorted(questions)

    def _distillation_loss(self, examples: Sequence[Example], scores: Sequence[Tensor], questions: Tensor) -> Tensor:
        """The network should agree with the teacher on whole videos and, if it knows them, on segments."""
        whole_embeddings = torch.stack([example.embedding for example in examples])
        loss = self._disagreement(torch.stack([each.mean(dim=0) for each in scores]), whole_embeddings @ questions.T)
        if self._network.knows_segments:
            share = self._plan.video_in_segment
            targets = [
                each.segment_embeddings.lerp(each.embedding, share if each.video is not None else 0)
                for each in examples
            ]
            loss += self._disagreement(torch.cat(list(scores)), torch.cat(targets) @ questions.T)
        return loss

    def _disagreement(self, scores: Tensor, similarities: Tensor) -> Tensor:
        """How far the scores are from the teacher's: in their level, and in the order of each row and each column."""
        plan = self._plan
        ours = scores.logit(LEAST_SCORE)
        wanted = plan.slope * (similarities - plan.midpoint)
        loss = nn.functional.mse_loss(ours, wanted)
        for side in (0, 1):
            our_order, wanted_order = ((plan.sharpness * each).log_softmax(dim=side) for each in (ours, wanted))
            divergence = nn.functional.kl_div(our_order, wanted_order, reduction="none", log_target=True)
            loss += plan.ranking * divergence.sum(dim=side).mean()
        return loss

    def _made_up_loss(self, scores: dict[int, Tensor], columns: dict[int, int]) -> Tensor | float:
        """A video should answer its own title and sentences better than those of the others, the nearest among them."""
        made_up = [question for question in columns if question >= len(self._data.question_of)]
        pairs = {}
        for video in scores:
            own = self._data.made_up[video]
            pairs[video] = [each for each in made_up if each in own], [each for each in made_up if each not in own]
        return _hinge_loss(scores, pairs, columns)

    def _link_loss(self, scores: dict[int, Tensor], columns: dict[int, int]) -> Tensor | float:
        labels = self._labels
        pairs = {}
        exercises = [exercise for exercise, question in self._data.question_of.items() if question in columns]
        for video in scores.keys() & labels.similar.keys():
            groups = labels.video_groups[video]
            wrong = labels.dissimilar.get(video, ())
            dissimilar = [
                each for each in exercises if each in wrong or groups.isdisjoint(labels.exercise_groups[each])
            ]
            similar = [each for each in self._as_questions(labels.similar[video]) if each in columns]
            pairs[video] = similar, self._as_questions(dissimilar)
        return _hinge_loss(scores, pairs, columns)

    def _as_questions(self, exercises: Sequence[int]) -> list[int]:
        return [self._data.question_of[each] for each in exercises if each in self._data.question_of]


def spliced(parts: Sequence[Example]) -> Example:
    """A video whose subject changes, which teaches the network where to stop listening to a segment's neighbours."""
    segment_embeddings = torch.cat([part.segment_embeddings for part in parts])
    return Example(
        [*flatten(part.segments for part in parts)], segment_embeddings, segment_embeddings.mean(dim=0), None
    )


def _sample(count: int, most: int, first_choices: set[int], random: np.random.Generator) -> list[int]:
    shuffled = random.permutation(count).tolist()
    return sorted(sorted(shuffled, key=lambda position: position not in first_choices)[:most])


def _made_up_questions(video: VideoContent, random: np.random.Generator) -> list[ExerciseContent]:
    sentences = training_sentences(video)
    chosen = [sentences[position] for position in random.permutation(len(sentences))[:SENTENCES_PER_VIDEO]]
    return [ExerciseContent(text, language=video.language) for text in filter(None, [video.heading, *chosen])]


def _hinge_loss(
    scores: dict[int, Tensor], pairs: dict[int, tuple[list[int], list[int]]], columns: dict[int, int]
) -> Tensor | float:
    """The paper's loss, for each video's similar and dissimilar questions."""
    losses = []
    for video, (similar, dissimilar) in pairs.items():
        if similar and dissimilar:
            own = scores[video]
            hinge = pairwise_hinge(
                own[:, [columns[each] for each in similar]], own[:, [columns[each] for each in dissimilar]]
            )
            losses.append(hinge.mean() / len(own) ** 2)
    return torch.stack(losses).mean() if losses else 0.0
