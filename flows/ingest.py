"""The graph before the merge, for one source. The `ingest` flow runs just that."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

from prefect import flow

from flows.runtime.run import Run, start_run, threads
from flows.runtime.steps import Step
from flows.runtime.video_steps import Batch, VideoStep
from flows.settings import Settings, load_settings
from storage.journal import Journal
from tasks.ingest import merging as _merging
from tasks.ingest import source_rows as _source_rows
from tasks.ingest import video_stages as _video_stages
from tasks.ingest import word_stages as _word_stages
from tasks.ingest.batches import batches
from tasks.ingest.exercises import Exercises, read_exercises
from tasks.ingest.media import MediaReader
from tasks.ingest.settings import BoardSettings, LossSettings, SceneSettings, SegmentSettings, SpeechSettings
from tasks.ingest.source_rows import SourceRows
from tasks.runtime.draft import Draft
from tasks.runtime.stage_cache import StageCache
from tasks.sources import dispatch
from tasks.sources.http.context import Crawl
from tasks.sources.http.errors import SourceError
from tasks.sources.http.settings import CrawlSettings
from tasks.sources.names import is_crawled
from tasks.sources.records import Listing
from venet.errors import CallError

list_source = Step(dispatch.list_source, "list source")
parse_exercises = Step(read_exercises, "parse exercises")
fetch_details = VideoStep(_video_stages.fetch_details, "fetch details")
fetch_video = VideoStep(_video_stages.fetch_files, "fetch video")
scenes = VideoStep(_video_stages.find_scenes, "scenes")
board = VideoStep(_video_stages.read_boards, "board")
captions = VideoStep(_word_stages.read_caption_files, "captions")
transcribe = VideoStep(_word_stages.transcribe, "transcribe")
segments = VideoStep(_video_stages.cut_segments, "segments")
store_rows = Step(_source_rows.store_rows, "store rows")
hold_rows = Step(_source_rows.hold_rows, "hold rows")
merge = Step(_merging.merge, "merge")


@flow(name="ingest", flow_run_name="ingest {source}", persist_result=False)
def ingest(source: str, draft: Draft, settings: dict[str, Any]) -> Draft:
    """Add one source's rows to a draft, without merging or publishing. The caller holds the lake's lock."""
    with start_run(load_settings(settings), takes_lock=False) as run:
        return _source_rows.with_source_rows(draft, ingest_source(run, draft, source))


def ingest_source(run: Run, draft: Draft, source: str) -> SourceRows:
    """A source that the lake knows keeps its rows when it cannot be read. A new one fails the run."""
    settings, earlier = run.settings.for_source(source, draft.manifest), draft.manifest.sources.get(source)
    cache = StageCache(run.lake, settings.retry_failed)
    count_failures = partial(Journal(run.lake).count_failures, draft.run_id)
    with Crawl(cache, settings.of(CrawlSettings), run.context.progress, run.youtube_pace) as crawl:
        try:
            listing = list_source.on(source)(source, crawl)
            count_failures(len(listing.failures))
            with cache.timed("ingest"):
                videos, exercises = _read_items(run, listing, crawl, settings, count_failures)
            count_failures(len(exercises.failures))
        except (SourceError, CallError) as error:
            if earlier is None:
                raise
            return hold_rows.on(source)(error, source, earlier, crawl, settings.of(LossSettings))
    return store_rows.on(source)(listing, videos, exercises, earlier, crawl, settings.of(LossSettings))


def _read_video(listed: Batch, media: MediaReader, settings: Settings) -> Batch:
    fetched = fetch_video(fetch_details(listed), cache=media.cache)
    scanned = scenes(fetched, media=media, settings=settings.of(SceneSettings))
    seen = board(scanned, media=media, settings=settings.of(BoardSettings))
    captioned = captions(fetched, cache=media.cache)
    heard = transcribe(captioned, scanned, media=media, settings=settings.of(SpeechSettings))
    cut = segments(seen, heard, cache=media.cache, settings=settings.of(SegmentSettings))
    _video_stages.release_files(cut)
    return cut


def _read_items(
    run: Run, listing: Listing, crawl: Crawl, settings: Settings, count_failures: Callable[[int], None]
) -> tuple[list[Batch], Exercises]:
    """Videos and exercises side by side. A thread holds one video's files, which bounds the downloads that wait."""
    _, progress, workers = run.context
    for_downloads, for_exercises = settings.downloads if is_crawled(listing.source) else 0, 1
    media_count = sum(bool(video.media or video.complete) for video in listing.videos)
    with (
        threads(workers.thread_count + for_downloads + for_exercises) as submit,
        run.media_runner(media_count) as runner,
        closing(crawl.client),  # after an error, this ends the downloads that the threads wait for
    ):
        media = MediaReader(crawl.cache, runner, settings.media_timeout_seconds)
        exercises = submit(parse_exercises.on(listing.source), listing, crawl, progress)
        futures = [submit(_read_video, Batch.of(each, listing), media, settings) for each in batches(listing.videos)]
        videos, done_count = [], 0
        progress("videos", done_count, len(listing.videos))
        for future in futures:  # in order, so that the same rows give the same file
            videos.append(batch := future.result())
            count_failures(sum(len(video.failures) for video in batch))
            done_count += len(batch)
            progress("videos", done_count, len(listing.videos))
        return videos, exercises.result()
