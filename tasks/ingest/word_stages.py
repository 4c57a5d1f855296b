"""The stages that find what is said in a video: its caption files, else the captions inside it, else Whisper."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

from tasks.ingest.media import SPEECH, MediaReader
from tasks.ingest.settings import SpeechSettings
from tasks.ingest.video import Faults, Video, Words
from tasks.runtime.stage_cache import Stage, StageCache, log
from tasks.sources.files import SourceFile
from tasks.sources.http.downloads import Download
from venet.captions.alignment import align
from venet.captions.cues import has_speech
from venet.captions.reader import Captions, decoded_captions
from venet.captions.times import check_against_video
from venet.captions.transcript import spread
from venet.text.encodings import UTF_8


class _CaptionFile(NamedTuple):
    """What a file holds, and the encoding in which it was read."""

    captions: Captions
    encoding: str


CAPTIONS_STAGE = Stage("captions", version=2, result_type=_CaptionFile)
_NOT_AS_SAID = (
    "the transcript does not follow what is said in it, so its times are estimated. Check that the two belong "
    "together, or supply timed captions"
)


def read_caption_files(video: Video, cache: StageCache) -> Video:
    """The first file with speech in it serves."""
    faults = Faults(video)
    for file in video.record.caption_files:
        if not (read := faults.read(CAPTIONS_STAGE.name, file, partial(_read_file, cache))):
            continue
        faults.note_damage(CAPTIONS_STAGE.name, file, read.captions.damage)
        if _has_words(read.captions):
            log.info(f"{video.record.video_id} has its words from {file.name}.")
            return faults.video_with(captions=read.captions, caption_file=file, notices=_notices(file, read.encoding))
    return faults.video_with()


def transcribe(captioned: Video, scanned: Video, media: MediaReader, settings: SpeechSettings) -> Video:
    """Whisper supplies the words of a video without captions, and the times of a transcript without them."""
    video = _fitted(captioned, scanned)
    if scanned.scan and not _is_timed(video.captions):
        video = _with_embedded_captions(video, scanned, media, settings.language or video.record.language)
    if video.captions and _is_timed(video.captions):
        return replace(video, words=Words(video.captions.cues, "file"))
    return _heard(video, scanned, media, settings)


def _with_embedded_captions(video: Video, scanned: Video, media: MediaReader, language: str | None) -> Video:
    file, faults = video.record.media, Faults(video)
    captions = faults.read(CAPTIONS_STAGE.name, file, partial(media.captions, language=language)) or Captions()
    faults.note_damage(CAPTIONS_STAGE.name, file, captions.damage)
    if not _has_words(captions):
        log.info(f"{video.record.video_id} has no captions inside it.")
        return faults.video_with()
    log.info(f"{video.record.video_id} has its words from the captions inside it.")
    return _fitted(faults.video_with(captions=captions, caption_file=file), scanned)


def _fitted(video: Video, scanned: Video) -> Video:
    """Holds the captions' times against the video's length. A file that is cut off has no length to go by."""
    captions, scan, duration = video.captions, scanned.scan, scanned.duration_seconds
    if not (captions and captions.cues and duration) or (scan and scan.is_cut_off):
        return video
    checked, faults = check_against_video(captions.cues, duration, is_measured=bool(scan)), Faults(video)
    faults.note_damage(CAPTIONS_STAGE.name, video.caption_file, checked.problem)
    if checked.are_useless:
        return faults.video_with(captions=Captions(untimed_text=" ".join(cue.text for cue in checked.cues)))
    return faults.video_with(captions=captions._replace(cues=checked.cues))


def _heard(video: Video, scanned: Video, media: MediaReader, settings: SpeechSettings) -> Video:
    record, captions, scan = video.record, video.captions, scanned.scan
    duration, faults, written = scanned.duration_seconds, Faults(video), Words()
    if captions:
        written = Words(captions.cues or spread(captions.untimed_text, duration), "file", are_estimated=True)
    sound = record.sound or (record.media if scan and scan.has_audio else None)
    seconds = scan.duration_seconds if scan else 0.0
    hear = partial(media.hear, duration_seconds=seconds, language=record.language, settings=settings)
    if not (heard := faults.read(SPEECH.name, sound, hear)):
        return faults.video_with(words=written)
    log.info(f"Whisper has heard {len(heard.cues):,} phrase(s) in {record.video_id}.")
    if not heard.cues:
        return faults.video_with(words=written)
    if not captions:
        return faults.video_with(words=Words(heard.cues, "whisper", language=heard.language))
    if aligned := align(written.cues, heard.cues, duration):
        return faults.video_with(words=Words(aligned, "file", language=heard.language))
    faults.note_damage(CAPTIONS_STAGE.name, sound, _NOT_AS_SAID)
    return faults.video_with(words=written)


def _read_file(cache: StageCache, file: SourceFile) -> _CaptionFile:
    return cache.once(
        CAPTIONS_STAGE,
        [file.digest(), file.suffix, file.encoding],
        lambda: _CaptionFile(*decoded_captions(file.path(), file.encoding)),
        is_damaged=lambda read: read.captions.damage,
    )


def _notices(file: SourceFile, encoding: str) -> tuple[str, ...]:
    """A folder's listing names its own files that are not UTF-8."""
    if isinstance(file, Download) and encoding != UTF_8:
        return (f"{file.name} is not UTF-8, and was read as {encoding}. If its letters are wrong, set --encoding.",)
    return ()


def _has_words(captions: Captions) -> bool:
    return has_speech([captions.untimed_text]) or has_speech(cue.text for cue in captions.cues)


def _is_timed(captions: Captions | None) -> bool:
    return bool(captions and captions.cues and not captions.untimed_text)
