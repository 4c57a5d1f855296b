"""The graph before the merge: what the lake is told of its sources, and the reading of each."""

from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial
from operator import attrgetter

from prefect import task

from flows.runtime.calling import call_plainly, failed_with
from flows.runtime.logs import announce, loggable
from flows.runtime.remembering import memory_of, tell_sources
from flows.runtime.run import Run, threads
from storage.errors import LakeError
from storage.journal import Journal
from storage.memory import Memory
from storage.usage import noting_use
from tasks.ingest import source_rows, stages
from tasks.ingest.exercises import Exercises, read_exercises
from tasks.ingest.kept_videos import KeptVideos
from tasks.ingest.known_sources import as_remembered
from tasks.ingest.media import MediaReader
from tasks.ingest.moves import has_same_content, possible_moves
from tasks.ingest.origins import copies_in
from tasks.ingest.plan import Batch, FinishedVideos, plan_videos
from tasks.ingest.request import Request
from tasks.ingest.settings import BoardSettings, SceneSettings, SegmentSettings, SpeechSettings
from tasks.ingest.source_rows import SourceRows
from tasks.ingest.unchanged import LastReading, SourceState, unchanged_rows
from tasks.ingest.video import Video
from tasks.runtime.draft import Draft
from tasks.runtime.failures import SourceError, log_failures
from tasks.runtime.settings import LossSettings
from tasks.runtime.stage_cache import StageCache, log
from tasks.sources import dispatch
from tasks.sources.http.crawl import Crawl
from tasks.sources.http.settings import CrawlSettings
from tasks.sources.names import is_crawled
from tasks.sources.records import Listing
from venet.errors import CallError
from venet.text.languages import load_identifier


class Source:
    """One source in one run, with all that its tasks share."""

    def __init__(self, run: Run, draft: Draft, request: Request, memory: Memory, name: str) -> None:
        settings = run.settings.for_source(name, memory)
        self.name = name
        self.address = request.to_read[name]
        self.is_alone = len(request.to_read) == 1
        self.may_be_emptied = settings.allow_loss and request.are_named and self.is_alone
        """If it cannot be reached. A loss that is allowed for another source must not empty this one."""
        self.label = loggable(name)
        self.settings = settings
        self.earlier_rows = draft.manifest.sources.get(name)
        self.progress = run.context.progress
        self.cache = StageCache(run.lake, settings.retry_failed)
        self.crawl = Crawl(self.cache, settings.of(CrawlSettings), self.progress, run.youtube_pace)
        of_videos = [settings.of(each) for each in (SceneSettings, BoardSettings, SpeechSettings, SegmentSettings)]
        self.finished = FinishedVideos(self.cache, of_videos, settings.retry_failed)
        self.kept = KeptVideos(self.cache, name, self.finished.recipe)
        self.has_downloads = is_crawled(name) or settings.fetch_linked_videos
        self.state = None if self.has_downloads else SourceState(self.cache, name, [*of_videos, self.crawl.settings])
        self.count_failures = partial(Journal(run.lake).count_failures, draft.run_id)


def ingest(run: Run, start: Draft, asked: Request) -> tuple[Draft, list[SourceRows]]:
    """Tells the lake of the sources, and reads them. The draft has the earlier rows of those that it still knows."""
    memory = memory_of(run.lake)
    request = _follow_moves(run, start, memory, asked)
    new_sources = request.to_read.keys() - memory.sources.keys()
    tell_sources(run.lake, memory, request, run.settings)
    kept = as_remembered(run.lake, start, memory)
    sources = (Source(run, kept, request, memory, name) for name in request.to_read)
    return kept, [_ingest_source(run, source, is_new=source.name in new_sources) for source in sources]


def _follow_moves(run: Run, start: Draft, memory: Memory, request: Request) -> Request:
    """Gives each source that has moved its new name, in the memory and in the request."""
    stored = {memory.present_name(source): files for source, files in start.manifest.sources.items()}
    for source, path in possible_moves(run.lake, memory, request):
        if source not in memory.sources or source not in stored or path in memory.sources:
            continue
        settings = run.settings.for_source(source, memory).of(CrawlSettings).model_copy(update={"limit": None})
        with Crawl(StageCache(run.lake), settings) as crawl, suppress(SourceError, LakeError):
            if has_same_content(path, stored[source], crawl):
                announce(f"{source} has moved to {path}, which takes its place.")
                memory.move(source, path)
                request = request.after_move(source, path)
    return request


