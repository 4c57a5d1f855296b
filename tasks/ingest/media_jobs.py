"""What runs inside a media process. Each job imports its own heavy libraries, so the flow's process need not."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from venet.captions.cues import Cue
from venet.captions.reader import Captions
from venet.errors import CallError, RunError
from venet.video.scenes import AbmSettings, MediaScan

if TYPE_CHECKING:
    from storage.lake import Lake


class Speech(NamedTuple):
    """What Whisper has heard, and the device that it ran on."""

    cues: list[Cue]
    language: str | None
    device: str


def scan_job(path: Path, settings: AbmSettings, lake: "Lake | None") -> MediaScan:
    from venet.video.abm import scan_media

    return scan_media(path, settings, lake.add_keyframe if lake else None)


def probe_job(path: Path) -> list[str]:
    from venet.video.container import decodable_streams

    return decodable_streams(path)


def captions_job(path: Path, language: str | None, encoding: str) -> Captions:
    from venet.video.caption_tracks import embedded_captions

    return embedded_captions(path, language, encoding)


def thumbnail_job(path: Path, lake: "Lake") -> str:
    from venet.video.thumbnails import thumbnail_jpeg

    return lake.add_keyframe(thumbnail_jpeg(path))


def board_job(keyframe: Path) -> str:
    from venet.board.ocr import read_board

    return read_board(keyframe)


def speech_job(
    path: Path, model_name: str, language: str | None, device: str, engine: str
) -> tuple[list[Cue], str | None]:
    from venet.speech.transcription import transcribe

    cues, heard_language = transcribe(path, model_name, language, device, engine)
    return cues, heard_language


def speech_on_device(path: Path, model_name: str, language: str | None, device: str, engine: str) -> Speech:
    from venet.neural.devices import device_in_use

    try:
        used = device_in_use(device)
    except CallError as error:  # that is no fault of this file
        raise RunError(str(error)) from None
    return Speech(*speech_job(path, model_name, language, device, engine), used)
