"""The stage `clips` ends by filling `reviewed_clips`: a clip for every pair that a reviewer has marked right."""

from collections.abc import Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import pyarrow as pa
from more_itertools import map_reduce

from storage.catalog import tables_sql, working_database
from storage.manifest import Manifest
from storage.parquet import row_count, write_rows
from storage.tables import REVIEWED_CLIPS
from tasks.runtime.context import StageContext
from tasks.runtime.draft import Draft
from tasks.runtime.settings import DeviceSettings
from tasks.runtime.stage_cache import Stage, StageCache
from tasks.scoring.chosen_clips import find_chosen_clips
from tasks.scoring.clips import find_clips
from tasks.training.stored_texts import content_files

Row = dict[str, Any]

REVIEWED = Stage("reviewed clips", version=1, result_type=str)
_READ_TABLES = ("reviews", "best_clips", "video_similarity", "segments", "captions")
_RIGHT_PAIRS = """
    SELECT video_id, exercise_id, reviews.start_seconds AS marked_start, reviews.end_seconds AS marked_end,
        clip.start_seconds, clip.end_seconds, clip.score, clip.text, pair.score AS similarity
    FROM reviews LEFT JOIN best_clips AS clip USING (video_id, exercise_id)
    LEFT JOIN video_similarity AS pair USING (video_id, exercise_id)
    WHERE verdict = 'right' ORDER BY video_id, exercise_id
"""
_PARTS = """
    SELECT video_id, start_seconds, end_seconds, text FROM {}
    SEMI JOIN (FROM reviews WHERE verdict = 'right') USING (video_id) ORDER BY video_id, {}
"""


def find_all_clips(context: StageContext, scored: Draft, settings: DeviceSettings) -> Draft:
    clipped, cache = find_clips(context, scored, settings), StageCache(context.lake)
    manifest, name = clipped.manifest, REVIEWED_CLIPS.name
    if manifest.model is None or not row_count(context.lake, manifest.tables["reviews"]):
        return clipped.extended(tables={name: write_rows(context.lake, REVIEWED_CLIPS, [])})
    inputs = [manifest.model.path, content_files(manifest.tables), *(manifest.tables[each] for each in _READ_TABLES)]
    file = cache.once(
        REVIEWED, inputs, partial(_write_clips, context, manifest, settings.device), context.lake.is_intact
    )
    return clipped.extended(cache.records, {name: file})


def _write_clips(context: StageContext, manifest: Manifest, device: str) -> str:
    with working_database(context.lake) as database:
        database.execute(tables_sql(context.lake.root, manifest.tables))
        queries = (_RIGHT_PAIRS, _PARTS.format("segments", "segment_index"), _PARTS.format("captions", "cue_index"))
        pairs, segments, cues = (pa.table(database.sql(query)).to_pylist() for query in queries)
    unstored = {(row["video_id"], row["exercise_id"]): row for row in pairs if row["score"] is None}
    if unstored:
        found, _ = find_chosen_clips(context.lake, manifest, list(unstored), device, context.progress)
        for pair, (clip, similarity) in found.items():
            unstored[pair].update(clip._asdict(), similarity=similarity)
    segments_of, cues_of = (map_reduce(rows, itemgetter("video_id")) for rows in (segments, cues))
    clips = (_as_marked(row, segments_of[row["video_id"]], cues_of.get(row["video_id"], [])) for row in pairs)
    return write_rows(context.lake, REVIEWED_CLIPS, clips)


def _as_marked(pair: Row, segments: Sequence[Row], cues: Sequence[Row]) -> Row:
    has_marked_times = pair["marked_start"] is not None
    start = pair["marked_start" if has_marked_times else "start_seconds"]
    end = pair["marked_end" if has_marked_times else "end_seconds"]
    text = pair["text"]
    if (start, end) != (pair["start_seconds"], pair["end_seconds"]):
        text = " ".join(cue["text"] for cue in cues if cue["start_seconds"] < end and start < cue["end_seconds"])
    middle = (start + end) / 2
    return {
        **pair,
        "segment_index": sum(segment["start_seconds"] <= middle for segment in segments[1:]),
        "start_seconds": start,
        "end_seconds": end,
        "text": text,
        "has_marked_times": has_marked_times,
    }
