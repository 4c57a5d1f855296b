"""Filling `best_clips`: the clip that answers each exercise, in each of its best videos."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow.compute as pc
from pydantic import BaseModel

from storage.cache import work_key
from storage.lake import Lake
from storage.manifest import Manifest, TableFiles
from storage.parquet import read_table, rows_with, write_rows, writing
from storage.tables import _BEST_CLIPS
from tasks._finding import Finding
from tasks._stored_texts import content_files
from tasks._word_files import Scripts
from tasks.contents import Contents, content_key, load_contents
from tasks.draft import Draft
from tasks.encode import Encoder
from tasks.score import TOP
from tasks.work import Stage, Work
from tasks.workers import IN_PROCESS, Workers
from venet._clips.finder import Clip
from venet._clips.inquiry import Question
from venet._clips.meaning import Meanings
from venet._clips.memory import Memory
from venet.models.base import Model
from venet.models.encoder import EncoderError
from venet.models.text_encoder import TextEncoder
from venet.progress import Progress

CLIPS = Stage("clips", version=3)
MEMORY_STAGE = "answers"
EXERCISES_PER_ROUND, VIDEOS_PER_JOB = 2500, 50
"""A run that is cut off keeps the rounds that it has finished."""


class _Found(BaseModel):
    """What finding the clips gave."""

    file: str
    used_rerankers: list[str]
    notices: list[str]


def find_clips(lake: Lake, draft: Draft, device: str, progress: Progress, workers: Workers = IN_PROCESS) -> Draft:
    manifest, work = draft.manifest, Work(lake, draft.stages)
    tables, reading = manifest.tables, manifest.reading
    if manifest.model is None:
        tables[_BEST_CLIPS.name] = write_rows(lake, _BEST_CLIPS, [])
        try:
            _prepare_search(work, manifest, device, progress, workers)
        except EncoderError as error:
            draft.notices.append(f"A search of this lake will go by words alone, without sentence vectors. {error}")
            assert reading is not None
            reading.encoder = None
        return draft

    def is_intact(found: dict[str, Any]) -> bool:
        return lake.is_intact(found["file"]) and not found["notices"]  # a missing reranker is tried again

    chosen = reading and [reading.encoder, reading.reranker, reading.multilingual_reranker]
    inputs = [manifest.model.path, tables["video_similarity"], content_files(tables), chosen]
    found = _Found(
        **work.once(CLIPS, inputs, partial(_write_clips, work, manifest, device, progress, workers), is_intact)
    )
    tables[_BEST_CLIPS.name] = found.file
    draft.notices += found.notices
    if reading:
        reading.used_rerankers = found.used_rerankers
    return draft


def stored_questions(
    lake: Lake, tables: TableFiles, contents: Contents, exercise_ids: Sequence[str], model: Model
) -> list[Question]:
    """Each exercise with its best videos by `video_similarity`."""
    pairs = read_table(lake, tables["video_similarity"], ["exercise_id", "video_id", "score", "rank_for_exercise"])
    pairs = rows_with(pairs.filter(pc.field("rank_for_exercise") <= TOP), "exercise_id", exercise_ids)
    places = {video_id: place for place, video_id in enumerate(contents.videos)}
    by_model = model._closeness(pairs["score"].to_numpy().astype(np.float32)).tolist()
    closeness: dict[str, dict[int, float]] = defaultdict(dict)
    for exercise_id, video_id, value in zip(
        *(pairs[name].to_pylist() for name in pairs.column_names[:2]), by_model, strict=True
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


def _write_clips(work: Work, manifest: Manifest, device: str, progress: Progress, workers: Workers) -> dict[str, Any]:
    lake, files, used = work.lake, TableFiles(), set[str | None]()
    assert manifest.model is not None
    contents = load_contents(lake, manifest.tables)
    finding = Finding(lake, manifest, contents, device, progress, workers)
    model, exercise_ids = Encoder(work, manifest.model, device, progress).model, list(contents.exercises)
    published = lake.manifest_or_empty().reading
    with writing(lake, [_BEST_CLIPS], into=files) as writers:
        for first in range(0, len(exercise_ids), EXERCISES_PER_ROUND):
            ids = exercise_ids[first : first + EXERCISES_PER_ROUND]
            questions = stored_questions(lake, manifest.tables, contents, ids, model)
            keys = [work_key(CLIPS.version, finding.reading.encoder, content_key(each.content)) for each in questions]
            for question, key in zip(questions, keys, strict=True):
                question.memory = Memory(work.cache.get(MEMORY_STAGE, key))
            clips = finding.clips(questions)
            for name in published.used_rerankers if published else ():
                if name in finding.unloadable:
                    raise finding.unloadable[name]  # tonight's clips would be worse than the published ones
            for question, key in zip(questions, keys, strict=True):
                used.add(question.reranker)
                if question.memory.used != question.memory.earlier:
                    work.cache.put(MEMORY_STAGE, key, question.memory.used)
            # A video's clips share most of their words, so side by side they compress well.
            writers[_BEST_CLIPS.name].add_rows(sorted(_rows(contents, ids, clips), key=lambda row: row["video_id"]))
    return _Found(
        file=files[_BEST_CLIPS.name], used_rerankers=sorted(filter(None, used)), notices=finding.notices
    ).model_dump()


def _rows(contents: Contents, exercise_ids: Sequence[str], clips: list[list[Clip]]) -> Iterator[dict[str, Any]]:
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


def _prepare_search(work: Work, manifest: Manifest, device: str, progress: Progress, workers: Workers) -> None:
    """With no exercises there is no model, and so nothing else has encoded the videos."""
    if not (manifest.reading and manifest.reading.encoder):
        return
    encoder = TextEncoder(manifest.reading.encoder, device, work.cache)

    def encode() -> None:
        scripts = Scripts(load_contents(work.lake, manifest.tables))
        runs = [
            range(first, min(first + VIDEOS_PER_JOB, len(scripts))) for first in range(0, len(scripts), VIDEOS_PER_JOB)
        ]
        jobs = (
            (
                f"read videos from {run.start + 1:,}",
                partial(Meanings(encoder).of_videos, [scripts[place] for place in run]),
            )
            for run in runs
        )
        for run, _ in zip(runs, workers.results(jobs), strict=True):
            progress("reading videos", run.stop, len(scripts))

    work.once(CLIPS, [encoder.name, content_files(manifest.tables)], encode)
