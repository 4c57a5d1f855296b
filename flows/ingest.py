"""The `ingest` flow: one source's videos and exercises become that source's rows in a draft."""

from typing import Any

import pyarrow as pa
from prefect import flow
from prefect.futures import as_completed
from prefect.task_runners import ThreadPoolTaskRunner

from flows.progress import showing_progress
from flows.settings import Settings, load_settings
from flows.steps import step
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import writing
from storage.tables import SOURCE_TABLES
from tasks.draft import Draft
from tasks.exercises import write_exercises
from tasks.media import MediaSettings, MediaStages
from tasks.media_pool import MediaPool, usable_cores
from tasks.source_rows import keep_unreachable, write_listed_rows
from tasks.sources import list_source
from tasks.sources.records import Listing, VideoRecord
from tasks.videos import VideoProcessor, batches
from tasks.work import Work
from venet.errors import VenetError
from venet.video.scenes import AbmSettings

# Each worker may hold a Whisper model, so memory runs out before cores do.
MOST_DEFAULT_WORKERS = 4


def _process_batch(processor: VideoProcessor, records: list[VideoRecord], label: str) -> dict[str, pa.Table]:
    return processor.process(records)


parse_exercises = step(write_exercises, "exercises")
process_videos = step(_process_batch, "video", run_name="video {label}")


@flow(name="ingest", flow_run_name="ingest {source}", persist_result=False)
def ingest(source: str, draft: Draft, settings: dict[str, Any]) -> Draft:
    chosen = load_settings(settings)
    lake, sources = Lake(chosen.lake), draft.manifest.sources
    work = Work(lake, draft.stages)
    try:
        with work.timed("source"):
            listing = list_source(source, lake.root, chosen.language)
    except OSError as error:
        if source not in sources:
            raise VenetError(f"{source} cannot be read: {error.strerror}. Check its permissions.") from error
        sources[source] = keep_unreachable(lake, source, sources[source], error)
    else:
        sources[source] = _process(listing, work, chosen)
    return draft


def bounded_runner(settings: Settings) -> ThreadPoolTaskRunner[Any]:
    return ThreadPoolTaskRunner(max_workers=_workers(settings))


def _process(listing: Listing, work: Work, settings: Settings) -> TableFiles:
    files: TableFiles = {}
    processes = max(1, min(_workers(settings), sum(bool(video.media) for video in listing.videos)))
    with (
        showing_progress() as progress,
        writing(work.lake, SOURCE_TABLES, into=files) as writers,
        MediaPool(processes) as pool,
    ):
        write_listed_rows(listing, writers)
        parse_exercises(listing, work, writers, progress)
        stages = MediaStages(work, pool, _media_settings(settings))
        processor = VideoProcessor(listing, work, stages, settings.segment_words)
        sizes = {
            process_videos.submit(processor, batch, _label(batch)): len(batch) for batch in batches(listing.videos)
        }
        done = 0
        progress("videos", done, len(listing.videos))
        for future in as_completed(list(sizes)):
            done += sizes[future]
            progress("videos", done, len(listing.videos))
        for future in sizes:  # in the listing's order, so that the same rows give the same file
            for name, rows in future.result().items():
                writers[name].add_table(rows)
    return files


def _workers(settings: Settings) -> int:
    return settings.workers or min(usable_cores(), MOST_DEFAULT_WORKERS)


def _label(batch: list[VideoRecord]) -> str:
    return batch[0].video_id + (f" and {len(batch) - 1} more" if len(batch) > 1 else "")


def _media_settings(settings: Settings) -> MediaSettings:
    return MediaSettings(
        abm=AbmSettings(settings.abm_match_score, settings.abm_missing_share, settings.min_scene_seconds),
        transcribe=settings.transcribe,
        whisper_model=settings.whisper_model,
        language=settings.language,
        device=settings.device,
        timeout_seconds=settings.media_timeout_seconds,
    )
