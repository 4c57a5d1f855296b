"""One video's way from its record to its rows: scenes, captions or speech, then segments."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa

from storage.tables import FAILURES, VIDEO_PARTS, VIDEOS
from tasks import media
from tasks.crawl.context import DETAILS_STAGE
from tasks.crawl.downloads import Download
from tasks.crawl.errors import FetchError
from tasks.failures import Failure
from tasks.sources.files import LocalFile, SourceFile
from tasks.sources.records import VideoRecord
from tasks.work import Stage, Work
from venet.captions._alignment import align
from venet.captions.cues import Cue, has_speech
from venet.captions.reader import Captions, read_captions
from venet.captions.transcript import spread
from venet.errors import InputError
from venet.segments import Segment, build_segments
from venet.video.scenes import MediaScan, Scene

CAPTIONS_STAGE = Stage("captions", version=1)
SEGMENTS_STAGE = Stage("segments", version=2)
VIDEOS_PER_TEXT_BATCH = 100
NO_MEDIA = MediaScan(duration_seconds=0.0, has_audio=False, scenes=[], damage=None)

Result = TypeVar("Result")


class _Words(NamedTuple):
    cues: Sequence[Cue] = ()
    origin: str = "none"
    are_estimated: bool = False
    language: str | None = None


def batches(videos: Sequence[VideoRecord]) -> list[list[VideoRecord]]:
    """A video with media or requests is worth a task of its own. A local text takes less time than a task costs."""
    light = [video for video in videos if _is_light(video)]
    grouped = [light[first : first + VIDEOS_PER_TEXT_BATCH] for first in range(0, len(light), VIDEOS_PER_TEXT_BATCH)]
    # A large file that starts last would leave the other workers idle.
    return [[video] for video in sorted(videos, key=_local_bytes, reverse=True) if not _is_light(video)] + grouped


def _local_bytes(video: VideoRecord) -> int:
    with suppress(OSError, ValueError, InputError):  # the video's own task reports it
        return video.media.path().stat().st_size if isinstance(video.media, LocalFile) else 0
    return 0


def _is_light(video: VideoRecord) -> bool:
    return not (video.media or video.complete or any(isinstance(file, Download) for file in video.files))


class VideoProcessor:
    def __init__(self, source: str, work: Work, stages: media.MediaStages, words_per_segment: int) -> None:
        self.source, self.work, self.stages, self.words_per_segment = source, work, stages, words_per_segment

    def process(self, records: Sequence[VideoRecord]) -> dict[str, pa.Table]:
        """Rows for each table that videos fill. Whatever goes wrong with a file becomes a row of `failures`."""
        videos = [_Video(self, record).rows() for record in records]
        return {
            table.name: pa.Table.from_pylist(
                [row for video in videos for row in video.get(table.name, [])], schema=table.arrow_schema
            )
            for table in (VIDEOS, *VIDEO_PARTS, FAILURES)
        }


class _Video:
    def __init__(self, processor: VideoProcessor, record: VideoRecord) -> None:
        self._processor, self._record = processor, record
        self._work, self._stages, self._source = processor.work, processor.stages, processor.source
        self._failures: list[Failure] = []
        self._unfetched: list[SourceFile] = []

    def rows(self) -> dict[str, list[dict[str, Any]]]:
        self._complete()
        if self._failures and not self._record.title:
            return {"failures": self._failure_rows()}
        rows = self._rows()
        for file in self._record.files:
            file.release()
        return rows

    def _complete(self) -> None:
        """One step may name another, as when Khan Academy has only a video's YouTube id."""
        while complete := (record := self._record).complete:
            try:
                self._record = complete(replace(record, complete=None))
            except Exception as error:
                self._failures.append(Failure.of(record.video_id, DETAILS_STAGE, record.url or record.video_id, error))
                return

    def _rows(self) -> dict[str, list[dict[str, Any]]]:
        record = self._record
        scan = self._scan()
        duration = scan.duration_seconds or record.duration_seconds
        words = self._words_from_file(duration) or self._words_from_speech(scan) or _Words()
        if words.are_estimated:
            words = self._aligned(words, scan, duration)
        if record.media and scan is NO_MEDIA and not (words.cues or record.title or record.description):
            return {"failures": self._failure_rows()}  # nothing of it could be read
        if words.cues and scan is NO_MEDIA and words.cues[-1].start_seconds >= (duration or 0):
            duration = max(cue.end_seconds for cue in words.cues)
        segments = self._segments(words.cues, scan.scenes or [Scene(0.0, self._thumbnail())], duration or 0.0)
        boards = self._attempt(media.BOARD, record.media, lambda _: self._board_texts(scan)) or {}
        video = {
            **vars(record),
            "duration_seconds": duration,
            "caption_origin": words.origin,
            "has_estimated_times": words.are_estimated,
            "language": record.language or words.language,
            "media_path": record.media.name if record.media and record.media not in self._unfetched else None,
            "source": self._source,
        }
        own = {"video_id": record.video_id}
        return {
            "videos": [video],
            "captions": [{**own, "cue_index": index, **cue._asdict()} for index, cue in enumerate(words.cues)],
            "segments": [
                {**own, "segment_index": index, **each._asdict(), "board_text": boards.get(each.keyframe_path)}
                for index, each in enumerate(segments)
            ],
            "key_moments": [
                {**own, "moment_index": index, **each._asdict()} for index, each in enumerate(record.key_moments)
            ],
            "failures": self._failure_rows(),
        }

    def _scan(self) -> MediaScan:
        scan = self._attempt(media.SCENES, self._record.media, self._stages.scan) or NO_MEDIA
        self._note_damage(media.SCENES, self._record.media, scan.damage)
        return scan

    def _board_texts(self, scan: MediaScan) -> dict[str | None, str | None]:
        return {keyframe: self._stages.board_text(keyframe) for _, keyframe in scan.scenes if keyframe}

    def _thumbnail(self) -> str | None:
        return self._attempt(media.THUMBNAIL, self._record.thumbnail, self._stages.thumbnail)

    def _words_from_file(self, duration: float | None) -> _Words | None:
        for file in self._record.caption_files:
            captions = self._attempt(CAPTIONS_STAGE, file, self._read_captions) or Captions()
            self._note_damage(CAPTIONS_STAGE, file, captions.damage)
            cues = captions.cues or spread(captions.untimed_text, duration)
            if has_speech(cue.text for cue in cues):
                return _Words(cues, "file", are_estimated=not captions.cues)
        return None

    def _words_from_speech(self, scan: MediaScan) -> _Words | None:
        if not (scan.has_audio or self._record.sound):
            return None
        cues, language = self._attempt(
            media.SPEECH,
            self._record.sound or self._record.media,
            lambda file: self._stages.transcribe(file, scan.duration_seconds, self._record.language),
        ) or ([], None)
        return _Words(cues, "whisper", language=language) if cues else None

    def _aligned(self, written: _Words, scan: MediaScan, duration: float | None) -> _Words:
        """The transcript keeps its words, and takes the times at which Whisper hears them."""
        if not (heard := self._words_from_speech(scan)):
            return written
        if cues := align(written.cues, heard.cues, duration):
            return _Words(cues, written.origin, language=heard.language)
        self._note_damage(
            CAPTIONS_STAGE,
            self._record.sound or self._record.media,
            "the transcript does not follow what is said in it, so its times are estimated. Check that the two belong "
            "together, or supply timed captions",
        )
        return written

    def _read_captions(self, file: SourceFile) -> Captions:
        inputs = [file.digest(), file.suffix]
        cues, untimed_text, damage = self._work.once(
            CAPTIONS_STAGE, inputs, lambda: read_captions(file.path()), is_damaged=lambda read: Captions(*read).damage
        )
        return Captions([Cue(*cue) for cue in cues], untimed_text, damage)

    def _segments(self, cues: Sequence[Cue], scenes: Sequence[Scene], duration: float) -> list[Segment]:
        inputs = (cues, scenes, duration, self._processor.words_per_segment)
        if not cues:  # not worth a cache entry, and many videos would share one
            return build_segments(*inputs)
        return [Segment(*each) for each in self._work.once(SEGMENTS_STAGE, inputs, lambda: build_segments(*inputs))]

    def _attempt(self, stage: Stage, file: SourceFile | None, step: Callable[[SourceFile], Result]) -> Result | None:
        if file is None:
            return None
        try:
            return step(file)
        except Exception as error:
            self._failures.append(Failure.of(self._record.video_id, stage.name, file.name, error))
            if isinstance(error, FetchError):
                self._unfetched.append(file)
            return None

    def _note_damage(self, stage: Stage, file: SourceFile | None, damage: str | None) -> None:
        if file and damage:
            self._failures.append(Failure(self._record.video_id, stage.name, f"{file.name}: {damage}."))

    def _failure_rows(self) -> list[dict[str, Any]]:
        return [failure.row(self._source) for failure in self._failures]
