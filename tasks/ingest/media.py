"""The work that decodes media: scenes, captions, speech, board text and thumbnails. Each is cached by content."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from tasks.ingest.media_jobs import board_job, captions_job, scan_job, speech_on_device, thumbnail_job
from tasks.ingest.settings import BoardSettings, SpeechSettings
from tasks.runtime.attempts import leave_to_next_try
from tasks.runtime.media_pool import DiedError, KilledError, MediaRunner
from tasks.runtime.stage_cache import Stage, StageCache
from tasks.sources.files import SourceFile
from venet.captions.cues import Cue
from venet.captions.reader import Captions
from venet.errors import RunError
from venet.video.scenes import AbmSettings, MediaScan

Result = TypeVar("Result")


class _Heard(NamedTuple):
    """What Whisper has heard, and in which language."""

    cues: list[Cue]
    language: str | None


SCENES = Stage("scenes", version=3, result_type=MediaScan)
SPEECH = Stage("speech", version=3, result_type=_Heard)
_EARLIER_SPEECH = SPEECH._replace(version=2)
_EMBEDDED_CAPTIONS = Stage("embedded captions", version=1, result_type=Captions)
BOARD = Stage("board", version=1, result_type=str)
THUMBNAIL = Stage("thumbnail", version=1, result_type=str)
# Large Whisper models run several times slower than real time on a CPU.
TIMEOUT_PER_MEDIA_SECOND = 10


class MediaReader:
    """Answers from the work cache, or else from a media process."""

    def __init__(self, cache: StageCache, runner: MediaRunner, timeout_seconds: float) -> None:
        self.cache, self._runner, self._timeout_seconds = cache, runner, timeout_seconds

    def scan(self, file: SourceFile, abm: AbmSettings) -> MediaScan:
        lake = self.cache.lake
        return self.cache.once(
            SCENES,
            [file.digest(), astuple(abm)],
            lambda: self._run(scan_job, file.path(), abm, lake),
            is_intact=lambda scan: all(lake.is_intact(keyframe) for _, keyframe in scan.scenes if keyframe),
            is_damaged=lambda scan: scan.damage,
        )

    def captions(self, file: SourceFile, language: str | None) -> Captions:
        return self.cache.once(
            _EMBEDDED_CAPTIONS,
            [file.digest(), language, file.encoding],
            lambda: self._run(captions_job, file.path(), language, file.encoding),
            is_damaged=lambda captions: captions.damage,
        )

    def hear(self, file: SourceFile, duration_seconds: float, language: str | None, settings: SpeechSettings) -> _Heard:
        """With transcription off, a transcript from an earlier run is still used."""
        model, engine = settings.whisper_model, settings.whisper_engine
        language = settings.language or language
        inputs = [file.digest(), model, language, engine]
        usable = (stage for stage in (SPEECH, _EARLIER_SPEECH) if self.cache.has(stage, inputs))
        stage = SPEECH if settings.transcribe else next(usable, None)
        if stage is None:
            return _Heard([], None)

        def listen() -> _Heard:
            extra_seconds = TIMEOUT_PER_MEDIA_SECOND * duration_seconds
            arguments = file.path(), model, language, settings.device, engine
            speech = self._run(speech_on_device, *arguments, extra_seconds=extra_seconds)
            self.cache.note_device(SPEECH.name, speech.device)
            return _Heard(speech.cues, speech.language)

        return self.cache.once(stage, inputs, listen)

    def board_text(self, keyframe: str, settings: BoardSettings) -> str | None:
        """A keyframe is named by its content. With reading off, a text from an earlier run is still used."""
        if not settings.read_board and not self.cache.has(BOARD, [keyframe]):
            return None
        return self.cache.once(BOARD, [keyframe], lambda: self._run(board_job, self.cache.lake.root / keyframe))

    def thumbnail(self, file: SourceFile) -> str:
        lake = self.cache.lake
        return self.cache.once(
            THUMBNAIL, [file.digest()], lambda: self._run(thumbnail_job, file.path(), lake), is_intact=lake.is_intact
        )

    def _run(self, job: Callable[..., Result], path: Path, *arguments: Any, extra_seconds: float = 0) -> Result:
        """A process that died is a passing fault. One that hung is not, since each try would take the whole timeout."""
        run = partial(self._runner.run, job, path, *arguments, timeout_seconds=self._timeout_seconds + extra_seconds)
        try:
            with suppress(KilledError):  # its neighbour may have taken the memory
                return run()
            return run()
        except KilledError:
            raise RunError(
                f"The process that read {path} was killed twice, as happens when memory runs out. Lower VENET_WORKERS "
                "or add memory, and run again: finished work is kept."
            ) from None
        except DiedError as error:
            leave_to_next_try(str(error))
            raise
