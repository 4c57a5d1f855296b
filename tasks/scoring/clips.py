"""The stage `clips`: each exercise's clip in each of its best videos, and in each that is marked right."""

from collections.abc import Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import pyarrow.compute as pc
from more_itertools import map_reduce, sliced
from pydantic import BaseModel

from storage.lake import Lake
from storage.manifest import Manifest, TableFiles
from storage.parquet import read_table, row_count, rows_with, write_rows, writing
from storage.tables import BEST_CLIPS, REVIEWED_CLIPS
from tasks.catalog.catalog import Catalog, content_files
from tasks.matching.guide import guidance_files
from tasks.matching.snapshot_matcher import SnapshotMatcher
from tasks.runtime.draft import Draft
from tasks.runtime.fingerprints import Fingerprints
from tasks.runtime.settings import DeviceSettings
from tasks.runtime.stage_cache import Stage, StageCache, log
from tasks.runtime.workers import StageContext
from tasks.scoring import calibration
from tasks.scoring.vectors import vector_tables
from venet.retrieval.clip_model import MODELS_NAME
from venet.retrieval.matcher import Clip
from venet.retrieval.shortlist import SHORTLIST_VIDEOS, Shortlist

EXERCISES_PER_ROUND = 2500
"""A run that is cut off keeps the rounds that it has finished."""

Row = dict[str, Any]


class _Found(BaseModel):
    """What finding the clips gave."""

    file: str
    used_rerankers: list[str]


class _Calibrated(BaseModel):
    """The clips with their course's own scores."""

    file: str
    calibration: tuple[float, float] | None


CLIPS = Stage("clips", version=9, result_type=_Found)
CALIBRATION = Stage("calibration", version=2, result_type=_Calibrated)
REVIEWED = Stage("reviewed clips", version=3, result_type=str)


def find_all_clips(context: StageContext, scored: Draft, settings: DeviceSettings) -> Draft:
    lake = context.lake
    clipped = _calibrated(lake, _with_best_clips(context, scored, settings.device))
    manifest, cache = clipped.manifest, StageCache(lake)
    vectors = vector_tables(cache, clipped, settings.device, context.progress)
    if manifest.model is None or not row_count(lake, manifest.tables["reviews"]):
        file = write_rows(lake, REVIEWED_CLIPS, [])
    else:
        tables = [manifest.tables[name] for name in ("reviews", "best_clips", "captions")]
        max_seconds = manifest.reading and manifest.reading.max_clip_seconds
        inputs = [manifest.model.path, content_files(manifest.tables), guidance_files(manifest), tables, max_seconds]
        file = cache.once(
            REVIEWED, inputs, partial(_write_reviewed_clips, context, manifest, settings.device, cache), lake.is_intact
        )
    Catalog.release()
    return clipped.extended(cache.records, {REVIEWED_CLIPS.name: file, **vectors})


def _with_best_clips(context: StageContext, scored: Draft, device: str) -> Draft:
    lake, manifest, reading = context.lake, scored.manifest, scored.manifest.reading
    if manifest.model is None or reading is None:
        log.info("There is no model, so there are no clips.")
        return scored.extended(tables={BEST_CLIPS.name: write_rows(lake, BEST_CLIPS, [])})

    cache = StageCache(lake)
    rules = [reading.encoder, reading.reranker, reading.multilingual_reranker, reading.max_clip_seconds, MODELS_NAME]
    files = [manifest.tables["video_similarity"], content_files(manifest.tables), guidance_files(manifest)]
    inputs = [manifest.model.path, files, rules]
    write = partial(_write_best_clips, context, scored, device, cache)
    found = cache.once(CLIPS, inputs, write, is_intact=lambda found: lake.is_intact(found.file))
    log.info(f"There are {row_count(lake, found.file):,} clips.")
    made_by = {"used_rerankers": found.used_rerankers, "clip_model": MODELS_NAME, "model_clips": found.file}
    reading = reading.model_copy(update=made_by)
    return scored.extended(cache.records, {BEST_CLIPS.name: found.file}, reading=reading)


def _write_best_clips(context: StageContext, scored: Draft, device: str, cache: StageCache) -> _Found:
    lake, manifest = context.lake, scored.manifest
    catalog = Catalog.for_run(lake, manifest.tables)
    matcher = SnapshotMatcher(context, manifest, catalog, device, cache, course=scored.course)
    cache.note_device(CLIPS.name, context.workers.device(device) if matcher.reading.encoder else "cpu")
    shortlists = _stored_shortlists(matcher, manifest.tables)

    fingerprints = Fingerprints(cache, scored.course, "exercise_id")
    kept = fingerprints.kept_rows(shortlists, matcher.fingerprint)
    due = [exercise_id for exercise_id in shortlists if not (kept and exercise_id in kept.ids)]
    if not kept:
        matcher.forward_indexes(matcher.every_video.tolist())  # a search may need any, and stores none

    files = TableFiles()
    with writing(lake, [BEST_CLIPS], into=files, kept=kept) as writers:
        for some in sliced(due, EXERCISES_PER_ROUND):
            clips = matcher.clips([shortlists[exercise_id] for exercise_id in some])
            # A video's clips share most of their words, so side by side they compress well.
            writers[BEST_CLIPS.name].add_rows(sorted(_rows(matcher, some, clips), key=itemgetter("video_id")))
    fingerprints.remember(files)
    matcher.free_other_answers(shortlists.values())

    used = {matcher.networks.reranker_for(exercise.language) for exercise in catalog.exercises}
    return _Found(file=files[BEST_CLIPS.name], used_rerankers=sorted(filter(None, used)))


