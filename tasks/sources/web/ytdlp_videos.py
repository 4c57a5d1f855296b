"""One video's details, captions and media, through yt-dlp."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from more_itertools import first, nth

from tasks.sources.files import SourceFile
from tasks.sources.folder.media_files import info_fields
from tasks.sources.folder.tables import VIDEO_COLUMNS, parse_fields
from tasks.sources.http.context import Crawl
from tasks.sources.http.downloads import Download
from tasks.sources.http.errors import FetchError
from tasks.sources.http.transfer import Version
from tasks.sources.languages import fitting_tracks
from tasks.sources.records import PendingDetails, VideoRecord
from tasks.sources.remote_values import as_line, as_object, as_objects, key_moments
from tasks.sources.web.ytdlp_client import Ytdlp
from venet.captions.reader import MAX_CAPTION_BYTES

CAPTION_KINDS = ("subtitles", "automatic_captions")
"""People's captions come before a machine's."""
# json3 has each automatic word once, with its own time.
CAPTION_FORMATS = ("json3", "vtt", "srt", "srv3", "ttml", "dfxp", "sbv", "srv2", "srv1")
ORIGINAL = "-orig"
# Version 1 stored refusals as answers for `none`, and chose too small a picture for `high`. What it stored for `low`
# is sound, and asking for a video again is slow.
_CACHED_AS = {"low": "low", "high": "high 2", "none": "none 2"}

Info = dict[str, Any]


class YtdlpVideos:
    """Completes a video's record from its own site."""

    def __init__(self, crawl: Crawl) -> None:
        self._crawl = crawl
        self.ytdlp = Ytdlp(crawl.client, crawl.cache.lake.cache_path / "yt-dlp", crawl.youtube_pace, crawl.notices)

    def on_youtube(self, youtube_id: str) -> PendingDetails:
        url = f"{self._crawl.settings.youtube_url.rstrip('/')}/watch?{urlencode({'v': youtube_id})}"
        return self.details_of({"_type": "url", "url": url}, url)

    def details_of(self, entry: Info, identity: str) -> PendingDetails:
        return PendingDetails(partial(self.complete, entry, identity), partial(self._has_details, identity))

    def complete(self, entry: Info, identity: str, video: VideoRecord) -> VideoRecord:
        """`entry` is what a listing gave. The site is asked only when there is something to fetch: its links expire."""
        settings = self._crawl.settings
        info = cache(partial(self._extract, entry))
        language = settings.language or video.language
        quality = _CACHED_AS[settings.video_quality]
        details, asked_at = self._crawl.remembered(self._question(identity, video), lambda: _details(info(), language))
        found, _ = parse_fields(details["fields"], VIDEO_COLUMNS)
        video = replace(video, **{name: value for name, value in found.items() if not getattr(video, name)})
        video.key_moments = video.key_moments or key_moments(details["chapters"])
        name = video.url or identity
        video.caption_files = video.caption_files + [
            self._file(f"the {tag} {kind.replace('_', ' ')} of {name}", [identity, kind, tag, asked_at], f".{suffix}",
                       partial(_track, info, kind, tag, suffix), is_captions=True)
            for kind, tag, suffix in details["tracks"]
        ]  # fmt: skip
        if settings.video_quality != "none":
            # Without a JavaScript runtime, YouTube may offer one small file. Two that come later replace it.
            choice = [quality, len(details["streams"])] if settings.video_quality == "high" else quality
            streams = [
                self._file(name, [identity, choice, index], f".{suffix}", partial(_stream, info, index))
                for index, suffix in enumerate(details["streams"])
            ]
            video.media, video.sound = first(streams), nth(streams, 1)  # a second stream is the sound
        return video

    def _has_details(self, identity: str, video: VideoRecord) -> bool:
        return self._crawl.recent_answer(self._question(identity, video)) is not None

    def _question(self, identity: str, video: VideoRecord) -> list[str | None]:
        settings = self._crawl.settings
        return [identity, settings.language or video.language, _CACHED_AS[settings.video_quality]]

    def _extract(self, entry: Info) -> Info:
        with self.ytdlp.session() as ydl:
            info = as_object(ydl.process_ie_result(dict(entry), download=False))
        if not info or "entries" in info:
            raise FetchError("it is not a single video. Give its address as a source of its own")
        if info.get("is_live") or info.get("live_status") in ("is_live", "is_upcoming"):
            raise FetchError("it is a live stream. Refresh again when it has ended")
        return info

    def _file(
        self, name: str, identity: Any, suffix: str, item: Callable[[], Info], is_captions: bool = False
    ) -> SourceFile:
        def fetch(destination: Path, known: Version | None) -> Version:
            max_bytes = MAX_CAPTION_BYTES if is_captions else self._crawl.settings.max_media_bytes
            self.ytdlp.download(item(), destination, max_bytes, is_captions)
            return Version()

        return Download(self._crawl.downloads, name, identity, suffix, fetch)


def _details(info: Info, language: str | None) -> Info:
    """The part of yt-dlp's answer that lasts."""
    fields = info_fields(info)
    chapters = as_objects(info.get("chapters"))
    automatic = as_object(info.get("automatic_captions"))
    spoken = as_line(info.get("language")) or next((tag for tag in automatic if tag.endswith(ORIGINAL)), None)
    return {
        "fields": {name: value for name, value in fields.items() if isinstance(value, str | int | float | list)},
        "chapters": [(each.get("start_time"), each.get("end_time"), each.get("title")) for each in chapters],
        "tracks": [track for kind in CAPTION_KINDS for track in _tracks(info, kind, language or spoken)[:1]],
        "streams": [stream.get("ext") for stream in info.get("requested_formats") or [info]],
    }


def _tracks(info: Info, kind: str, language: str | None) -> list[tuple[str, str, str]]:
    tracks = []
    for tag, forms in as_object(info.get(kind)).items():
        offered = [form.get("ext") for form in as_objects(forms)]
        if suffix := next((each for each in CAPTION_FORMATS if each in offered), None):
            tracks.append((tag, (kind, tag, suffix)))
    # Beside the track that it heard, YouTube lists machine translations of it, and rations those.
    return sorted(fitting_tracks(tracks, language), key=lambda track: not track[1].endswith(ORIGINAL))


def _track(info: Callable[[], Info], kind: str, tag: str, suffix: str) -> Info:
    for form in as_objects(as_object(info().get(kind)).get(tag)):
        if form.get("ext") == suffix:
            return {"http_headers": info().get("http_headers"), **form}
    raise FetchError("the site no longer offers them. Refresh with VENET_RECHECK_DAYS=0")


def _stream(info: Callable[[], Info], index: int) -> Info:
    whole = dict(info())
    streams = whole.pop("requested_formats", None) or [{}]
    return {**whole, **streams[min(index, len(streams) - 1)]}