def _ingest_source(run: Run, source: Source, is_new: bool) -> SourceRows:
    """Reads one source. One that the lake knows keeps its rows when it cannot be read, and a new one fails the run."""
    is_to_be_read_anyway = source.settings.retry_failed or source.settings.allow_loss
    with source.crawl, noting_use(run.lake, source.name) as used:
        if source.state and not is_to_be_read_anyway and (last := source.state.if_unchanged(source.earlier_rows)):
            return run.call(keep_rows, source, last)
        try:
            listing = run.call(list_source, source)
            used.update(copies_in(run.lake, listing))
            source.count_failures(len(listing.failures))
            with source.cache.timed("ingest"):
                batches, exercises = _read_items(run, source, listing)
            source.count_failures(len(exercises.failures))
        except (SourceError, CallError) as error:
            if is_new:
                raise
            return run.call(hold_rows, source, error)
    rows = run.call(store_rows, source, listing, batches, exercises)
    if source.state:
        source.state.remember(listing, rows)
    return rows


def _read_items(run: Run, source: Source, listing: Listing) -> tuple[list[Batch], Exercises]:
    """Reads videos and exercises side by side.

    The threads are the window. Each takes one batch through all its stages, which bounds the downloads on disk.
    """
    media_count = sum(bool(video.media or video.complete) for video in listing.videos)
    # Local texts are read in Python, where more threads would only take turns.
    for_videos = run.placement.media_job_count if media_count or source.has_downloads else 1
    for_downloads = source.settings.downloads if source.has_downloads else 0
    with (
        threads(2) as beside,
        threads(for_videos + for_downloads) as submit,
        run.placement.media_jobs(media_count) as run_job,
        closing(source.crawl.client),  # after an error, this ends the downloads that the threads wait for
    ):
        media = MediaReader(source.cache, run_job, source.settings.media_timeout_seconds)
        exercises = beside(run.call, parse_exercises, source, listing)
        source.progress("videos", 0, len(listing.videos))
        planned = run.call(plan, source, listing)
        if any(batch.is_due for batch in planned):
            beside(load_identifier)  # `encode` needs it for these videos
        futures = [submit(_read_batch, run, source, media, batch) for batch in planned]
        done_count = len(listing.videos) - sum(len(batch.videos) for batch in planned)
        planned.clear()  # the list outlives this source, and its videos should not
        batches = []
        for future in futures:
            batch = future.result()
            batches.append(batch)
            source.count_failures(sum(len(video.failures) for video in batch.videos))
            done_count += len(batch.videos)
            source.progress("videos", done_count, len(listing.videos))
        return batches, exercises.result()


def _read_batch(run: Run, source: Source, media: MediaReader, planned: Batch) -> Batch:
    """Takes a batch through its stages: as tasks if it has work to do, and else straight from the cache."""
    listed = planned
    if any(video.record.complete for video in planned.videos):
        listed = run.call(fetch_details, planned)
    if planned.is_due and not all(map(source.finished.has_after_asking, listed.videos)):
        done = _through_stages(run.call, source, media, listed)
        for before, after in zip(listed.videos, done.videos, strict=True):
            source.finished.add(before, after)
    else:
        done = listed  # it stays the result of the task that made it, which so keeps its edge to `store rows`
        done.videos = _through_stages(call_plainly, source, media, listed).videos
    for video in done.videos:
        for file in video.record.files:
            file.release()
    return done


def _through_stages(call: Callable[..., Batch], source: Source, media: MediaReader, listed: Batch) -> Batch:
    fetched = call(fetch_video, listed) if _any(stages.has_files_to_fetch, listed) else listed
    scanned = call(scenes, source, media, fetched) if _any(stages.has_pictures, fetched) else fetched
    spoken = call(captions, source, fetched) if _any(stages.has_caption_files, fetched) else fetched
    if _any(stages.needs_transcribing, spoken, scanned):
        spoken = call(transcribe, source, media, spoken, scanned)
    told = spoken if _any(stages.tells_script, spoken) else scanned
    seen = call(board, source, media, scanned, told) if _any(stages.has_scenes, scanned) else scanned
    return call(segments, source, seen, spoken)


