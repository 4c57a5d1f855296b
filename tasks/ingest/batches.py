"""Which videos go through the stages together, and in what order."""

from collections.abc import Sequence
from contextlib import suppress

from more_itertools import chunked, partition

from tasks.sources.files import LocalFile
from tasks.sources.http.downloads import Download
from tasks.sources.records import VideoRecord
from venet.errors import InputError

VIDEOS_PER_TEXT_BATCH = 100


def batches(videos: Sequence[VideoRecord]) -> list[list[VideoRecord]]:
    """A video with media or requests is worth tasks of its own. A local text takes less time than a task costs."""
    heavy, light = partition(_is_light, videos)
    largest_first = sorted(heavy, key=_local_bytes, reverse=True)  # or the other workers would idle at the end
    return [*([video] for video in largest_first), *chunked(light, VIDEOS_PER_TEXT_BATCH)]


def _local_bytes(video: VideoRecord) -> int:
    with suppress(OSError, ValueError, InputError):  # the video's own task reports it
        return video.media.path().stat().st_size if isinstance(video.media, LocalFile) else 0
    return 0


def _is_light(video: VideoRecord) -> bool:
    return not (video.media or video.complete or any(isinstance(file, Download) for file in video.files))
