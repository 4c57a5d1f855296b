"""The stage `clips` fills `best_clips`: the clip that answers each exercise, in each of its best videos."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pyarrow.compute as pc
from pydantic import BaseModel

from storage.cache import cache_key
from storage.lake import Lake
from storage.manifest import Manifest, TableFiles
from storage.parquet import read_table, row_count, rows_with, write_rows, writing
from storage.tables import BEST_CLIPS
from tasks.matching.cached_encoder import CachedEncoder
from tasks.runtime.context import StageContext
from tasks.runtime.draft import Draft
from tasks.runtime.settings import DeviceSettings
from tasks.runtime.stage_cache import Stage, StageCache, log
from tasks.scoring.finding import Finding
from tasks.scoring.score import TOP
from tasks.training.contents import ItemContents, content_key, load_contents
from tasks.training.encoder import Encoder
from tasks.training.stored_texts import content_files
from tasks.training.word_files import Scripts
from venet.models.base import Model
from venet.neural.encoder import EncoderError, TextEncoder
from venet.retrieval.finder import Clip
from venet.retrieval.inquiry import Question
from venet.retrieval.meaning import Meanings
from venet.retrieval.memory import Memory

MEMORY_STAGE = "answers"
EXERCISES_PER_ROUND, VIDEOS_PER_JOB = 2500, 50
"""A run that is cut off keeps the rounds that it has finished."""


class _Found(BaseModel):
    """What finding the clips gave."""

    file: str
    used_rerankers: list[str]
    notices: list[str]


CLIPS = Stage("clips", version=3, result_type=_Found)
SEARCH_VECTORS = Stage[None](CLIPS.name, CLIPS.version)


def find_clips(context: StageContext, scored: Draft, settings: DeviceSettings) -> Draft:
    lake, manifest, reading = context.lake, scored.manifest, scored.manifest.reading
    if manifest.model is None:
        return _without_clips(context, scored, settings.device)
    cache = StageCache(lake)

    def is_intact(found: _Found) -> bool:
        return lake.is_intact(found.file) and not found.notices  # a missing reranker is tried again

    pretrained = reading and [reading.encoder, reading.reranker, reading.multilingual_reranker]
    inputs = [manifest.model.path, manifest.tables["video_similarity"], content_files(manifest.tables), pretrained]
    found = cache.once(CLIPS, inputs, partial(_write_clips, context, cache, manifest, settings.device), is_intact)
    log.info(f"There are {row_count(lake, found.file):,} clips.")
    reading = reading and reading.model_copy(update={"used_rerankers": found.used_rerankers})
    return scored.extended(cache.records, {BEST_CLIPS.name: found.file}, found.notices, reading=reading)


def stored_questions(
    lake: Lake, tables: TableFiles, contents: ItemContents, exercise_ids: Sequence[str], model: Model
) -> list[Question]:
    """Each exercise with its best videos by `video_similarity`."""
    pairs = read_table(lake, tables["video_similarity"], ["exercise_id", "video_id", "score", "rank_for_exercise"])
    pairs = rows_with(pairs.filter(pc.field("rank_for_exercise") <= TOP), "exercise_id", exercise_ids)
    places = {video_id: place for place, video_id in enumerate(contents.videos)}
    by_model = model._closeness(pairs["score"].to_numpy().astype(np.float32)).tolist()
    closeness: dict[str, dict[int, float]] = defaultdict(dict)
    for exercise_id, video_id, value in zip(
        pairs["exercise_id"].to_pylist(), pairs["video_id"].to_pylist(), by_model, strict=True
    ):
        closeness[exercise_id][places[video_id]] = value
    questions = []
    for exercise_id in exercise_ids:
        content, own = contents.exercises[exercise_id], closeness[exercise_id]
        questions.append(Question(content, own, max(own.values())))
    return questions


def segment_of(clip: Clip, times: Sequence[tuple[float, float]]) -> int:
    """The one that holds its middle."""
    return max(0, bisect_right([start for start, _ in times], (clip.start_seconds + clip.end_seconds) / 2) - 1)


def _write_clips(context: StageContext, cache: StageCache, manifest: Manifest, device: str) -> _Found:
    lake, progress, workers = context
    files, used = TableFiles(), set[str | None]()
    assert manifest.model is not None
    contents = load_contents(lake, manifest.tables)
    finding = Finding(lake, manifest, contents, device, progress, workers)
    cache.note_device(CLIPS.name, workers.device(device) if finding.reading.encoder else "cpu")
    model, exercise_ids = Encoder(cache, manifest.model, device, progress).model, list(contents.exercises)
    published = lake.manifest_or_empty().reading
    with writing(lake, [BEST_CLIPS], into=files) as writers:
        for first in range(0, len(exercise_ids), EXERCISES_PER_ROUND):
            ids = exercise_ids[first : first + EXERCISES_PER_ROUND]
            questions = stored_questions(lake, manifest.tables, contents, ids, model)
            keys = [cache_key(CLIPS.version, finding.reading.encoder, content_key(each.content)) for each in questions]
            for question, key in zip(questions, keys, strict=True):
                question.memory = Memory(cache.get(MEMORY_STAGE, key))
            clips = finding.clips(questions)
            for name in published.used_rerankers if published else ():
                if name in finding.unloadable:
                    raise finding.unloadable[name]  # tonight's clips would be worse than the published ones
            for question, key in zip(questions, keys, strict=True):
                used.add(question.reranker)
                if question.memory.used != question.memory.earlier:
                    cache.put(MEMORY_STAGE, key, question.memory.used)
            # A video's clips share most of their words, so side by side they compress well.
            writers[BEST_CLIPS.name].add_rows(sorted(_rows(contents, ids, clips), key=lambda row: row["video_id"]))
    return _Found(file=files[BEST_CLIPS.name], used_rerankers=sorted(filter(None, used)), notices=finding.notices)


def _rows(contents: ItemContents, exercise_ids: Sequence[str], clips: list[list[Clip]]) -> Iterator[dict[str, Any]]:
    video_ids = list(contents.videos)
    for exercise_id, own in zip(exercise_ids, clips, strict=True):
        for rank, clip in enumerate(own, 1):
            video_id = video_ids[clip.video]
            segment_index = segment_of(clip, contents.segment_times[video_id])
            yield {
                **clip._asdict(),
                "exercise_id": exercise_id,
                "rank": rank,
                "video_id": video_id,
                "segment_index": segment_index,
            }


def _without_clips(context: StageContext, draft: Draft, device: str) -> Draft:
    """With no exercises there is no model. The videos are still encoded, so that the lake can be searched."""
    log.info("There is no model, so there are no clips.")
    reading, tables, cache = draft.manifest.reading, draft.manifest.tables, StageCache(context.lake)
    notices = []
    if reading and reading.encoder:
        encoder = CachedEncoder(reading.encoder, device, cache)
        try:
            cache.once(
                SEARCH_VECTORS, [encoder.name, content_files(tables)], partial(_encode_videos, context, tables, encoder)
            )
        except EncoderError as error:
            notices.append(f"A search of this lake will go by words alone, without sentence vectors. {error}")
            reading = reading.model_copy(update={"encoder": None})
    no_clips = {BEST_CLIPS.name: write_rows(context.lake, BEST_CLIPS, [])}
    return draft.extended(cache.records, no_clips, notices, reading=reading)


def _encode_videos(context: StageContext, tables: TableFiles, encoder: TextEncoder) -> None:
    scripts = Scripts(load_contents(context.lake, tables))
    blocks = context.workers.in_blocks("read videos", Meanings(encoder).of_videos, scripts, VIDEOS_PER_JOB)
    for done_count in accumulate(map(len, blocks)):
        context.progress("reading videos", done_count, len(scripts))
