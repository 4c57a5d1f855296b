"""The paper's recipe (sections 3.1 and 4.4): training on links, until the AUC on held-out videos no longer rises."""

import copy
import io
import math
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from more_itertools import sliced
from torch import Tensor

from venet.errors import InputError
from venet.metrics import auc
from venet.models.content import Labels, TrainingCorpus
from venet.models.paper.blocks import Network
from venet.models.paper.inputs import Inputs
from venet.neural.batches import BatchSize
from venet.neural.torch_devices import mixed_precision
from venet.progress import Progress

VALIDATION_SHARE = 0.1
MIN_VALIDATION_VIDEOS = 2
QUICK_DRAWS = 64

MARGIN = 0.3  # mu
REGULARISATION = 0.0001  # lambda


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


class EpochStore:
    """Keeps a training's whole state after each epoch, so that one that was cut off goes on as if it had not been.

    Without a file it keeps nothing. With a damaged one, training starts anew.
    """

    def __init__(self, file: Path | None) -> None:
        self._file = file

    def save(self, parts: Sequence[Any], random: np.random.Generator, loop_state: Any) -> None:
        if not self._file:
            return
        content = io.BytesIO()
        states = [part.state_dict() for part in parts]
        torch.save((states, random.bit_generator.state, torch.get_rng_state(), loop_state), content)
        self._file.parent.mkdir(parents=True, exist_ok=True)
        partial = self._file.with_name(f".{self._file.name}.partial")
        partial.write_bytes(zlib.compress(content.getbuffer(), 0))  # for its checksum
        partial.replace(self._file)

    def restore(self, parts: Sequence[Any], random: np.random.Generator) -> Any:
        """Sets the parts and the generators as they were, and returns the `loop_state` that was saved with them."""
        if not self._file:
            return None
        try:
            content = io.BytesIO(zlib.decompress(self._file.read_bytes()))
        except (FileNotFoundError, zlib.error):
            return None
        states, random.bit_generator.state, torch_state, loop_state = torch.load(content, "cpu", weights_only=True)
        torch.set_rng_state(torch_state)
        for part, state in zip(parts, states, strict=True):
            part.load_state_dict(state)
        return loop_state

    def discard(self) -> None:
        if self._file:
            self._file.unlink(missing_ok=True)


class PaperTrainer:
    """Trains one network on a corpus's links."""

    def __init__(self, network: Network, inputs: Inputs, corpus: TrainingCorpus, schedule: Schedule, seed: int) -> None:
        self._network = network
        self._inputs = inputs
        self._schedule = schedule
        self._labels = corpus.labels
        self._videos_at_once = BatchSize(schedule.videos_per_step)
        self._random = np.random.default_rng(seed)
        self._sampler = Sampler(corpus.labels, self._random)
        self._training, held_out = self._sampler.split()
        self._videos = {video: inputs.prepare_video(corpus.videos[video]) for video in [*self._training, *held_out]}
        self._exercises = [inputs.prepare_exercise(exercise) for exercise in corpus.exercises]
        # Section 5.1.1 takes five of each kind. More dissimilar ones make the figure steadier.
        self._validation = [
            (each, self._sampler.similar(each, 5), self._sampler.dissimilar(each, 20)) for each in held_out
        ]

    def train(self, progress: Progress, store: EpochStore) -> dict[str, float]:
        """Leaves the network at its best epoch, and returns that epoch's figures."""
        schedule = self._schedule
        optimiser = torch.optim.Adam(self._network.parameters(), lr=schedule.learning_rate)
        decay = torch.optim.lr_scheduler.ExponentialLR(optimiser, schedule.decay)
        parts = (self._network, optimiser, decay)
        loop_state: tuple[int, dict[str, float], Any] = store.restore(parts, self._random) or (0, {}, None)
        epoch, figures, best_weights = loop_state
        while epoch < schedule.max_epochs and epoch - figures.get("best_epoch", 0) < schedule.patience:
            progress("training", epoch, schedule.max_epochs)
            epoch += 1
            reached = {"best_epoch": epoch, "training_loss": self._train_epoch(optimiser)}
            decay.step()
            if not self._validation:
                figures = reached
            elif (score := self._validation_auc()) > figures.get("validation_auc", -1):
                figures = {**reached, "validation_auc": score}
                best_weights = copy.deepcopy(self._network.state_dict())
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
            share = len(some) / len(videos)
            loss = self._hinge_loss(some)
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
        similar_scores = []
        dissimilar_scores = []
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
        network = self._network
        words = self._inputs.word_batch([self._exercises[each] for each in exercises])
        with mixed_precision(words.device):
            scores = network(network.encode_videos(batch), network.encode_exercises(words))
        return scores.float().split(network.row_counts(batch))


class Sampler:
    """Draws similar and dissimilar exercises for a video (section 3.1)."""

    def __init__(self, labels: Labels, random: np.random.Generator) -> None:
        self._labels = labels
        self._random = random
        # An exercise that no video links to would only ever be a negative, which teaches that new content is bad.
        self._linked = np.unique([exercise for exercises in labels.similar.values() for exercise in exercises])
        self._all = np.arange(len(labels.exercise_groups))

    def split(self) -> tuple[list[int], list[int]]:
        """The videos to train on, and those to stop early on. A very small course keeps all for training."""
        videos = [video for video in sorted(self._labels.similar) if self.dissimilar(video, 1)]
        if not videos:
            raise InputError(
                "The paper's recipe needs links, and for some linked video an exercise that shares no skill or topic "
                "with it. Add a links table to the source, or use the recipe taught, or --model venet-plus."
            )
        self._random.shuffle(videos)
        held_out = int(VALIDATION_SHARE * len(videos))
        return (videos[held_out:], videos[:held_out]) if held_out >= MIN_VALIDATION_VIDEOS else (videos, [])

    def similar(self, video: int, count: int) -> list[int]:
        return self._random.permutation(self._labels.similar[video])[:count].tolist()

    def dissimilar(self, video: int, count: int) -> list[int]:
        for pool in (self._random.choice(self._linked, QUICK_DRAWS), self._linked, self._all):
            if found := self.keep_dissimilar(video, np.unique(pool).tolist()):
                return self._random.permutation(found)[:count].tolist()
        return []

    def marked_wrong(self, video: int, count: int) -> list[int]:
        marked = self._labels.dissimilar.get(video)
        return self._random.permutation(marked)[:count].tolist() if marked else []

    def keep_dissimilar(self, video: int, exercises: Sequence[int]) -> list[int]:
        groups = self._labels.video_groups[video]
        marked = self._labels.dissimilar.get(video, ())
        return [each for each in exercises if each in marked or groups.isdisjoint(self._labels.exercise_groups[each])]


def pairwise_hinge(similar: Tensor, dissimilar: Tensor, margin: float = MARGIN) -> Tensor:
    """Equation 5's double sum over one video's segments, for each similar and each dissimilar exercise.

    Scores shaped (segments, similar) and (segments, dissimilar) give (similar, dissimilar).
    """
    gaps = similar[:, None, :, None] - dissimilar[None, :, None, :]
    return torch.relu(margin - gaps).sum(dim=(0, 1))


def weight_penalty(parameters: Iterable[Tensor], strength: float = REGULARISATION) -> Tensor:
    """Equation 5's last term."""
    return strength * torch.stack([each.square().sum() for each in parameters if each.requires_grad]).sum()
