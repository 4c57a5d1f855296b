"""The stages that decode media: scenes, speech, board text and thumbnails. Each is cached by the file's content."""

from dataclasses import astuple, dataclass, field

from tasks.media_jobs import board_job, scan_job, speech_job, thumbnail_job
from tasks.media_pool import MediaRunner
from tasks.sources.files import SourceFile
from tasks.work import Stage, Work
from venet.captions.cues import Cue
from venet.video.scenes import AbmSettings, MediaScan, Scene

SCENES = Stage("scenes", version=2)
SPEECH = Stage("speech", version=2)
BOARD = Stage("board", version=1)
THUMBNAIL = Stage("thumbnail", version=1)
# Large Whisper models run several times slower than real time on a CPU.
TIMEOUT_PER_MEDIA_SECOND = 10


@dataclass(frozen=True)
class MediaSettings:
    abm: AbmSettings = field(default_factory=AbmSettings)
    transcribe: bool = True
    whisper_model: str = "base"
    language: str | None = None
    device: str = "auto"
    timeout_seconds: float = 3600
    whisper_engine: str = "auto"
    read_board: bool = True


class MediaStages:
    def __init__(self, work: Work, pool: MediaRunner, settings: MediaSettings) -> None:
        self._work, self._pool, self._settings = work, pool, settings

    def scan(self, file: SourceFile) -> MediaScan:
        lake, settings = self._work.lake, self._settings
        duration, has_audio, scenes, damage = self._work.once(
            SCENES,
            [file.digest(), astuple(settings.abm)],
            lambda: self._pool.run(scan_job, file.path(), settings.abm, lake, timeout_seconds=settings.timeout_seconds),
            is_intact=lambda scan: all(lake.is_intact(keyframe) for _, keyframe in MediaScan(*scan).scenes if keyframe),
            is_damaged=lambda scan: MediaScan(*scan).damage,
        )
        return MediaScan(duration, has_audio, [Scene(*scene) for scene in scenes], damage)

    def transcribe(
        self, file: SourceFile, duration_seconds: float, language: str | None
    ) -> tuple[list[Cue], str | None]:
        """The cues and the language. With transcription off, a transcript from an earlier run is still used."""
        settings = self._settings
        language = settings.language or language
        inputs = [file.digest(), settings.whisper_model, language, settings.whisper_engine]
        if not settings.transcribe and not self._work.is_done(SPEECH, inputs):
            return [], None
        arguments = (settings.whisper_model, language, settings.device, settings.whisper_engine)
        timeout = settings.timeout_seconds + TIMEOUT_PER_MEDIA_SECOND * duration_seconds
        cues, heard = self._work.once(
            SPEECH, inputs, lambda: self._pool.run(speech_job, file.path(), *arguments, timeout_seconds=timeout)
        )
        return [Cue(*cue) for cue in cues], heard

    def board_text(self, keyframe: str) -> str | None:
        """A keyframe is named by its content. With reading off, a text from an earlier run is still used."""
        if not self._settings.read_board and not self._work.is_done(BOARD, [keyframe]):
            return None
        path, timeout = self._work.lake.root / keyframe, self._settings.timeout_seconds
        return self._work.once(BOARD, [keyframe], lambda: self._pool.run(board_job, path, timeout_seconds=timeout))

    def thumbnail(self, file: SourceFile) -> str:
        lake = self._work.lake
        return self._work.once(
            THUMBNAIL,
            [file.digest()],
            lambda: self._pool.run(thumbnail_job, file.path(), lake, timeout_seconds=self._settings.timeout_seconds),
            is_intact=lake.is_intact,
        )
