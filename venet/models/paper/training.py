"""Training VENet or a baseline (section 4.4), stopping when the AUC on held-out videos no longer rises."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from more_itertools import sliced
from torch import Tensor

from venet.evaluation.metrics import auc
from venet.models.content import TrainingCorpus
from venet.models.paper.blocks import Network
from venet.models.paper.epochs import EpochStore
from venet.models.paper.inputs import Inputs
from venet.models.paper.loss import pairwise_hinge, weight_penalty
from venet.models.paper.sampling import Sampler
from venet.neural.batches import BatchSize
from venet.neural.torch_devices import mixed_precision
from venet.progress import Progress


@dataclass(frozen=True)
class Schedule:
    """How long a network is trained, and in what steps."""

    max_epochs: int
    learning_rate: float
    decay: float = 0.99
    patience: int = 6
    videos_per_step: int = 4
    similar_per_video: int = 4
    min_steps_per_epoch: int = 32
    """A small course goes through its videos several times an epoch."""
    max_segments: int = 32
    """A longer video is trained on a run of this many segments, since the loss grows with their square."""


class Trainer:
    """Trains one network on a corpus's links."""

    def __init__(self, network: Network, inputs: Inputs, corpus: TrainingCorpus, schedule: Schedule, seed: int) -> None:
        self._network, self._inputs, self._schedule = network, inputs, schedule
        self._labels, self._videos_at_once = corpus.labels, BatchSize(schedule.videos_per_step)
        self._random = np.random.default_rng(seed)
        self._sampler = Sampler(corpus.labels, self._random)
        self._training, held_out = self._sampler.split()
        self._videos = {video: inputs.prepare_video(corpus.videos[video]) for video in [*self._training, *held_out]}
        self._exercises = [inputs.prepare_exercise(exercise) for exercise in corpus.exercises]
        # Section 5.1.1 takes five of each kind. More dissimilar ones make the figure steadier.
        self._validation = [
            (each, self._sampler.similar(each, 5), self._sampler.dissimilar(each, 20)) for each in held_out
        ]

    def train(self, progress: Progress, store: EpochStore | None = None) -> dict[str, float]:
        """Leaves the network at its best epoch, and returns that epoch's figures."""
        schedule, store = self._schedule, store or EpochStore()
        optimiser = torch.optim.Adam(self._network.parameters(), lr=schedule.learning_rate)
        decay = torch.optim.lr_scheduler.ExponentialLR(optimiser, schedule.decay)
        parts = (self._network, optimiser, decay)
        standing: tuple[int, dict[str, float], Any] = store.restore(parts, self._random) or (0, {}, None)
        epoch, figures, best_weights = standing
        while epoch < schedule.max_epochs and epoch - figures.get("best_epoch", 0) < schedule.patience:
            progress("training", epoch, schedule.max_epochs)
            epoch += 1
            reached = {"best_epoch": epoch, "training_loss": self._train_epoch(optimiser)}
            decay.step()
            if not self._validation:
                figures = reached
            elif (score := self._validation_auc()) > figures.get("validation_auc", -1):
                figures, best_weights = {**reached, "validation_auc": score}, copy.deepcopy(self._network.state_dict())
            store.save(parts, self._random, (epoch, figures, best_weights))
        progress("training", epoch, epoch)
        store.discard()
        if best_weights:
            self._network.load_state_dict(best_weights)
        self._network.eval()
        return {**figures, "training_videos": len(self._training), "validation_videos": len(self._validation)}

    def _train_epoch(self, optimiser: torch.optim.Optimizer) -> float:
        self._network.train()
        losses: list[float] = []
        while len(losses) < self._schedule.min_steps_per_epoch:
            order = self._random.permutation(self._training)
            for videos in np.array_split(order, math.ceil(len(order) / self._schedule.videos_per_step)):
                loss = self._videos_at_once.run(partial(self._add_gradients, videos.tolist()))
                optimiser.step()
                losses.append(loss)
        return float(np.mean(losses))

    def _add_gradients(self, videos: list[int], at_once: int) -> float:
        """Returns the loss. The videos of a step go through the network together, unless memory is short."""
        self._network.zero_grad()
        total = 0.0
        for some in sliced(videos, at_once):
            share, loss = len(some) / len(videos), self._hinge_loss(some)
            (share * (loss + weight_penalty(self._network.parameters()))).backward()
            total += share * loss.item()
        return total

    def _hinge_loss(self, videos: list[int]) -> Tensor:
        """Every exercise that is encoded for one video also serves the others, as similar or dissimilar."""
        drawn = [self._sampler.similar(video, self._schedule.similar_per_video) for video in videos]
        drawn += [self._sampler.dissimilar(video, 1) for video in videos]
        drawn += [self._sampler.marked_wrong(video, self._schedule.similar_per_video) for video in videos]
        exercises = sorted({exercise for each in drawn for exercise in each})
        columns = {exercise: column for column, exercise in enumerate(exercises)}
        losses = []
        for video, scores in zip(videos, self._segment_scores(videos, exercises), strict=True):
            similar = [columns[each] for each in self._labels.similar[video] if each in columns]
            dissimilar = [columns[each] for each in self._sampler.keep_dissimilar(video, exercises)]
            # Dividing by the number of segment pairs makes a long video weigh the same as a short one.
            losses.append(pairwise_hinge(scores[:, similar], scores[:, dissimilar]).mean() / len(scores) ** 2)
        return torch.stack(losses).mean()

    @torch.no_grad()
    def _validation_auc(self) -> float:
        self._network.eval()
        similar_scores, dissimilar_scores = [], []
        for video, similar, dissimilar in self._validation:
            scores = self._segment_scores([video], [*similar, *dissimilar])[0].mean(dim=0).tolist()
            similar_scores += scores[: len(similar)]
            dissimilar_scores += scores[len(similar) :]
        return auc(np.array(similar_scores), np.array(dissimilar_scores))

    def _segment_scores(self, videos: Sequence[int], exercises: Sequence[int]) -> Sequence[Tensor]:
        prepared = [self._videos[video] for video in videos]
        if self._network.training:
            most = self._schedule.max_segments
            starts = [self._random.integers(max(0, len(segments) - most) + 1) for segments in prepared]
            prepared = [segments[start : start + most] for segments, start in zip(prepared, starts, strict=True)]
        batch = self._inputs.video_batch(prepared)
        network, words = self._network, self._inputs.word_batch([self._exercises[each] for each in exercises])
        with mixed_precision(words.device):
            scores = network(network.encode_videos(batch), network.encode_exercises(words))
        return scores.float().split(network.row_counts(batch))
