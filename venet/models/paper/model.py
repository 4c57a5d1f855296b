"""VENet behind the common model interface."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Self

import numpy as np
import torch

from venet.devices import choose_device
from venet.models.base import Model, ModelSettings
from venet.models.checkpoint import load_checkpoint, save_checkpoint
from venet.models.content import Corpus, ExerciseContent, VideoContent
from venet.models.paper.inputs import Inputs
from venet.models.paper.network import Dimensions, Venet
from venet.models.paper.training import Schedule, Trainer
from venet.models.paper.vocabulary import RESERVED, build_vocabulary, encoder_word_vectors, read_glove
from venet.progress import Progress, ignore_progress

VIDEOS_PER_BATCH = 16
# The head holds 300 numbers a pair. Blocks this small stay in the processor's cache.
SEGMENTS_PER_BLOCK, EXERCISES_PER_BLOCK = 32, 128


class VenetModel(Model):
    """A video's encoding is fr^v of equation 2, shaped (segments, scales, d2)."""

    fitted_with = ("encoder", "glove_path", "max_epochs", "learning_rate", "seed")

    def __init__(self, network: Venet, vocabulary: list[str], device: str) -> None:
        self._device = choose_device(device)
        self._network = network.to(self._device).eval()
        self._vocabulary = vocabulary
        self._inputs = Inputs(vocabulary, network.dimensions, self._device)

    @classmethod
    def fit(
        cls, corpus: Corpus, settings: ModelSettings, progress: Progress = ignore_progress
    ) -> tuple[Self, dict[str, float]]:
        vocabulary = build_vocabulary(corpus)
        if settings.glove_path:
            vectors = read_glove(settings.glove_path, vocabulary[len(RESERVED) :])
        else:
            vectors = encoder_word_vectors(settings.encoder, vocabulary)
        torch.manual_seed(settings.seed)
        model = cls(_new_network(vocabulary, vectors), vocabulary, settings.device)
        schedule = Schedule(settings.max_epochs, settings.learning_rate)
        trainer = Trainer(model._network, model._inputs, corpus, schedule, settings.seed)
        return model, trainer.train(progress)

    def save(self, path: Path) -> None:
        weights = {name: tensor.cpu().numpy() for name, tensor in self._network.state_dict().items()}
        save_checkpoint(path, {"dimensions": asdict(self._network.dimensions), "vocabulary": self._vocabulary}, weights)

    @classmethod
    def load(cls, path: Path, device: str = "auto") -> Self:
        description, weights = load_checkpoint(path)
        network = Venet(Dimensions(**description["dimensions"]))
        network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        return cls(network, description["vocabulary"], device)

    @torch.inference_mode()
    def encode_videos(self, videos: Sequence[VideoContent]) -> list[np.ndarray]:
        encodings = []
        for first in range(0, len(videos), VIDEOS_PER_BATCH):
            prepared = [self._inputs.prepare_video(video) for video in videos[first : first + VIDEOS_PER_BATCH]]
            batch = self._inputs.video_batch(prepared)
            fused = self._network.encode_videos(batch).cpu()
            encodings += [each.numpy() for each in fused.split(batch.segment_counts)]
        return encodings

    @torch.inference_mode()
    def encode_exercises(self, exercises: Sequence[ExerciseContent]) -> np.ndarray:
        words = self._inputs.word_batch([self._inputs.prepare_exercise(exercise) for exercise in exercises])
        return self._network.encode_exercises(words).cpu().numpy()

    def score_videos(self, videos: Sequence[np.ndarray], exercises: np.ndarray) -> np.ndarray:
        return np.stack([self.score_segments(video, exercises).mean(axis=0) for video in videos])

    @torch.inference_mode()
    def score_segments(self, video: np.ndarray, exercises: np.ndarray) -> np.ndarray:
        segment_blocks = torch.from_numpy(video).to(self._device).split(SEGMENTS_PER_BLOCK)
        exercise_blocks = torch.from_numpy(exercises).to(self._device).split(EXERCISES_PER_BLOCK)
        rows = [torch.cat([self._network(fused, each) for each in exercise_blocks], dim=1) for fused in segment_blocks]
        return torch.cat(rows).cpu().numpy()


def _new_network(vocabulary: list[str], vectors: dict[str, np.ndarray]) -> Venet:
    """Words without a pretrained vector keep their random one, as in section 5.1.3 (1)."""
    pretrained = torch.from_numpy(np.stack(list(vectors.values())))
    network = Venet(Dimensions(vocabulary=len(vocabulary), word=pretrained.shape[1]))
    numbers = {word: number for number, word in enumerate(vocabulary)}
    embedding = network.text.embedding.weight.requires_grad_(False)
    # Encoders differ in the scale of their embeddings. This is about GloVe's.
    embedding[[numbers[word] for word in vectors]] = (
        0.4 * pretrained / pretrained.square().mean().sqrt().clamp(min=1e-9)
    )
    return network
