"""VENet and its baselines behind the common model interface."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from more_itertools import flatten, sliced

from venet.models.base import Model, ModelSettings
from venet.models.checkpoint import load_checkpoint, save_checkpoint
from venet.models.content import ExerciseContent, TrainingCorpus, VideoContent
from venet.models.paper.baselines import new_network
from venet.models.paper.blocks import Dimensions, Network, Whitening
from venet.models.paper.inputs import (
    EXTRA_FEATURES,
    RESERVED,
    Inputs,
    PhraseInputs,
    PreparedVideo,
    build_vocabulary,
    encoder_word_vectors,
    read_glove,
)
from venet.models.paper.teaching import Curriculum, TaughtTrainer, TeachingData
from venet.models.paper.training import EpochStore, PaperTrainer, Schedule
from venet.models.plus.embedder import Recipe
from venet.models.plus.model import PlusModel
from venet.neural.batches import BatchSize, BlockScorer
from venet.neural.torch_devices import choose_device
from venet.progress import Progress, ignore_progress
from venet.vectors import split_rows

VIDEOS_PER_BATCH = {"cpu": 16, "cuda": 128}
EXERCISES_PER_VIDEO = 16
"""So many exercises take about as much memory as one video."""
TAUGHT_UNITS = 256


class _Teacher(PlusModel):
    """The default model without its adapter, whose higher similarities the curriculum's slope is not set for."""

    recipe = Recipe(adapter=0)


