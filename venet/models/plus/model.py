"""`venet-plus` behind the common model interface."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from more_itertools import sliced
from scipy import sparse

from venet.metrics import auc
from venet.models.base import Model, ModelSettings
from venet.models.checkpoint import load_checkpoint, save_checkpoint
from venet.models.content import ExerciseContent, TrainingCorpus, VideoContent
from venet.models.plus.embedder import Embedder, Featuriser, Neighbours, Recipe
from venet.models.plus.first_version import FirstTerms, without_sentences
from venet.models.plus.learning import MIN_VIDEOS, Calibration, Learner
from venet.models.plus.reading import VIDEOS_PER_STEP, Item, Terms, read_exercises, read_videos
from venet.neural.devices import DotProducts
from venet.neural.encoder import TextEncoder
from venet.progress import Progress, ignore_progress

MAX_CALIBRATION_VIDEOS = 1000
MAX_CALIBRATION_SKILLS = 5000


class PlusModel(Model):
    """Embeddings learned from the course. A video's encoding is one row for the whole video, then one row a segment."""

    version = 3
    fitted_with = ("encoder", "seed")
    blends_with_bm25 = has_known_scale = True
    learns_from_links = trains_on_device = True
    recipe: ClassVar[Recipe] = Recipe()

    def __init__(self, encoder: TextEncoder, embedder: Embedder, calibration: Calibration) -> None:
        self._encoder = encoder
        self._embedder = embedder
        self._calibration = calibration
        self._products = DotProducts(encoder.device)

    @classmethod
    def prepare(cls, part: TrainingCorpus, settings: ModelSettings) -> None:
        encoder = settings.text_encoder()
        read_videos(encoder, part.videos)
        read_exercises(encoder, part.exercises, cls.recipe.speaks_tex)

    @classmethod
    def fit(
        cls, corpus: TrainingCorpus, settings: ModelSettings, progress: Progress = ignore_progress
    ) -> tuple[Self, dict[str, float]]:
        encoder = settings.text_encoder()
        labels = corpus.labels
        videos = read_videos(encoder, corpus.videos, progress)
        exercises = read_exercises(encoder, corpus.exercises, cls.recipe.speaks_tex, progress)
        progress("training", 0, 1)
        learner = Learner(videos, exercises, cls.recipe, settings.seed, settings.device)
        calibration = Calibration()
        figures = {"training_videos": float(len(labels.similar))}
        if len(labels.similar) >= MIN_VIDEOS:
            similarities, is_linked = _similarities_to_skills(learner, corpus, videos, exercises, settings.seed)
            calibration = Calibration.of(similarities, is_linked)
            if not is_linked.all():
                figures["validation_auc"] = auc(similarities[is_linked], similarities[~is_linked])
        figures["is_calibrated"] = float(calibration != Calibration())
        model = cls(encoder, learner.fit(labels.similar, labels.dissimilar), calibration)
        progress("training", 1, 1)
        return model, figures

    def save(self, path: Path) -> None:
        embedder = self._embedder
        features = embedder.features
        description = {
            "encoder": self._encoder.name,
            "recipe": asdict(embedder.recipe),
            "calibration": self._calibration._asdict(),
            "version": self.version,
            "trust": embedder.learned_share,
            "terms": features.terms.terms,
            "titles": embedder.titles,
        }
        arrays = {
            "inverse_frequencies": features.terms.inverse_frequencies,
            "centres": features.centres,
            "whitener": features.whitener,
            "data": embedder.documents.data,
            "indices": embedder.documents.indices,
            "indptr": embedder.documents.indptr,
            "coefficients": embedder.coefficients,
            "videos": embedder.neighbours.videos,
            "pooled": embedder.pooled,
            "adapter": embedder.adapter,
        }
        save_checkpoint(path, description, {name: np.ascontiguousarray(each) for name, each in arrays.items()})

    @classmethod
    def load(cls, path: Path, settings: ModelSettings) -> Self:
        description, arrays = load_checkpoint(path)
        shape = len(arrays["coefficients"]), len(description["terms"])
        documents = sparse.csr_matrix((arrays["data"], arrays["indices"], arrays["indptr"]), shape)
        kind_of_terms = Terms if "version" in description else FirstTerms
        terms = kind_of_terms(description["terms"], arrays["inverse_frequencies"])
        embedder = Embedder(
            Featuriser(Recipe(**description["recipe"]), terms, arrays["centres"], arrays["whitener"]),
            learned_share=description["trust"],
            documents=documents,
            coefficients=arrays["coefficients"],
            neighbours=Neighbours(arrays["videos"], documents[: len(arrays["videos"])]),
            titles=description["titles"],
            pooled=arrays["pooled"],
            adapter=arrays.get("adapter", np.empty(0)),  # versions 1 and 2 have none
        )
        return cls(settings.text_encoder(description["encoder"]), embedder, Calibration(**description["calibration"]))

    def encode_videos(self, videos: Sequence[VideoContent]) -> list[np.ndarray]:
        if isinstance(self._embedder.features.terms, FirstTerms):
            videos = [*map(without_sentences, videos)]
        return _embedded(self._embedder, read_videos(self._encoder, videos), videos)

    def encode_exercises(self, exercises: Sequence[ExerciseContent]) -> np.ndarray:
        items = read_exercises(self._encoder, exercises, self._embedder.recipe.speaks_tex)
        return self._embedder.embed_exercises(items)

    def video_similarities(self, videos: Sequence[np.ndarray], exercises: np.ndarray) -> np.ndarray:
        return self._products(_whole_videos(videos), exercises)

    def calibrate(self, similarities: np.ndarray) -> np.ndarray:
        return self._calibration.chances(similarities)


def _embedded(embedder: Embedder, items: Sequence[Item], videos: Sequence[VideoContent]) -> list[np.ndarray]:
    segment_counts = [len(video.segments) for video in videos]
    steps = zip(sliced(items, VIDEOS_PER_STEP), sliced(segment_counts, VIDEOS_PER_STEP), strict=True)
    return [rows for some, own_counts in steps for rows in embedder.embed_videos(some, own_counts)]


def _whole_videos(videos: Sequence[np.ndarray]) -> np.ndarray:
    return np.array([video[0] for video in videos])


def _similarities_to_skills(
    learner: Learner, corpus: TrainingCorpus, videos: Sequence[Item], exercises: Sequence[Item], seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """The similarity of linked videos to one question of each skill, and which of those pairs are linked."""
    embedder = learner.fit({}, {})  # without the links, every one of them is held out
    labels = corpus.labels
    random = np.random.default_rng(seed)
    chosen = random.permutation(sorted(labels.similar))[:MAX_CALIBRATION_VIDEOS].tolist()
    question_of = {labels.skill(position): position for position in range(len(exercises))}
    skills = random.permutation(list(question_of))[:MAX_CALIBRATION_SKILLS]
    embedded = _embedded(embedder, [videos[video] for video in chosen], [corpus.videos[video] for video in chosen])
    questions = embedder.embed_exercises([exercises[question_of[skill]] for skill in skills])
    is_linked = np.array([np.isin(skills, [*map(labels.skill, labels.similar[video])]) for video in chosen])
    return _whole_videos(embedded) @ questions.T, is_linked
