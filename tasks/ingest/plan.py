"""What a refresh has to do: which videos of a source are due.

The plan decides which videos get tasks, and which keep their rows. Every other video goes through its stages, and each
stage asks the cache for itself, so one that is wrongly taken for finished still gets the right rows.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from more_itertools import chunked, partition

from storage.cache import cache_key
from tasks.ingest.kept_videos import KeptVideos
from tasks.ingest.media import BOARD, EMBEDDED_CAPTIONS, HEADING, SCENES, SPEECH, THUMBNAIL
from tasks.ingest.stages import CAPTIONS, SEGMENTS, fetch_details
from tasks.ingest.video import Video
from tasks.runtime.failures import FetchError
from tasks.runtime.settings import StageSettings
from tasks.runtime.stage_cache import Stage, StageCache, log
from tasks.sources.files import LocalFile
from tasks.sources.http.downloads import Download
from tasks.sources.records import VideoRecord
from venet.errors import InputError

FINISHED = Stage("finished videos", version=1, result_type=bool)
VIDEO_STAGES = (SCENES, THUMBNAIL, BOARD, HEADING, CAPTIONS, EMBEDDED_CAPTIONS, SPEECH, SEGMENTS)
VIDEOS_PER_TEXT_BATCH = 100


class Batch:
    """Videos that go through the stages together: one with media or requests, or many that are only local text.

    A local text takes less time than a task costs.
    """

    def __init__(self, videos: list[Video], is_due: bool = True) -> None:
        self.videos = videos
        self.is_due = is_due

    @property
    def name(self) -> str:
        """For people. An id that comes from a file's name may hold any bytes."""
        first, *others = self.videos
        printable = "".join(each if each.isprintable() else "\ufffd" for each in first.record.video_id)
        return f"{printable} and {len(others):,} more" if others else printable


class FinishedVideos:
    """The cache's notes on which videos have been through all their stages, with which files and settings."""

    def __init__(self, cache: StageCache, settings: Sequence[StageSettings], retries_failed: bool) -> None:
        self._cache = cache
        self._retries_failed = retries_failed
        values = [each.model_dump(mode="json", exclude={"device"}) for each in settings]
        self.recipe = cache_key([stage.version for stage in VIDEO_STAGES], values)
        """A key of the stages and their settings."""

    def has(self, video: Video) -> bool:
        """Whether the video has no work left. It makes no request."""
        if video.failures or video.record.complete:
            return False
        if not video.main_files:
            return True
        inputs = self._inputs(video)
        if self._cache.has(FINISHED, [*inputs, "whole"]):
            return True
        return not self._retries_failed and self._cache.has(FINISHED, [*inputs, "failed"])

    def has_after_asking(self, video: Video) -> bool:
        """The same, once a server has said whether a file that it may replace is still the one that we have."""
        for file in video.main_files:
            if isinstance(file, Download) and file.can_change and file.was_fetched:
                with suppress(FetchError):  # the file remembers it, for `fetch video` to report
                    file.digest()
        return self.has(video)

    def add(self, listed: Video, done: Video) -> None:
        """Notes a video that has been through its stages, unless it has a failure that the next run tries again."""
        if listed.main_files and not any(failure.is_retryable for failure in done.failures):
            key = FINISHED.key([*self._inputs(listed), "failed" if done.failures else "whole"])
            if not self._cache.get(FINISHED.name, key):
                self._cache.put(FINISHED.name, key, True)

    def _inputs(self, video: Video) -> list[Any]:
        files = [(file.known_digest(), file.suffix, file.encoding) for file in video.main_files]
        return [self.recipe, video.record.language, video.record.duration_seconds, files]


def plan_videos(records: Sequence[VideoRecord], finished: FinishedVideos, kept: KeptVideos) -> list[Batch]:
    """The stage `plan`: the videos that do not keep their rows, in batches, in the order in which they are to start."""
    heavy, texts = partition(_is_local_text, records)
    light = kept.take_from(list(texts))
    largest_first = sorted(heavy, key=_local_bytes, reverse=True)  # or the other workers would idle at the end
    videos = [Video(record, position) for position, record in enumerate([*largest_first, *light])]

    batches = []
    for video in videos[: len(largest_first)]:
        if video.record.complete and video.record.has_details():
            video = fetch_details(video)
        batches.append(Batch([video], is_due=not finished.has(video)))
    due_texts, finished_texts = partition(finished.has, videos[len(largest_first) :])
    batches += [Batch(some) for some in chunked(due_texts, VIDEOS_PER_TEXT_BATCH)]
    batches += [Batch(some, is_due=False) for some in chunked(finished_texts, VIDEOS_PER_TEXT_BATCH)]

    due_count = sum(len(batch.videos) for batch in batches if batch.is_due)
    log.info(f"{due_count:,} of {len(records):,} video(s) are new, have changed, or have a server to be asked.")
    return batches


def _is_local_text(record: VideoRecord) -> bool:
    return not (record.media or record.complete or any(isinstance(file, Download) for file in record.files))


def _local_bytes(record: VideoRecord) -> int:
    with suppress(OSError, ValueError, InputError):  # the video's own task reports it
        return record.media.path().stat().st_size if isinstance(record.media, LocalFile) else 0
    return 0