class VenetModel(Model):
    """A network of the paper, with its vocabulary. A video is a row a segment, all alike if it knows no segments."""

    version = 2
    fitted_with = ("encoder", "glove_path", "max_epochs", "learning_rate", "seed", "recipe")
    learns_from_links = trains_on_device = True
    variant: ClassVar[str] = "venet"

    def __init__(
        self,
        network: Network,
        vocabulary: list[str],
        settings: ModelSettings,
        trained_with: dict[str, Any] | None = None,
    ) -> None:
        chosen = choose_device(settings.device)
        dimensions = network.dimensions
        self._network = network.to(chosen).eval()
        self._vocabulary = vocabulary
        self._trained_with = trained_with
        self._scorer = BlockScorer(self._network, chosen)
        self._batch_size = BatchSize(VIDEOS_PER_BATCH[chosen.type])
        self._encoder = (
            settings.text_encoder(trained_with["words_from"]) if trained_with and dimensions.reads_phrases else None
        )
        self._inputs = (
            PhraseInputs(self._encoder, dimensions, chosen) if self._encoder else Inputs(vocabulary, dimensions, chosen)
        )

    @classmethod
    def named(cls, variant: str) -> type[Self]:
        return cls if variant == cls.variant else type(cls.__name__, (cls,), {"variant": variant})

    @classmethod
    def prepare(cls, part: TrainingCorpus, settings: ModelSettings) -> None:
        if _is_taught(settings):
            PlusModel.prepare(part, settings)

    @classmethod
    def fit(
        cls, corpus: TrainingCorpus, settings: ModelSettings, progress: Progress = ignore_progress
    ) -> tuple[Self, dict[str, float]]:
        return (cls._fit_taught if _is_taught(settings) else cls._fit_as_in_paper)(corpus, settings, progress)

    @classmethod
    def _fit_taught(
        cls, corpus: TrainingCorpus, settings: ModelSettings, progress: Progress
    ) -> tuple[Self, dict[str, float]]:
        teacher, _ = _Teacher.fit(corpus, settings, progress)
        encoder = settings.text_encoder()
        (probe,) = encoder.vectors([""])
        plan = Curriculum(settings.max_epochs, settings.learning_rate)
        torch.manual_seed(settings.seed)
        dimensions = Dimensions(0, len(probe) + EXTRA_FEATURES, TAUGHT_UNITS, dropout=0, reads_phrases=True)
        used = {**asdict(plan), "seed": settings.seed, "words_from": encoder.name}
        model = cls(new_network(cls.variant, dimensions), [], settings, used)
        inputs = PhraseInputs(encoder, dimensions, choose_device(settings.device))
        random = np.random.default_rng(settings.seed)
        data = TeachingData(corpus, teacher, inputs, random)
        whitening = model._network.text.embedding
        assert isinstance(whitening, Whitening)
        whitening.fit(data.all_phrases().float())
        trainer = TaughtTrainer(model._network, inputs, data, corpus.labels, plan, random)
        return model, trainer.train(progress, EpochStore(settings.resume_file))

    @classmethod
    def _fit_as_in_paper(
        cls, corpus: TrainingCorpus, settings: ModelSettings, progress: Progress
    ) -> tuple[Self, dict[str, float]]:
        vocabulary = build_vocabulary(corpus)
        if settings.glove_path:
            vectors = read_glove(settings.glove_path, vocabulary[len(RESERVED) :])
        else:
            vectors = encoder_word_vectors(settings.encoder, vocabulary)
        torch.manual_seed(settings.seed)
        schedule = Schedule(settings.max_epochs, settings.learning_rate)
        words_from = settings.glove_path.name if settings.glove_path else settings.encoder
        used = {**asdict(schedule), "seed": settings.seed, "words_from": words_from}
        model = cls(_with_word_vectors(cls.variant, vocabulary, vectors), vocabulary, settings, used)
        trainer = PaperTrainer(model._network, model._inputs, corpus, schedule, settings.seed)
        return model, trainer.train(progress, EpochStore(settings.resume_file))

    def save(self, path: Path) -> None:
        description = {
            "variant": self.variant,
            "dimensions": asdict(self._network.dimensions),
            "vocabulary": self._vocabulary,
            "settings": self._trained_with,
        }
        weights = {name: each.cpu().numpy() for name, each in self._network.state_dict().items()}
        save_checkpoint(path, description, weights)

    @classmethod
    def load(cls, path: Path, settings: ModelSettings) -> Self:
        description, weights = load_checkpoint(path)
        network = new_network(description["variant"], Dimensions(**description["dimensions"]))
        network.load_state_dict({name: torch.from_numpy(array) for name, array in weights.items()})
        return cls.named(description["variant"])(network, description["vocabulary"], settings, description["settings"])

    @torch.inference_mode()
    def encode_videos(self, videos: Sequence[VideoContent]) -> list[np.ndarray]:
        prepared = self._inputs.prepare_videos(videos)
        return self._batch_size.run(lambda size: [*flatten(map(self._encode_batch, sliced(prepared, size)))])

    @torch.inference_mode()
    def encode_exercises(self, exercises: Sequence[ExerciseContent]) -> np.ndarray:
        prepared = self._inputs.prepare_exercises(exercises)

        def encode(video_count: int) -> np.ndarray:
            batches = map(self._inputs.word_batch, sliced(prepared, EXERCISES_PER_VIDEO * video_count))
            return np.concatenate([self._network.encode_exercises(words).cpu().numpy() for words in batches])

        return self._batch_size.run(encode)

    def _encode_batch(self, videos: Sequence[PreparedVideo]) -> list[np.ndarray]:
        batch = self._inputs.video_batch(videos)
        encoded = self._network.encode_videos(batch).cpu().split(self._network.row_counts(batch))
        pairs = zip(encoded, batch.segment_counts, strict=True)
        return [rows.expand(segment_count, *rows.shape[1:]).numpy() for rows, segment_count in pairs]

    def video_similarities(self, videos: Sequence[np.ndarray], exercises: np.ndarray) -> np.ndarray:
        """The mean over a video's segments (section 4.3)."""
        rows = [*map(self._distinct_rows, videos)]
        scores = self._scorer.scores(np.concatenate(rows), exercises)
        return np.stack([each.mean(axis=0) for each in split_rows(scores, [len(each) for each in rows])])

    def similarities(self, rows: np.ndarray, exercises: np.ndarray) -> np.ndarray:
        return self._scorer.scores(rows, exercises)

    def segment_similarities(self, video: np.ndarray, exercises: np.ndarray) -> np.ndarray:
        return np.broadcast_to(self._scorer.scores(self._distinct_rows(video), exercises), (len(video), len(exercises)))

    def _distinct_rows(self, video: np.ndarray) -> np.ndarray:
        return video if self._network.knows_segments else video[:1]


def _is_taught(settings: ModelSettings) -> bool:
    """Whether the taught recipe applies. GloVe's vectors are of words, which only the paper's recipe reads."""
    return settings.recipe == "taught" and not settings.glove_path


def _with_word_vectors(variant: str, vocabulary: list[str], vectors: dict[str, np.ndarray]) -> Network:
    """A new network that starts from these vectors. Other words keep their random one, as in section 5.1.3 (1)."""
    pretrained = torch.from_numpy(np.stack(list(vectors.values())))
    network = new_network(variant, Dimensions(vocabulary=len(vocabulary), word=pretrained.shape[1]))
    numbers = {word: number for number, word in enumerate(vocabulary)}
    assert isinstance(network.text.embedding, torch.nn.Embedding)
    embedding = network.text.embedding.weight.requires_grad_(False)
    # Encoders differ in the scale of their embeddings. This is about GloVe's.
    spread = pretrained.square().mean().sqrt().clamp(min=1e-9)
    embedding[[numbers[word] for word in vectors]] = 0.4 * pretrained / spread
    return network
