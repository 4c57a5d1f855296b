"""The `ingest` flow: one source's videos and exercises become that source's rows in a draft."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
from prefect import flow

from flows.cluster import Cluster, workers_for
from flows.progress import showing_progress
from flows.settings import Settings, load_settings
from flows.steps import Submit, step, threads
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import TableWriter, read_rows, writing
from storage.tables import SOURCE_TABLES
from tasks.carry_over import carry_over, drop_all, keep_all, sudden_loss, unreachable
from tasks.crawl.context import Crawl
from tasks.crawl.errors import SourceError
from tasks.draft import Draft
from tasks.exercises import write_exercises
from tasks.failures import Failure
from tasks.media import MediaSettings, MediaStages
from tasks.media_pool import MediaPool, MediaRunner
from tasks.read_ahead import read_ahead
from tasks.sources.dispatch import list_source
from tasks.sources.names import is_crawled
from tasks.sources.records import Listing, VideoRecord
from tasks.videos import VideoProcessor, batches
from tasks.work import Work
from tasks.workers import Workers
from venet.errors import CallError
from venet.progress import Progress

# Enough that one long video holds nobody up, and few enough that a whole channel is not queued in memory.
TASKS_AHEAD = 300
THREADS_FOR_EXERCISES = 1


def _process_batch(process: Callable[[], dict[str, pa.Table]], label: str) -> dict[str, pa.Table]:
    """The records are inside `process`, where Prefect does not walk through them."""
    return process()


parse_exercises = step(write_exercises, "exercises")
process_videos = step(_process_batch, "video", run_name="video {label}")


@flow(name="ingest", flow_run_name="ingest {source}", persist_result=False)
def ingest(source: str, draft: Draft, settings: dict[str, Any]) -> Draft:
    manifest = draft.manifest
    chosen = load_settings(settings).for_source(source, manifest)
    lake, earlier = Lake(chosen.lake), manifest.sources.get(source)
    work = Work(lake, draft.stages, chosen.retry_failed)
    with showing_progress() as progress, workers_for(chosen) as workers, Crawl(work, chosen, progress) as crawl:
        try:
            with work.timed("source"):
                listing = list_source(source, crawl)
            with work.timed("ingest"):
                fresh = _process(listing, crawl, chosen, progress, workers)
        except (SourceError, CallError) as error:
            if earlier is None:
                raise
            if not chosen.allow_loss:
                return _hold(lake, draft, unreachable(source, error))
            manifest.sources[source] = drop_all(lake, source, error)
            return draft
    draft.notices += [notice for notice in crawl.notices if notice not in draft.notices]
    if earlier:
        fresh = carry_over(lake, listing, earlier, fresh)
        if not chosen.allow_loss and (loss := sudden_loss(lake, source, earlier, fresh)):
            return _hold(lake, draft, loss, read_rows(lake, fresh["failures"]))
    manifest.sources[source], manifest.read_at[source] = fresh, draft.started_at
    if listing.is_crawled:
        manifest.crawl_settings[source] = chosen.to_keep()
    return draft


def _hold(lake: Lake, draft: Draft, failure: Failure, causes: Sequence[dict[str, Any]] = ()) -> Draft:
    source, sources = failure.item_id, draft.manifest.sources
    sources[source] = keep_all(lake, sources[source], failure, causes)
    draft.notices.append(failure.reason)
    draft.held_sources.append(source)
    return draft


def _process(listing: Listing, crawl: Crawl, settings: Settings, progress: Progress, workers: Workers) -> TableFiles:
    files: TableFiles = {}
    work, source = crawl.work, listing.source
    at_once = max(settings.worker_count, workers.thread_count if isinstance(workers, Cluster) else 0)
    # A thread holds one video's files, so this also bounds the downloads that wait for a worker.
    thread_count = at_once + (settings.downloads if is_crawled(source) else 0) + THREADS_FOR_EXERCISES
    with (
        writing(work.lake, SOURCE_TABLES, into=files) as writers,
        threads(thread_count) as submit,
        _media_runner(listing, settings, workers) as runner,
    ):
        for name in ("topics", "links", "coviews", "reviews"):
            writers[name].add_rows({**row, "source": source} for row in getattr(listing, name))
        writers["failures"].add_rows(failure.row(source) for failure in listing.failures)
        stages = MediaStages(work, runner, _media_settings(settings))
        processor = VideoProcessor(source, work, stages, settings.segment_words)
        try:
            exercises = submit(parse_exercises, listing, work, writers["exercises"], settings.downloads, progress)
            _write_videos(listing.videos, processor, writers, submit, progress)
            writers["failures"].add_rows(failure.row(source) for failure in exercises.result())
        finally:
            crawl.client.close()  # after an error, this ends the downloads that the threads wait for
    return files


@contextmanager
def _media_runner(listing: Listing, settings: Settings, workers: Workers) -> Iterator[MediaRunner]:
    if isinstance(workers, Cluster):
        try:
            yield workers
        finally:
            workers.stop()
        return
    media_count = sum(bool(video.media or video.complete) for video in listing.videos)
    with MediaPool(max(1, min(settings.worker_count, media_count))) as pool:
        yield pool


def _write_videos(
    videos: list[VideoRecord],
    processor: VideoProcessor,
    writers: Mapping[str, TableWriter],
    submit: Submit,
    progress: Progress,
) -> None:
    def submitted() -> Iterator[tuple[Future[dict[str, pa.Table]], int]]:
        for batch in batches(videos):
            yield submit(process_videos, partial(processor.process, batch), _label(batch)), len(batch)

    done = 0
    progress("videos", done, len(videos))
    for future, size in read_ahead(submitted(), TASKS_AHEAD):  # in order, so that the same rows give the same file
        for name, rows in future.result().items():
            writers[name].add_table(rows)
        progress("videos", done := done + size, len(videos))


def _label(batch: list[VideoRecord]) -> str:
    return batch[0].video_id + (f" and {len(batch) - 1} more" if len(batch) > 1 else "")


def _media_settings(settings: Settings) -> MediaSettings:
    return MediaSettings(
        abm=settings.abm,
        transcribe=settings.transcribe,
        whisper_model=settings.whisper_model,
        whisper_engine=settings.whisper_engine,
        read_board=settings.read_board,
        language=settings.language,
        device=settings.device,
        timeout_seconds=settings.media_timeout_seconds,
    )
