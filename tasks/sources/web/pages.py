"""A plain web page: fetching it if its site's robots.txt allows (RFC 9309), and finding its videos and captions."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from typing import NamedTuple, cast
from urllib.parse import parse_qsl, unquote, urldefrag, urlencode, urljoin, urlsplit

from bs4 import BeautifulSoup, Tag
from protego import Protego

from tasks.runtime.failures import FetchError
from tasks.sources.captions import SUBTITLE_SUFFIXES, CaptionPairs
from tasks.sources.files import MEDIA_SUFFIXES, stem_of
from tasks.sources.http.client import MAX_REDIRECTS, ROBOT_NAME, HttpClient, declared_length, origin_of
from tasks.sources.http.errors import StatusError
from tasks.sources.json_values import absolute_url, as_line

MAX_PAGE_BYTES = 20_000_000
MAX_ROBOTS_BYTES = 2_000_000
MAX_CRAWL_DELAY_SECONDS = 600

PLAYER_TAGS = ("video", "audio")
HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
# Link texts and frame titles that say nothing about the lesson.
EMPTY_TITLES = {"", "video", "watch", "download", "mp4", "here", "link", "youtube video player", "vimeo-player"}


class Page(NamedTuple):
    """What an address has answered."""

    url: str
    """After redirects."""
    content_type: str
    length: int | None
    html: bytes | None
    """None when it is not a web page. Its body was then not read."""


class Pages:
    """Fetches pages, and remembers each site's robots.txt."""

    def __init__(self, client: HttpClient) -> None:
        self._client = client
        self._rules: dict[str, Protego] = {}

    def fetch(self, url: str) -> Page:
        """The page at an address. Redirects are followed here, because each address needs its own permission."""
        for _ in range(MAX_REDIRECTS + 1):
            self.check_allowed(url)
            answer = self._client.retrying(url, partial(self._attempt, url), is_site=True)
            if isinstance(answer, Page):
                return answer
            url = answer
        raise FetchError(f"it redirects more than {MAX_REDIRECTS} times. Check the address")

    def look_at_file(self, url: str) -> Page:
        """What a media file's address answers. A file is no page, so robots.txt is not asked."""
        answer = self._client.retrying(url, partial(self._attempt, url, follows_redirects=True))
        return cast(Page, answer)

    def check_allowed(self, url: str) -> None:
        origin = origin_of(url)
        if origin not in self._rules:
            self._rules[origin] = self._read_rules(origin)
            delay = self._rules[origin].crawl_delay(ROBOT_NAME) or 0
            self._client.host(url).crawl_delay_seconds = min(delay, MAX_CRAWL_DELAY_SECONDS)
        if not self._rules[origin].can_fetch(url, ROBOT_NAME):
            raise FetchError(f"{origin}/robots.txt does not allow it. Ask the site's owner to allow {ROBOT_NAME}")

    def _read_rules(self, origin: str) -> Protego:
        """A site's rules. No file means no rules. A file that cannot be had, or a challenge, is no permission."""
        try:
            return Protego.parse(
                self._client.read(f"{origin}/robots.txt", MAX_ROBOTS_BYTES).decode("utf-8-sig", "replace")
            )
        except FetchError as error:
            if isinstance(error, StatusError) and error.status < 500:
                return Protego.parse("")
            raise FetchError(f"{origin}/robots.txt has to be read first, and {error}") from None

    def _attempt(self, url: str, follows_redirects: bool = False) -> Page | str:
        with self._client.open(url, follows_redirects=follows_redirects) as response:
            if response.is_redirect:
                return urljoin(url, response.headers["Location"])
            content_type = response.headers.get("Content-Type", "" if follows_redirects else "text/html").lower()
            html = self._client.body(response, MAX_PAGE_BYTES) if "html" in content_type else None
            return Page(response.url, content_type, declared_length(response), html)


@dataclass
class Embedded:
    """A video or a player that a page holds or links to."""

    url: str
    tag: str
    title: str
    tracks: list[tuple[str, str]] = field(default_factory=list)
    """Language and address."""


