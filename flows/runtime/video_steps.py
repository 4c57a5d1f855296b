"""The steps that take a batch of videos. They make a task only for the videos that have work to be done."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from more_itertools import first, flatten

from flows.runtime.edges import made_by, makers_of
from flows.runtime.logs import is_orchestrated
from flows.runtime.steps import Step
from tasks.ingest.video import Video
from tasks.runtime.attempts import Attempt, RetryError, WorkDueError, attempting
from tasks.runtime.failures import Failure, log_failures
from tasks.sources.records import Listing, VideoRecord
from venet.errors import VenetError

Inputs = tuple[Video, ...]
"""One video, as each of the steps before has left it."""


class Batch(list[Video]):
    """One video with media, or many that are only text."""

    @classmethod
    def of(cls, records: Iterable[VideoRecord], listing: Listing) -> "Batch":
        return made_by(cls(map(Video, records)), makers_of(listing))


@dataclass(frozen=True)
class VideoStep:
    """A stage of one video, applied to a batch. If every video in its task fails, the task ends Failed.

    The run goes on all the same, and each video carries its failures to the table of that name.
    """

    function: Callable[..., Video]
    name: str

    def __call__(self, *batches: Batch, **shared: Any) -> Batch:
        stage, videos = partial(self.function, **shared), list(zip(*batches, strict=True))
        if not is_orchestrated():
            return Batch(stage(*inputs) for inputs in videos)
        cached = [_from_cache(stage, inputs) for inputs in videos]
        due = [inputs for inputs, result in zip(videos, cached, strict=True) if result is None]
        if not due:
            return made_by(Batch(filter(None, cached)), makers_of(*batches))
        try:
            done = Step(_run_stage, self.name).on(_subject(due))(stage, due, after=[*batches])
        except _VideosFailedError as error:
            done = made_by(error.videos, makers_of(error))
        fresh = iter(done)
        return made_by(Batch(result or next(fresh) for result in cached), makers_of(done))


class _VideosFailedError(VenetError):
    """Ends a task as Failed, and carries its videos past that."""

    def __init__(self, failure: Failure, videos: Batch) -> None:
        super().__init__(failure.reason)
        self.videos = videos


def _from_cache(stage: Callable[..., Video], inputs: Inputs) -> Video | None:
    """A failure that is tried again every night is not from the cache, and belongs in a task's log."""
    with suppress(WorkDueError, RetryError), attempting(Attempt.FROM_CACHE):
        result = stage(*inputs)
        if not any(failure.is_retryable for failure in _new_failures(result, inputs)):
            return result
    return None


def _run_stage(stage: Callable[..., Video], due: Sequence[Inputs], after: Sequence[Batch]) -> Batch:
    """`after` gives the task its edges."""
    videos = Batch(stage(*inputs) for inputs in due)
    by_video = list(map(_new_failures, videos, due))
    failures = list(flatten(by_video))
    log_failures(failures)
    if all(by_video):
        raise _VideosFailedError(first(failures), videos)
    return videos


def _new_failures(result: Video, inputs: Inputs) -> list[Failure]:
    return [failure for failure in result.failures if not any(failure in video.failures for video in inputs)]


def _subject(due: Sequence[Inputs]) -> str:
    (video, *_), *others = due
    return video.record.video_id + (f" and {len(others):,} more" if others else "")
