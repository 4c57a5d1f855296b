"""The URL source: a video, a playlist, a channel, or a page with videos on it."""

from functools import partial
from typing import Any

from yt_dlp.utils import unsmuggle_url

from tasks.runtime.failures import Failure
from tasks.sources.folder.media_files import MEDIA_SUFFIXES
from tasks.sources.folder.tables import STAGE
from tasks.sources.http.context import Crawl
from tasks.sources.http.errors import FetchError
from tasks.sources.http.pages import Page
from tasks.sources.http.replies import declared_charset
from tasks.sources.http.transfer import Remote
from tasks.sources.languages import fitting_tracks
from tasks.sources.records import Listing, VideoRecord
from tasks.sources.remote_values import absolute_url, as_line, as_object
from tasks.sources.web.course_page import CoursePage, Embedded, parse_page, url_suffix
from tasks.sources.web.ytdlp_videos import Info, YtdlpVideos
from venet.captions.reader import MAX_CAPTION_BYTES
from venet.errors import InputError
from venet.text.decoding import decode_text
from venet.text.encodings import code_page

MAX_NESTING = 5
MAX_ENTRIES = 100_000
STREAM_SUFFIXES = (".m3u8", ".mpd")
INHERITED = ("extractor", "extractor_key", "webpage_url")


def list_url(url: str, crawl: Crawl) -> Listing:
    lister = _Lister(Listing(url), crawl)
    with crawl.step("listing", url):
        lister.add_source(url)
        if not lister.listing.videos:  # a sign-in page or a bad night must not pass for an emptied course
            first = lister.listing.failures[:1]
            raise FetchError(first[0].reason if first else "it has no videos. Check the address")
    return lister.listing