class CoursePage(NamedTuple):
    """What a page says of itself, and its videos."""

    title: str
    language: str | None
    license: str | None
    author: str | None
    embedded: list[Embedded]
    """Players, frames and links. Only the caller knows which frames and links lead to videos."""


def parse_page(html: str, url: str) -> CoursePage:
    page = BeautifulSoup(html, "html.parser")
    base = absolute_url(url, _attribute(page.find("base"), "href")) or url
    embedded = []
    heading = ""
    for tag in page.find_all([*HEADINGS, *PLAYER_TAGS, "iframe", "embed", "a"]):
        if tag.name in HEADINGS:
            heading = _text(tag)
        elif found := _embedded(tag, base, heading):
            embedded.append(found)
    _add_linked_captions(embedded)
    licence = page.find(["a", "link"], rel="license")
    return CoursePage(
        _text(page.find("title")),
        _attribute(page.find("html"), "lang") or None,
        _text(licence) or absolute_url(base, _attribute(licence, "href")),
        _attribute(page.find("meta", attrs={"name": "author"}), "content") or None,
        embedded,
    )


def _embedded(tag: Tag, base: str, heading: str) -> Embedded | None:
    is_player = tag.name in PLAYER_TAGS
    if tag.name == "a" and tag.parent and tag.parent.name in PLAYER_TAGS:
        return None  # a fallback for old browsers
    holders = [tag, *tag.find_all("source")] if is_player else [tag]
    references = (_attribute(each, name) for each in holders for name in ("data-src", "src", "href"))
    urls = [_one_video(url) for reference in references if (url := absolute_url(base, reference))]
    if not urls:
        return None
    caption = tag.parent.find("figcaption") if tag.parent and tag.parent.name == "figure" else None
    titles = (_attribute(tag, "title"), _attribute(tag, "aria-label"), _text(tag if tag.name == "a" else caption))
    found = Embedded(
        next((url for url in urls if url_suffix(url) in MEDIA_SUFFIXES), urls[0]),
        tag.name,
        next((title for title in titles if title.lower() not in EMPTY_TITLES and "://" not in title), heading),
    )
    for track in tag.find_all("track") if is_player else []:
        is_speech = _attribute(track, "kind").lower() in ("", "subtitles", "captions")
        if is_speech and (url := absolute_url(base, _attribute(track, "src"))):
            found.tracks.append((_attribute(track, "srclang"), url))
    return found


def _one_video(url: str) -> str:
    """The address without a start time, and without the playlist that a link to one YouTube video often carries."""
    parts = urlsplit(urldefrag(url).url)
    query = dict(parse_qsl(parts.query))
    if "list" in query and ("v" in query or parts.hostname == "youtu.be"):
        parts = parts._replace(query=urlencode({"v": query["v"]} if "v" in query else {}))
    return parts.geturl()


def _add_linked_captions(embedded: list[Embedded]) -> None:
    """Gives each media file the captions that the page links to. Their names pair them, as in a folder."""
    recordings = [each for each in embedded if url_suffix(each.url) in MEDIA_SUFFIXES]
    urls = defaultdict(list)
    for each in embedded:
        path = _path_of(each.url)
        if path.suffix.lower() in SUBTITLE_SUFFIXES:
            urls[path].append(each.url)
    stems = [stem_of(_path_of(each.url)) for each in recordings]
    pairs = CaptionPairs(dict.fromkeys(stems), urls)
    for recording, stem in zip(recordings, stems, strict=True):
        for file in pairs.files_for(stem, language=None):
            recording.tracks += [(file.language, url) for url in urls[PurePosixPath(file.name)]]


def _path_of(url: str) -> PurePosixPath:
    return PurePosixPath(unquote(urlsplit(url).path))


def _attribute(tag: object, name: str) -> str:
    return as_line(tag.get(name)) if isinstance(tag, Tag) else ""


def _text(tag: object) -> str:
    return as_line(tag.get_text(" ")) if isinstance(tag, Tag) else ""


def url_suffix(url: str) -> str:
    return PurePosixPath(urlsplit(url).path).suffix.lower()
