"""A video on its way from its record to its rows. Each stage returns a copy that knows more."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeVar

from tasks.runtime.failures import Failure
from tasks.sources.files import SourceFile
from tasks.sources.http.errors import FetchError
from tasks.sources.records import VideoRecord
from venet.captions.cues import Cue
from venet.captions.reader import Captions
from venet.captions.sentences import Sentence
from venet.segments import Segment
from venet.video.scenes import MediaScan

Result = TypeVar("Result")


class Words(NamedTuple):
    """What is said in a video, and how we know."""

    cues: Sequence[Cue] = ()
    origin: str = "none"
    are_estimated: bool = False
    language: str | None = None


NO_WORDS = Words()


@dataclass(frozen=True)
class Video:
    """All that the stages so far have found. Whatever went wrong with one of its files is in `failures`."""

    record: VideoRecord
    failures: tuple[Failure, ...] = ()
    unfetched: tuple[SourceFile, ...] = ()
    is_dropped: bool = False
    """Nothing of it could be read, so it gets no rows but its failures."""
    scan: MediaScan | None = None
    thumbnail_path: str | None = None
    board_texts: Mapping[str, str | None] = field(default_factory=dict)
    """By the path of each keyframe."""
    captions: Captions | None = None
    caption_file: SourceFile | None = None
    """The file that `captions` came from."""
    notices: tuple[str, ...] = ()
    words: Words = NO_WORDS
    duration_seconds: float | None = None
    sentences: Sequence[Sentence] = ()
    segments: Sequence[Segment] = ()


class Faults:
    """Collects what goes wrong with a video's files in one stage, so that the stage can go on."""

    def __init__(self, video: Video) -> None:
        self._video = video
        self._failures, self._unfetched = list(video.failures), list(video.unfetched)

    def read(self, stage: str, file: SourceFile | None, reader: Callable[[SourceFile], Result]) -> Result | None:
        """None if there is no such file, or if it cannot be read."""
        if file is None:
            return None
        try:
            return reader(file)
        except Exception as error:
            self._failures.append(Failure.of(self._video.record.video_id, stage, file.name, error))
            if isinstance(error, FetchError):
                self._unfetched.append(file)
            return None

    def note_damage(self, stage: str, file: SourceFile | None, damage: str | None) -> None:
        if file and damage:
            self._failures.append(Failure(self._video.record.video_id, stage, f"{file.name}: {damage}."))

    def video_with(self, **found: Any) -> Video:
        """A file that could not be fetched fails in the same way for each stage that asks for it. That counts once."""
        failures = tuple(dict.fromkeys(self._failures))
        return replace(self._video, failures=failures, unfetched=tuple(self._unfetched), **found)