class _Lister:
    """Follows a URL to the videos behind it."""

    def __init__(self, listing: Listing, crawl: Crawl) -> None:
        self.listing, self._crawl = listing, crawl
        listing.is_crawled = True
        self._sites = YtdlpVideos(crawl)
        self._ytdlp = self._sites.ytdlp
        self._videos: dict[str, VideoRecord] = {}
        self._topic_ids: set[str] = set()
        self._followed: set[str] = set()
        self._entry_count = 0

    def add_source(self, url: str) -> None:
        if self._ytdlp.extractor_for(url):
            return self._follow(url, None, depth=0)
        page = self._file_or_page(url)
        if page.html is not None:
            self._add_page(page, page.html)
        elif _is_media(page):
            self._add_file(url, None, page.length)
        if not self.listing.videos:  # a feed, a stream, or a player that only yt-dlp recognises
            self._follow(url, None, depth=0)

    def _file_or_page(self, url: str) -> Page:
        if url_suffix(url) in MEDIA_SUFFIXES:
            return self._crawl.pages.look_at_file(url)
        return self._crawl.pages.fetch(url)

    def _add_page(self, page: Page, html: bytes) -> None:
        settings = self._crawl.settings
        expected = declared_charset(page.content_type) or settings.encoding or code_page(settings.language)
        try:
            parsed = parse_page(decode_text(html, expected), page.url)  # it reads a <meta> charset by itself
        except InputError:
            raise FetchError("it claims to be a web page, and is not text. Check the address") from None
        topic_id = self._add_topic(self.listing.source, None, parsed.title, "page")
        for each in parsed.embedded:
            if video := self._add_embedded(each, topic_id):
                self._describe(video, each, parsed)

    def _add_embedded(self, found: Embedded, topic_id: str) -> VideoRecord | None:
        suffix, entry = url_suffix(found.url), {"_type": "url", "url": found.url}
        extractor = None if suffix in MEDIA_SUFFIXES else self._ytdlp.extractor_for(found.url)
        is_player = found.tag in ("video", "audio")
        if suffix in STREAM_SUFFIXES or (extractor and extractor.is_single_video(found.url)):
            return self._add_entry(entry, topic_id)
        if suffix in MEDIA_SUFFIXES or (is_player and not extractor):
            return self._add_file(found.url, topic_id)
        if extractor and found.tag != "a":  # a link to a channel is not part of the course, but a frame is
            self._try(found.url, partial(self._follow, found.url, topic_id, depth=1))
        return None

    def _describe(self, video: VideoRecord, found: Embedded, page: CoursePage) -> None:
        if not video.complete:  # otherwise the video's own site knows better
            video.title = video.title or found.title or page.title
            video.license, video.attribution = page.license, page.author
        settings = self._crawl.settings
        tracks = ((tag, (tag, url)) for tag, url in found.tracks)
        for tag, url in fitting_tracks(tracks, settings.language or page.language):
            if all(file.name != url for file in video.caption_files):
                file = self._crawl.downloads.of(Remote(url, MAX_CAPTION_BYTES), url_suffix(url), can_change=True)
                file.encoding = settings.encoding or code_page(tag, settings.language, page.language)
                video.caption_files.append(file)

    def _follow(self, url: str, topic_id: str | None, depth: int) -> None:
        if depth > MAX_NESTING:
            raise FetchError(f"its playlists are nested more than {MAX_NESTING} deep. Give an inner one as the source")
        if url in self._followed:
            return
        self._followed.add(url)
        if not self._ytdlp.extractor_for(url):
            self._crawl.pages.check_allowed(url)
        with self._ytdlp.session() as ydl:
            result = as_object(ydl.extract_info(url, download=False, process=False))
        self._add_result(result, topic_id, depth)

    def _add_result(self, result: Info, topic_id: str | None, depth: int) -> None:
        kind = result.get("_type", "video")
        if kind in ("playlist", "multi_video"):
            page_url = as_line(result.get("webpage_url")) or self.listing.source
            own_id = f"{page_url}#{as_line(result.get('id'))}" if result.get("is_inner") else page_url
            topic_id = self._add_topic(own_id, topic_id, as_line(result.get("title")), "playlist")
            self._try(page_url, partial(self._add_entries, result, topic_id, depth))
        elif kind == "video":
            self._add_entry(result, topic_id)
        elif url := absolute_url(self.listing.source, unsmuggle_url(as_line(result.get("url")))[0]):
            extractor = self._ytdlp.extractor_for(url)
            if url_suffix(url) in MEDIA_SUFFIXES and not extractor:
                video = self._add_file(url, topic_id)
                video.title, video.description = as_line(result.get("title")), as_line(result.get("description"))
            elif extractor and extractor.is_single_video(url):
                self._add_entry(result, topic_id)
            else:
                self._follow(url, topic_id, depth + 1)
        else:
            raise FetchError("it is not an http or https address. Correct it")

    def _add_entries(self, playlist: Info, topic_id: str, depth: int) -> None:
        inherited = {name: playlist.get(name) for name in INHERITED}
        with self._ytdlp.session():  # the pages of a long playlist are fetched as it is read
            for entry in filter(None, playlist.get("entries") or []):
                self._entry_count += 1
                if self._entry_count > MAX_ENTRIES:
                    raise FetchError(f"it has more than the limit of {MAX_ENTRIES:,} entries. Give a part of it")
                if self._crawl.settings.limit and len(self._videos) >= self._crawl.settings.limit:
                    self.listing.is_partial = True
                    return
                is_reference = entry.get("_type", "").startswith("url")
                entry = entry if is_reference else {**inherited, **entry, "is_inner": True}
                place = as_line(entry.get("url") or entry.get("id"))
                self._try(place, partial(self._add_result, entry, topic_id, depth))

    def _try(self, place: str, add: Any) -> None:
        """A part of the listing that fails hides videos, so none that the lake has may be taken as removed."""
        try:
            add()
        except FetchError as error:
            self.listing.is_partial = True
            self.listing.failures.append(Failure.of(place, STAGE, place, error))

    def _add_topic(self, topic_id: str, parent_id: str | None, title: str, kind: str) -> str:
        if topic_id not in self._topic_ids:
            self._topic_ids.add(topic_id)
            self.listing.topics.append({"topic_id": topic_id, "parent_id": parent_id, "title": title, "kind": kind})
        return topic_id

    def _add_file(self, url: str, topic_id: str | None, size: int | None = None) -> VideoRecord:
        video, settings = VideoRecord(url, url=url), self._crawl.settings
        if url not in self._videos and settings.video_quality != "none":
            remote = Remote(url, settings.max_media_bytes, is_known_by_length=True)
            video.media = self._crawl.downloads.of(remote, url_suffix(url), size, can_change=True)
        return self._add_video(video, topic_id)

    def _add_entry(self, entry: Info, topic_id: str | None) -> VideoRecord:
        is_reference = entry.get("_type", "video") != "video"
        url = unsmuggle_url(as_line(entry.get("url" if is_reference else "webpage_url")))[0]
        extractor = self._ytdlp.extractor_for(url)
        site = extractor and extractor.ie_key().lower()
        own_id = as_line(entry.get("id")) or (extractor and as_line(extractor.get_temp_id(url)))
        if site and own_id:
            video_id = own_id if site == "youtube" else f"{site}:{own_id}"
        else:  # an id that yt-dlp makes up from a file's name is not unique
            video_id = f"{url}#{own_id}" if entry.get("is_inner") else url
        video = VideoRecord(video_id, complete=self._sites.details_of(entry, video_id))
        video.youtube_id = video_id if site == "youtube" else None
        return self._add_video(video, topic_id)

    def _add_video(self, new: VideoRecord, topic_id: str | None) -> VideoRecord:
        if (video := self._videos.setdefault(new.video_id, new)) is new:
            self.listing.videos.append(video)
        if topic_id and topic_id not in video.topic_ids:
            video.topic_ids.append(topic_id)
        return video


def _is_media(page: Page) -> bool:
    if "mpegurl" in page.content_type or url_suffix(page.url) in STREAM_SUFFIXES:
        return False
    return page.content_type.startswith(("video/", "audio/")) or url_suffix(page.url) in MEDIA_SUFFIXES