@task(name="keep rows", task_run_name="keep rows {source.label}")
def keep_rows(source: Source, last: LastReading) -> SourceRows:
    return unchanged_rows(source.cache, source.name, last)


@task(name="list source", task_run_name="list source {source.label}")
def list_source(source: Source) -> Listing:
    return dispatch.list_source(source.address, source.crawl)


@task(name="plan", task_run_name="plan {source.label}")
def plan(source: Source, listing: Listing) -> list[Batch]:
    return plan_videos(listing.videos, source.finished, source.kept)


@task(name="parse exercises", task_run_name="parse exercises {source.label}")
def parse_exercises(source: Source, listing: Listing) -> Exercises:
    return read_exercises(listing, source.crawl, source.progress)


@task(name="fetch details", task_run_name="fetch details {planned.name}")
def fetch_details(planned: Batch) -> Batch:
    def fetch(video: Video) -> Video:
        detailed = stages.fetch_details(video)
        if not detailed.failures:
            log.info(f'{video.record.video_id} is "{detailed.record.title}".')
        return detailed

    return _apply(fetch, planned)


@task(name="fetch video", task_run_name="fetch video {listed.name}")
def fetch_video(listed: Batch) -> Batch:
    return _apply(stages.fetch_files, listed)


@task(name="scenes", task_run_name="scenes {fetched.name}")
def scenes(source: Source, media: MediaReader, fetched: Batch) -> Batch:
    return _apply(partial(stages.find_scenes, media=media, settings=source.settings.of(SceneSettings)), fetched)


@task(name="board", task_run_name="board {scanned.name}")
def board(source: Source, media: MediaReader, scanned: Batch, spoken: Batch) -> Batch:
    settings = source.settings.of(BoardSettings)
    return _apply(lambda video, said: stages.read_boards(video, media, settings, said), scanned, spoken)


@task(name="captions", task_run_name="captions {fetched.name}")
def captions(source: Source, fetched: Batch) -> Batch:
    return _apply(partial(stages.read_caption_files, cache=source.cache), fetched)


@task(name="transcribe", task_run_name="transcribe {captioned.name}")
def transcribe(source: Source, media: MediaReader, captioned: Batch, scanned: Batch) -> Batch:
    settings = source.settings.of(SpeechSettings)
    return _apply(partial(stages.transcribe, media=media, settings=settings), captioned, scanned)


@task(name="segments", task_run_name="segments {seen.name}")
def segments(source: Source, seen: Batch, spoken: Batch) -> Batch:
    settings = source.settings.of(SegmentSettings)
    return _apply(partial(stages.cut_segments, cache=source.cache, settings=settings), seen, spoken)


@task(name="store rows", task_run_name="store rows {source.label}")
def store_rows(source: Source, listing: Listing, batches: Sequence[Batch], exercises: Exercises) -> SourceRows:
    # In an order that does not depend on what was due, so that the same rows give the same file.
    videos = sorted((video for batch in batches for video in batch.videos), key=attrgetter("position"))
    settings = source.settings.of(LossSettings)
    return source_rows.store_rows(
        listing, source.kept, videos, exercises, source.earlier_rows, source.crawl, settings, source.is_alone
    )


@task(name="hold rows", task_run_name="hold rows {source.label}")
def hold_rows(source: Source, error: Exception) -> SourceRows:
    return source_rows.hold_rows(
        error, source.name, None if source.may_be_emptied else source.earlier_rows, source.crawl
    )


def _any(condition: Callable[..., bool], *batches: Batch) -> bool:
    return any(map(condition, *(batch.videos for batch in batches)))


def _apply(stage: Callable[..., Video], *batches: Batch) -> Batch:
    """Applies a stage to each video, as each of `batches` has it. If every video fails, the task ends Failed.

    The run goes on all the same, and each video carries its failures to the table of that name.
    """
    videos = []
    failures = []
    failed_count = 0
    for inputs in zip(*(batch.videos for batch in batches), strict=True):
        video = stage(*inputs)
        new_failures = [each for each in video.failures if not any(each in before.failures for before in inputs)]
        videos.append(video)
        failures += new_failures
        failed_count += bool(new_failures)
    log_failures(failures)
    return failed_with(Batch(videos), failures[0].reason) if failed_count == len(videos) else Batch(videos)
