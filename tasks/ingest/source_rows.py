"""The end of one source's ingest: its new rows, or its earlier ones if the new ones cannot be trusted."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple

import pyarrow as pa
from more_itertools import chunked

from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import read_rows, write_rows, writing
from storage.tables import EXERCISES, FAILURES, PLACES, SOURCE_TABLES, VIDEO_PARTS, VIDEOS
from tasks.ingest.carry_over import carry_over, drop_all, keep_all, sudden_loss, unreachable
from tasks.ingest.exercises import Exercises
from tasks.ingest.video import Video
from tasks.runtime.draft import Draft, StageRecord
from tasks.runtime.failures import Failure, storable
from tasks.runtime.settings import LossSettings
from tasks.runtime.stage_cache import log
from tasks.sources.http.crawl import Crawl
from tasks.sources.records import KeyMoment, Listing
from venet.captions.cues import Cue
from venet.captions.sentences import Sentence
from venet.segments import Segment

VIDEOS_PER_WRITE = 100


@dataclass(frozen=True)
class SourceRows:
    """The files that hold one source's rows after this run."""

    source: str
    files: TableFiles
    stages: dict[str, StageRecord]
    notices: Sequence[str] = ()
    is_fresh: bool = False
    is_held: bool = False
    """The earlier rows were kept, since the source could not be reached or had lost too much."""
    crawl_settings: dict[str, Any] | None = None
    """For a crawled source, those that later runs keep."""


def store_rows(
    listing: Listing,
    videos: Sequence[Video],
    exercises: Exercises,
    earlier: TableFiles | None,
    crawl: Crawl,
    settings: LossSettings,
) -> SourceRows:
    """The stage `store rows`. A source that has lost too much keeps its `earlier` rows."""
    lake = crawl.cache.lake
    stages = crawl.cache.records
    source = listing.source
    files = _write_rows(lake, listing, videos, exercises)
    if earlier:
        files = carry_over(lake, listing, earlier, files)
        loss = None if settings.allow_loss else sudden_loss(lake, source, earlier, files, settings.max_lost_share)
        if loss:
            log.warning(loss.reason)
            kept = keep_all(lake, earlier, loss, causes=read_rows(lake, files["failures"]))
            return SourceRows(source, kept, stages, [*crawl.notices, loss.reason], is_held=True)
    files = {**files, PLACES.name: write_rows(lake, PLACES, _place_rows(listing))}
    log.info(f"Stored the rows of {len(listing.videos):,} videos and {exercises.count:,} exercises.")
    crawl_settings = crawl.settings.to_keep() if listing.is_crawled else None
    notices = [*crawl.notices, *(notice for video in videos for notice in video.notices)]
    return SourceRows(source, files, stages, notices, is_fresh=True, crawl_settings=crawl_settings)


def hold_rows(error: Exception, source: str, earlier: TableFiles, crawl: Crawl, settings: LossSettings) -> SourceRows:
    """The stage `hold rows`, for a source that the lake knows and that cannot be read tonight."""
    lake = crawl.cache.lake
    stages = crawl.cache.records
    if settings.allow_loss:
        log.warning(f"{source} has no rows now, since its loss was allowed.")
        return SourceRows(source, drop_all(lake, source, error), stages)
    failure = unreachable(source, error)
    log.warning(failure.reason)
    return SourceRows(source, keep_all(lake, earlier, failure), stages, [failure.reason], is_held=True)


def with_source_rows(draft: Draft, rows: SourceRows) -> Draft:
    extended = draft.extended(rows.stages, notices=rows.notices)
    manifest = extended.manifest
    manifest.sources[rows.source] = rows.files
    if rows.is_fresh:
        manifest.read_at[rows.source] = draft.started_at
    if rows.crawl_settings is not None:
        manifest.crawl_settings[rows.source] = rows.crawl_settings
    if rows.is_held:
        extended.held_sources.append(rows.source)
    return extended


def video_tables(videos: Sequence[Video], source: str) -> dict[str, pa.Table]:
    """The rows of each table that videos fill."""
    failures = _failure_rows((failure for video in videos for failure in video.failures), source)
    kept = [video for video in videos if not video.is_dropped]
    segments = _part_columns(kept, "segment_index", Segment, attrgetter("segments"))
    segments["board_text"] = [
        video.board_texts.get(segment.keyframe_path or "") for video in kept for segment in video.segments
    ]
    parts = {
        "captions": _part_columns(kept, "cue_index", Cue, attrgetter("words.cues")),
        "sentences": _part_columns(kept, "sentence_index", Sentence, attrgetter("sentences")),
        "segments": segments,
        "key_moments": _part_columns(kept, "moment_index", KeyMoment, attrgetter("record.key_moments")),
    }
    return {
        VIDEOS.name: pa.Table.from_pylist([_video_row(video, source) for video in kept], VIDEOS.arrow_schema),
        **{table.name: pa.Table.from_pydict(parts[table.name], table.arrow_schema) for table in VIDEO_PARTS},
        FAILURES.name: pa.Table.from_pylist(failures, FAILURES.arrow_schema),
    }


def _part_columns(
    videos: Sequence[Video], index_column: str, kind: type[NamedTuple], parts_of: Callable[[Video], Sequence[Any]]
) -> dict[str, list[Any]]:
    """The columns for one kind of part, such as cues. A catalog has millions, so no row is made for each."""
    parts = [part for video in videos for part in parts_of(video)]
    return {
        "video_id": [video.record.video_id for video in videos for _ in parts_of(video)],
        index_column: [position for video in videos for position in range(len(parts_of(video)))],
        **{name: [*map(attrgetter(name), parts)] for name in kind._fields},
    }


def _write_rows(lake: Lake, listing: Listing, videos: Sequence[Video], exercises: Exercises) -> TableFiles:
    source = listing.source
    files = {EXERCISES.name: exercises.file}
    with writing(lake, [table for table in SOURCE_TABLES if table is not EXERCISES], into=files) as writers:
        for name in ("topics", "links", "coviews"):
            writers[name].add_rows({**row, "source": source} for row in getattr(listing, name))
        writers["marks"].add_rows({**row, "source": source} for row in listing.reviews)
        writers["failures"].add_rows(_failure_rows(listing.failures, source))
        for some in chunked(videos, VIDEOS_PER_WRITE):
            for name, rows in video_tables(some, source).items():
                writers[name].add_table(rows)
        writers["failures"].add_rows(_failure_rows(exercises.failures, source))
    return files


def _place_rows(listing: Listing) -> list[dict[str, str]]:
    places = {
        **{("videos", video.video_id): video.media.name for video in listing.videos if video.media},
        **{("exercises", exercise.exercise_id): exercise.place for exercise in listing.exercises},
        **listing.places,
    }
    return [{"table": table, "item_id": ids, "place": storable(place)} for (table, ids), place in places.items()]


def _video_row(video: Video, source: str) -> dict[str, Any]:
    record = video.record
    words = video.words
    return {
        **vars(record),
        "duration_seconds": video.duration_seconds,
        "caption_origin": words.origin,
        "has_estimated_times": words.are_estimated,
        "language": record.language or words.language,
        "media_path": record.media.name if record.media and record.media not in video.unfetched else None,
        "source": source,
    }


def _failure_rows(failures: Iterable[Failure], source: str) -> list[dict[str, Any]]:
    return [failure.row(source) for failure in failures]
