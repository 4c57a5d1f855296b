"""The stage `encode`: all reading of texts that needs no trained model."""

from collections.abc import Sequence
from functools import partial
from itertools import accumulate

from storage.manifest import Manifest
from storage.parquet import read_rows, row_count
from tasks.runtime._tools import Tools
from tasks.runtime.draft import Draft
from tasks.runtime.work import Stage, Work, log
from tasks.training._reading import for_lake, read_texts
from tasks.training._settings import EncodeSettings
from tasks.training._stored_texts import content_files
from tasks.training.contents import load_contents
from tasks.training.record import TrainingRecord
from venet.models import DEFAULT_MODEL, model_class
from venet.models.base import ModelSettings
from venet.models.content import ExerciseContent, TrainingCorpus, VideoContent

VECTORS = Stage[None]("vectors", version=1)
VIDEOS_PER_JOB, EXERCISES_PER_JOB = 100, 1000


def encode(tools: Tools, merged: Draft, settings: EncodeSettings) -> Draft:
    """Finds each text's language, indexes the words, and leaves the pretrained vectors of new items in the cache."""
    draft = read_texts(tools, merged, settings)
    manifest, work = draft.manifest, Work(tools.lake, {})
    name = settings.model or manifest.chosen_model or DEFAULT_MODEL
    kind = model_class(name)
    has_exercises = row_count(tools.lake, manifest.tables["exercises"]) > 0
    if kind.learns_from_links and manifest.reading and has_exercises:
        for_model = for_lake(ModelSettings(settings.encoder, device=settings.device, cache=work.cache), name, manifest)
        inputs = [name, kind.version, for_model.encoder, content_files(manifest.tables)]
        work.once(VECTORS, inputs, partial(_encode_new_items, tools, work, manifest, name, for_model))
    return draft.extended(work.records)


def _encode_new_items(tools: Tools, work: Work, manifest: Manifest, name: str, settings: ModelSettings) -> None:
    """An item is new if the current model was trained without it."""
    lake, tables, current = tools.lake, manifest.tables, manifest.model
    record = TrainingRecord.read(lake, current.record) if current and current.name == name else None
    known_videos, known_skills = (set(record.video_ids), set(record.skill_ids)) if record else (set(), set())
    video_ids = {row["video_id"] for row in read_rows(lake, tables["videos"], ["video_id"])} - known_videos
    questions = read_rows(lake, tables["exercises"], ["exercise_id", "skill_id"])
    exercise_ids = {row["exercise_id"] for row in questions if row["skill_id"] not in known_skills}
    new = load_contents(lake, tables, video_ids if record else None, exercise_ids)
    work.note_device(VECTORS.name, tools.workers.device(settings.device))

    for side, items, size, job in (
        ("videos", list(new.videos.values()), VIDEOS_PER_JOB, _encode_videos),
        ("exercises", list(new.exercises.values()), EXERCISES_PER_JOB, _encode_exercises),
    ):
        jobs = tools.workers.in_blocks(f"read {side}", partial(job, name, settings), items, size)
        for done_count in accumulate(jobs):
            tools.progress(f"encoding {side}", done_count, len(items))
    log.info(f"Encoded {len(new.videos):,} new videos and {len(new.exercises):,} new exercises.")


def _encode_videos(name: str, settings: ModelSettings, videos: Sequence[VideoContent]) -> int:
    model_class(name).prepare(TrainingCorpus(videos, []), settings)
    return len(videos)


def _encode_exercises(name: str, settings: ModelSettings, exercises: Sequence[ExerciseContent]) -> int:
    model_class(name).prepare(TrainingCorpus([], exercises), settings)
    return len(exercises)
