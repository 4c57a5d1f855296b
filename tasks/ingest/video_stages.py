"""The stages of one video, in the order of the graph. A stage with nothing to do returns the video as it is."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from operator import methodcaller

from tasks.ingest.media import BOARD, SCENES, THUMBNAIL, MediaReader
from tasks.ingest.settings import BoardSettings, SceneSettings, SegmentSettings
from tasks.ingest.video import Faults, Video, Words
from tasks.runtime.attempts import begin_work
from tasks.runtime.failures import Failure
from tasks.runtime.stage_cache import Stage, StageCache, log
from tasks.sources.files import LocalFile, SourceFile
from tasks.sources.http.context import DETAILS_STAGE
from tasks.sources.http.downloads import Download
from tasks.sources.http.errors import DOWNLOAD_STAGE, FetchError
from tasks.sources.languages import primary_language
from tasks.sources.records import VideoRecord
from venet.captions.sentences import Sentence, sentences_of
from venet.errors import InputError
from venet.segments import Segment, build_segments
from venet.text.language_tags import language_tag
from venet.text.values import clock
from venet.video.scenes import Scene

SEGMENTS_STAGE = Stage("segments", version=4, result_type=tuple[list[Sentence], list[Segment]])
_SEEN_FILES = "seen"


def fetch_details(video: Video) -> Video:
    """One request may lead to another, as when Khan Academy has only a video's YouTube id."""
    record = video.record
    while complete := record.complete:
        try:
            record = complete(replace(record, complete=None))
        except Exception as error:
            failures = (Failure.of(record.video_id, DETAILS_STAGE, record.url or record.video_id, error),)
            if record.title:
                return Video(record, failures)
            return Video(VideoRecord(record.video_id), failures, is_dropped=True)
        log.info(f'{record.video_id} is "{record.title}".')
    return Video(record)


def fetch_files(video: Video, cache: StageCache) -> Video:
    """Those that are sure to be needed. A second choice of captions, or a separate sound, waits for its stage."""
    record, faults = video.record, Faults(video)
    for file in (record.media or record.thumbnail, *record.caption_files[:1]):
        if isinstance(file, Download):
            faults.read(DOWNLOAD_STAGE, file, methodcaller("digest"))
    if isinstance(record.media, LocalFile):
        _notice_new_file(record.media, cache)
    return faults.video_with()


def find_scenes(video: Video, media: MediaReader, settings: SceneSettings) -> Video:
    """A video without pictures has its thumbnail for a keyframe."""
    record, faults, thumbnail_path = video.record, Faults(video), None
    if scan := faults.read(SCENES.name, record.media, partial(media.scan, abm=settings.abm)):
        faults.note_damage(SCENES.name, record.media, scan.damage)
        log.info(f"{record.video_id} has {len(scan.scenes):,} scene(s) in {clock(scan.duration_seconds)}.")
    if not (scan and scan.scenes):
        thumbnail_path = faults.read(THUMBNAIL.name, record.thumbnail, media.thumbnail)
    duration = (scan.duration_seconds if scan else None) or record.duration_seconds
    return faults.video_with(scan=scan, thumbnail_path=thumbnail_path, duration_seconds=duration)


def read_boards(video: Video, media: MediaReader, settings: BoardSettings) -> Video:
    if not video.scan:
        return video
    keyframes, faults = [keyframe for _, keyframe in video.scan.scenes if keyframe], Faults(video)

    def read(_: SourceFile) -> dict[str, str | None]:
        texts = {keyframe: media.board_text(keyframe, settings) for keyframe in keyframes}
        log.info(
            f"{video.record.video_id} has text on {sum(map(bool, texts.values())):,} of {len(texts):,} keyframe(s)."
        )
        return texts

    return faults.video_with(board_texts=faults.read(BOARD.name, video.record.media, read) or {})


def cut_segments(seen: Video, heard: Video, cache: StageCache, settings: SegmentSettings) -> Video:
    """Joins what the pictures gave with what the words gave."""
    video = replace(
        seen,
        record=_in_language_heard(seen.record, heard.words),
        words=heard.words,
        notices=heard.notices,
        failures=tuple(dict.fromkeys((*seen.failures, *heard.failures))),
        unfetched=(*seen.unfetched, *heard.unfetched),
    )
    record, scan, cues, duration = video.record, video.scan, video.words.cues, video.duration_seconds
    if video.is_dropped or (record.media and not (scan or cues or record.title or record.description)):
        return replace(video, is_dropped=True)
    if cues and not scan and cues[-1].start_seconds >= (duration or 0):
        duration = max(cue.end_seconds for cue in cues)
    scenes = scan.scenes if scan and scan.scenes else [Scene(0.0, video.thumbnail_path)]
    language = record.language or video.words.language
    inputs = (cues, language, scenes, duration or 0.0, settings.segment_words)

    def cut() -> tuple[list[Sentence], list[Segment]]:
        sentences = sentences_of(cues, language)
        return sentences, build_segments(cues, sentences, scenes, duration or 0.0, settings.segment_words)

    # With neither words nor media there is one empty segment, which is not worth a cache entry.
    sentences, segments = cache.once(SEGMENTS_STAGE, inputs, cut) if cues or scan else cut()
    log.info(f"{record.video_id} has {len(segments):,} segment(s).")
    return replace(video, duration_seconds=duration, sentences=sentences, segments=segments)


def release_files(videos: Iterable[Video]) -> None:
    """With `keep_media` off, this deletes the downloads that no other video waits for."""
    for video in videos:
        for file in video.record.files:
            file.release()


def _notice_new_file(file: LocalFile, cache: StageCache) -> None:
    """A local file is fetched where it lies: it is hashed, to tell whether it is new."""
    try:
        digest = file.digest()
    except (OSError, ValueError, InputError, FetchError):  # `scenes` meets the same, and deals with it
        return
    if not cache.get(_SEEN_FILES, digest):
        begin_work()
        cache.put(_SEEN_FILES, digest, True)
        log.info(f"{file.name} is new or has changed. It has {file.path().stat().st_size:,} bytes.")


def _in_language_heard(record: VideoRecord, words: Words) -> VideoRecord:
    """A translated course holds videos that were never translated."""
    stated, heard = (language_tag(label) for label in (record.language, words.language))
    if stated and heard and primary_language(stated) != primary_language(heard):
        return replace(record, language=words.language)
    return record
