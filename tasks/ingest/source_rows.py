"""The end of one source's ingest: its new rows, or its earlier ones if the new ones cannot be trusted."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
from more_itertools import chunked

from storage.answer_keys import with_earlier_keys
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import KeptRows, read_rows, writing
from storage.tables import ANSWER_KEYS, EXERCISES, FAILURES, PLACES, SOURCE_TABLES, VIDEO_PARTS, VIDEOS
from tasks.ingest.carry_over import carry_over, keep_all, only_failure, without_hidden
from tasks.ingest.courses import in_course
from tasks.ingest.exercises import Exercises
from tasks.ingest.kept_videos import KeptVideos
from tasks.ingest.losses import sudden_loss
from tasks.ingest.origins import ORIGIN_TABLES, VIDEO_FILES, name_files, place_rows, unreadable_files, video_file_rows
from tasks.ingest.video import Video
from tasks.runtime.draft import Draft, StageRecord
from tasks.runtime.failures import Failure, storable
from tasks.runtime.settings import LossSettings
from tasks.runtime.stage_cache import log
from tasks.sources.http.crawl import Crawl
from tasks.sources.records import SOURCE_STAGE, KeyMoment, Listing
from venet.captions.cues import Cue
from venet.captions.sentences import Sentence
from venet.segments import Segment
from venet.text.addresses import without_secrets

VIDEOS_PER_WRITE = 100
_KEPT = "In {source}, the earlier rows of {files} were kept, since that cannot be read. To drop them, delete it."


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
    """For a crawled source, those that it was given."""
    earlier: TableFiles | None = None
    """The rows to go back to, if the fresh ones turn out to be worse."""
    hidden_ids: Collection[str] = ()
    """The items that it had, and that their platform now hides. They go whatever else is kept, and are no loss."""


def store_rows(
    listing: Listing,
    kept: KeptVideos,
    videos: Sequence[Video],
    exercises: Exercises,
    earlier: TableFiles | None,
    crawl: Crawl,
    settings: LossSettings,
    is_alone: bool,
) -> SourceRows:
    """The stage `store rows`. A source that has lost too much keeps its `earlier` rows.

    If a loss is allowed, and this is the only source that the run reads, a file that was emptied counts as meant.
    """
    lake = crawl.cache.lake
    source = listing.source
    files = _write_rows(lake, listing, kept.rows, videos, exercises)
    kept.remember(files, videos)
    log.info(f"Stored the rows of {len(listing.videos):,} videos and {exercises.count:,} exercises.")
    notices = [*crawl.notices, *(notice for video in videos for notice in video.notices)]
    crawl_settings = crawl.settings.model_dump(mode="json", exclude_unset=True) if listing.is_crawled else None
    rows = SourceRows(source, files, crawl.cache.records, notices, is_fresh=True, crawl_settings=crawl_settings)
    if not earlier:
        return rows

    earlier, hidden_ids = without_hidden(lake, earlier, listing.hidden_ids)
    unreadable = {*listing.unreadable, *(name for video in videos for name in unreadable_files(video))}
    if settings.allow_loss and is_alone:
        unreadable = {name for name in unreadable if not _is_empty(Path(source), name)}
    files, kept_files = carry_over(lake, listing, unreadable, earlier, files)
    files[ANSWER_KEYS.name] = with_earlier_keys(lake, exercises.keys_file, files, earlier)
    if kept_files:
        notices.append(_KEPT.format(files=name_files(sorted(kept_files)), source=source))
    rows = replace(rows, files=files, notices=notices, earlier=earlier, hidden_ids=hidden_ids)
    loss = None if settings.allow_loss else sudden_loss(lake, source, earlier, files, settings.max_lost_share)
    return kept_rows(lake, rows, loss) if loss else rows


def kept_rows(lake: Lake, fresh: SourceRows, loss: Failure) -> SourceRows:
    """A source's earlier rows in place of the fresh ones, whose failures may explain the loss."""
    assert fresh.earlier
    log.warning(loss.reason)
    kept = keep_all(lake, fresh.earlier, loss, causes=read_rows(lake, fresh.files["failures"]))
    return replace(fresh, files=kept, notices=[*fresh.notices, loss.reason], is_fresh=False, is_held=True)


def hold_rows(error: Exception, source: str, earlier: TableFiles | None, crawl: Crawl) -> SourceRows:
    """The stage `hold rows`, for a source that the lake knows and that cannot be read tonight."""
    lake = crawl.cache.lake
    state = "its earlier rows were kept until you drop it with `venet forget`" if earlier else "it has no rows"
    failure = Failure(source, SOURCE_STAGE, storable(f"{source} cannot be reached, so {state}. {error}"), True)
    log.warning(failure.reason)
    files = keep_all(lake, earlier, failure) if earlier else only_failure(lake, failure)
    return SourceRows(source, files, crawl.cache.records, [failure.reason], is_held=True)


def _is_empty(source: Path, name: str) -> bool:
    file = source / name if source.is_dir() else source
    return file.is_file() and not file.stat().st_size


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
    extended.hidden_ids += (in_course(manifest.courses.get(rows.source), each) for each in rows.hidden_ids)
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


def _write_rows(
    lake: Lake, listing: Listing, kept: KeptRows | None, videos: Sequence[Video], exercises: Exercises
) -> TableFiles:
    source = listing.source
    files = {EXERCISES.name: exercises.file, ANSWER_KEYS.name: exercises.keys_file}
    tables = [table for table in (*SOURCE_TABLES, *ORIGIN_TABLES) if table is not EXERCISES]
    with writing(lake, tables, into=files, kept=kept) as writers:
        writers[PLACES.name].add_rows(place_rows(listing))
        writers[VIDEO_FILES.name].add_rows(video_file_rows(videos))
        for name in ("topics", "links", "coviews"):
            writers[name].add_rows({**row, "source": source} for row in getattr(listing, name))
        writers["marks"].add_rows({**row, "source": source} for row in listing.reviews)
        writers["failures"].add_rows(_failure_rows(listing.failures, source))
        for some in chunked(videos, VIDEOS_PER_WRITE):
            for name, rows in video_tables(some, source).items():
                writers[name].add_table(rows)
        writers["failures"].add_rows(_failure_rows(exercises.failures, source))
    return files


def _video_row(video: Video, source: str) -> dict[str, Any]:
    record = video.record
    words = video.words
    media_path = record.media.name if record.media and record.media not in video.unfetched else record.media_url
    return {
        **vars(record),
        "duration_seconds": video.duration_seconds,
        "caption_origin": words.origin,
        "has_estimated_times": words.are_estimated,
        "language": record.language or words.language,
        "media_path": media_path and without_secrets(media_path),
        "source": source,
    }


def _failure_rows(failures: Iterable[Failure], source: str) -> list[dict[str, Any]]:
    return [failure.row(source) for failure in failures]
