"""The stage `clips` ends by filling `reviewed_clips`: a clip for every pair that a reviewer has marked right."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import pyarrow.compute as pc
from more_itertools import map_reduce

from storage.manifest import Manifest
from storage.parquet import read_table, row_count, rows_with, write_rows
from storage.tables import REVIEWED_CLIPS
from tasks.catalog.catalog import Catalog, content_files
from tasks.matching.snapshot_matcher import SnapshotMatcher
from tasks.runtime.draft import Draft
from tasks.runtime.settings import DeviceSettings
from tasks.runtime.stage_cache import Stage, StageCache
from tasks.runtime.workers import StageContext
from tasks.scoring.clips import find_best_clips

Row = dict[str, Any]
REVIEWED = Stage("reviewed clips", version=2, result_type=str)


def find_all_clips(context: StageContext, scored: Draft, settings: DeviceSettings) -> Draft:
    lake = context.lake
    clipped = find_best_clips(context, scored, settings.device)
    manifest, cache = clipped.manifest, StageCache(lake)
    if manifest.model is None or not row_count(lake, manifest.tables["reviews"]):
        file = write_rows(lake, REVIEWED_CLIPS, [])
    else:
        tables = [manifest.tables[name] for name in ("reviews", "best_clips", "captions")]
        inputs = [manifest.model.path, content_files(manifest.tables), tables]
        file = cache.once(REVIEWED, inputs, partial(_write, context, manifest, settings.device, cache), lake.is_intact)
    Catalog.release()
    return clipped.extended(cache.records, {REVIEWED_CLIPS.name: file})


def _write(context: StageContext, manifest: Manifest, device: str, cache: StageCache) -> str:
    lake = context.lake
    catalog = Catalog.for_run(lake, manifest.tables)
    matcher = SnapshotMatcher(context, manifest, catalog, device, cache)
    reviews = read_table(lake, manifest.tables["reviews"]).filter(pc.field("verdict") == "right")
    reviews = sorted(reviews.to_pylist(), key=itemgetter("video_id", "exercise_id"))
    captions = rows_with(
        read_table(lake, manifest.tables["captions"]), "video_id", {each["video_id"] for each in reviews}
    )
    cues = map_reduce(captions.sort_by("cue_index").to_pylist(), itemgetter("video_id"))

    pairs = [catalog.pair(review["video_id"], review["exercise_id"]) for review in reviews]
    rows = []
    for review, (clip, score) in zip(reviews, matcher.clips_of_pairs(pairs), strict=True):
        row = {**catalog.describe(clip)._asdict(), "exercise_id": review["exercise_id"], "similarity": score}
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
