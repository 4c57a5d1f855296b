"""The `ingest` flow: one source's videos and exercises become that source's rows in a draft."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import pyarrow as pa
from prefect import flow
from prefect.futures import PrefectFuture
from prefect.task_runners import ThreadPoolTaskRunner

from flows.progress import showing_progress
from flows.settings import Settings, load_settings
from flows.steps import step
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import TableWriter, writing
from storage.tables import SOURCE_TABLES
from tasks.carry_over import carry_over, keep_all, unreachable
from tasks.crawl.context import Crawl
from tasks.crawl.errors import SourceError
from tasks.draft import Draft
from tasks.exercises import write_exercises
from tasks.media import MediaSettings, MediaStages
from tasks.media_pool import MediaPool
from tasks.read_ahead import read_ahead
from tasks.sources.dispatch import list_source
from tasks.sources.names import is_crawled
from tasks.sources.records import Listing, VideoRecord
from tasks.videos import VideoProcessor, batches
from tasks.work import Work
from venet.errors import CallError
from venet.progress import Progress

# Enough that one long video holds nobody up, and few enough that a whole channel is not queued in memory.
TASKS_AHEAD = 300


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
    work = Work(lake, draft.stages)
    with showing_progress() as progress, Crawl(work, chosen, progress) as crawl:
        try:
            with work.timed("source"):
                listing = list_source(source, crawl)
            fresh = _process(listing, crawl, chosen, progress)
        except (SourceError, CallError) as error:
            if earlier is None:
                raise
            failure = unreachable(source, error)
            manifest.sources[source] = keep_all(lake, earlier, failure)
            draft.notices.append(failure.reason)
            return draft
    manifest.sources[source] = carry_over(lake, listing, earlier, fresh) if earlier else fresh
    if listing.is_crawled:
        manifest.crawl_settings[source] = chosen.to_keep()
    draft.notices += [notice for notice in crawl.notices if notice not in draft.notices]
    return draft


def bounded_runner(source: str, settings: Settings) -> ThreadPoolTaskRunner[Any]:
    """A thread holds one video's files, so this also bounds the downloads that wait for a worker."""
    for_exercises = 1
    downloads = settings.downloads if is_crawled(source) else 0
    return ThreadPoolTaskRunner(max_workers=settings.worker_count + downloads + for_exercises)


def _process(listing: Listing, crawl: Crawl, settings: Settings, progress: Progress) -> TableFiles:
    files: TableFiles = {}
    work, source = crawl.work, listing.source
    media_count = sum(bool(video.media or video.complete) for video in listing.videos)
    with (
        writing(work.lake, SOURCE_TABLES, into=files) as writers,
        MediaPool(max(1, min(settings.worker_count, media_count))) as pool,
    ):
        for name, rows in (("topics", listing.topics), ("links", listing.links), ("coviews", listing.coviews)):
            writers[name].add_rows({**row, "source": source} for row in rows)
        writers["failures"].add_rows(failure.row(source) for failure in listing.failures)
        stages = MediaStages(work, pool, _media_settings(settings))
        processor = VideoProcessor(source, work, stages, settings.segment_words)
        exercises = parse_exercises.submit(listing, work, writers["exercises"], settings.downloads, progress)
        unresolved: set[PrefectFuture[Any]] = {exercises}
        try:
            _write_videos(listing.videos, processor, writers, unresolved, progress)
            writers["failures"].add_rows(failure.row(source) for failure in exercises.result())
        except Exception:
            crawl.client.close()
            for future in unresolved:
                future.wait()
            raise
    return files


def _write_videos(
    videos: list[VideoRecord],
    processor: VideoProcessor,
    writers: Mapping[str, TableWriter],
    unresolved: set[PrefectFuture[Any]],
    progress: Progress,
) -> None:
    def submitted() -> Iterator[tuple[PrefectFuture[dict[str, pa.Table]], int]]:
        for batch in batches(videos):
            future = process_videos.submit(partial(processor.process, batch), _label(batch))
            unresolved.add(future)
            yield future, len(batch)

    done = 0
    progress("videos", done, len(videos))
    for future, size in read_ahead(submitted(), TASKS_AHEAD):  # in order, so that the same rows give the same file
        for name, rows in future.result().items():
            writers[name].add_table(rows)
        unresolved.remove(future)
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
