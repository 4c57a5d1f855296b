"""What runs inside a media process. Each job imports its own heavy libraries, so the flow's process need not."""

from pathlib import Path

from storage.lake import Lake
from venet.captions.cues import Cue
from venet.video.scenes import AbmSettings, MediaScan


def scan_job(path: Path, settings: AbmSettings, lake: Lake) -> MediaScan:
    from venet.video.abm import scan_media

    return scan_media(path, settings, lake.add_keyframe)


def probe_job(path: Path) -> list[str]:
    from venet.video.container import decodable_streams

    return decodable_streams(path)


def thumbnail_job(path: Path, lake: Lake) -> str:
    from venet.video.thumbnails import thumbnail_jpeg

    return lake.add_keyframe(thumbnail_jpeg(path))


def speech_job(path: Path, model_name: str, language: str | None, device: str) -> tuple[list[Cue], str | None]:
    from venet.speech.transcription import transcribe

    cues, heard_language = transcribe(path, model_name, language, device)
    return cues, heard_language
