"""The stage `encode`: all reading of texts that needs no trained model."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from storage.manifest import Manifest
from storage.parquet import row_count
from tasks.catalog.catalog import Catalog, content_files
from tasks.matching.cached_encoder import with_cached_vectors
from tasks.runtime.draft import Draft
from tasks.runtime.stage_cache import Stage, StageCache, log
from tasks.runtime.workers import StageContext
from tasks.training.reading import for_lake, read_texts
from tasks.training.record import TrainingRecord
from tasks.training.settings import EncodeSettings
from venet.models import DEFAULT_MODEL, model_class
from venet.models.base import ModelSettings
from venet.models.content import ExerciseContent, TrainingCorpus, VideoContent

VECTORS = Stage[None]("vectors", version=1)
VIDEOS_PER_JOB, EXERCISES_PER_JOB = 100, 1000


def encode(context: StageContext, merged: Draft, settings: EncodeSettings) -> Draft:
    """Finds each text's language, indexes the words, and leaves the pretrained vectors of new items in the cache."""
    draft = read_texts(context, merged, settings)
    manifest, cache = draft.manifest, StageCache(context.lake)
    name = settings.model or manifest.chosen_model or DEFAULT_MODEL
    kind = model_class(name)
    has_exercises = row_count(context.lake, manifest.tables["exercises"]) > 0
    if kind.learns_from_links and manifest.reading and has_exercises:
        for_model = for_lake(
            with_cached_vectors(ModelSettings(settings.encoder, device=settings.device), cache), name, manifest
        )
        inputs = [name, kind.version, for_model.encoder, content_files(manifest.tables)]
        cache.once(VECTORS, inputs, partial(_encode_new_items, context, cache, manifest, name, for_model))
    return draft.extended(cache.records)


def _encode_new_items(
    context: StageContext, cache: StageCache, manifest: Manifest, name: str, settings: ModelSettings
) -> None:
    """An item is new if the current model was trained without it."""
    catalog, current = Catalog.for_run(context.lake, manifest.tables), manifest.model
    record = TrainingRecord.read(context.lake, current.record) if current and current.name == name else None
    known_videos = set(record.video_ids if record else ())
    known_skills = set(record.skill_ids if record else ())
    videos = [
        video for video_id, video in zip(catalog.video_ids, catalog.videos, strict=True) if video_id not in known_videos
    ]
    exercises = [
        exercise
        for position, exercise in enumerate(catalog.exercises)
        if catalog.skills.id_of(position) not in known_skills
    ]
    cache.note_device(VECTORS.name, context.workers.device(settings.device))

    for side, items, size, job in (
        ("videos", videos, VIDEOS_PER_JOB, _encode_videos),
        ("exercises", exercises, EXERCISES_PER_JOB, _encode_exercises),
    ):
        jobs = context.workers.in_blocks(f"read {side}", partial(job, name, settings), items, size)
        for done_count in accumulate(jobs):
            context.progress(f"encoding {side}", done_count, len(items))
    log.info(f"Encoded {len(videos):,} new videos and {len(exercises):,} new exercises.")


def _encode_videos(name: str, settings: ModelSettings, videos: Sequence[VideoContent]) -> int:
    model_class(name).prepare(TrainingCorpus(videos, []), settings)
    return len(videos)


def _encode_exercises(name: str, settings: ModelSettings, exercises: Sequence[ExerciseContent]) -> int:
    model_class(name).prepare(TrainingCorpus([], exercises), settings)
    return len(exercises)