def _stored_shortlists(matcher: SnapshotMatcher, tables: TableFiles) -> dict[str, Shortlist]:
    """What `Matcher.retrieve` would give for each exercise's id, which the stage `score` has worked out already."""
    catalog = matcher.catalog
    columns = ["exercise_id", "video_id", "raw_score"]
    pairs = read_table(catalog.lake, tables["video_similarity"], [*columns, "rank_for_exercise"])
    pairs = pairs.filter(pc.field("rank_for_exercise") <= SHORTLIST_VIDEOS).select(columns)
    similarities: list[dict[int, float]] = [{} for _ in catalog.exercises]
    for batch in pairs.to_batches():
        for exercise_id, video_id, similarity in zip(*batch.to_pydict().values(), strict=True):
            similarities[catalog.exercise_positions[exercise_id]][catalog.video_positions[video_id]] = similarity
    return {
        catalog.exercise_ids[exercise]: Shortlist(
            catalog.exercises[exercise], own, max(own.values()), matcher.guide.for_exercise(exercise)
        )
        for exercise, own in enumerate(similarities)
    }


def _rows(matcher: SnapshotMatcher, exercise_ids: Sequence[str], clips: list[list[Clip]]) -> Iterator[Row]:
    for exercise_id, own in zip(exercise_ids, clips, strict=True):
        for rank, clip in enumerate(own, 1):
            yield {**matcher.describe(clip)._asdict(), "exercise_id": exercise_id, "rank": rank}


def _calibrated(lake: Lake, clipped: Draft) -> Draft:
    tables, reading, cache = clipped.manifest.tables, clipped.manifest.reading, StageCache(lake)
    if reading is None or not row_count(lake, tables["reviews"]):
        return clipped

    def calibrate() -> _Calibrated:
        line = calibration.fit_calibration(lake, tables)
        file = calibration.write_calibrated(lake, tables, line) if line else tables[BEST_CLIPS.name]
        return _Calibrated(file=file, calibration=line)

    inputs = [tables[name] for name in calibration.TABLES_READ]
    found = cache.once(CALIBRATION, inputs, calibrate, is_intact=lambda found: lake.is_intact(found.file))
    reading = reading.model_copy(update={"calibration": found.calibration})
    return clipped.extended(cache.records, {BEST_CLIPS.name: found.file}, reading=reading)


def _write_reviewed_clips(context: StageContext, manifest: Manifest, device: str, cache: StageCache) -> str:
    lake = context.lake
    catalog = Catalog.for_run(lake, manifest.tables)
    matcher = SnapshotMatcher(context, manifest, catalog, device, cache)
    reviews = read_table(lake, manifest.tables["reviews"]).filter(pc.field("verdict") == "right")
    reviews = sorted(reviews.to_pylist(), key=itemgetter("video_id", "exercise_id"))
    captions = rows_with(
        read_table(lake, manifest.tables["captions"]), "video_id", {each["video_id"] for each in reviews}
    )
    cues = map_reduce(captions.sort_by("cue_index").to_pylist(), itemgetter("video_id"))

    pairs = [(review["video_id"], review["exercise_id"]) for review in reviews]
    rows = []
    for review, (clip, score) in zip(reviews, matcher.clips_of_pairs(pairs), strict=True):
        row = {**matcher.describe(clip)._asdict(), "exercise_id": review["exercise_id"], "similarity": score}
        row["has_marked_times"] = review["start_seconds"] is not None
        start, end = review["start_seconds"], review["end_seconds"]
        if row["has_marked_times"] and (start, end) != (row["start_seconds"], row["end_seconds"]):
            row["start_seconds"], row["end_seconds"] = start, end
            row["segment_index"] = catalog.videos[clip.video].segment_at((start + end) / 2)
            row["text"] = _said_between(cues.get(review["video_id"], []), start, end)
        rows.append(row)
    return write_rows(lake, REVIEWED_CLIPS, rows)


def _said_between(cues: Sequence[Row], start: float, end: float) -> str:
    return " ".join(cue["text"] for cue in cues if cue["start_seconds"] < end and start < cue["end_seconds"])
