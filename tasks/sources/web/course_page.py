"""Finding the videos of a plain web page, with their caption tracks."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import NamedTuple
from urllib.parse import parse_qsl, urldefrag, urlencode, urlsplit

from bs4 import BeautifulSoup, Tag

from tasks.sources.folder.media_files import LANGUAGE_TAG, MEDIA_SUFFIXES, stem_of
from tasks.sources.remote_values import absolute_url, as_line

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
LINKED_CAPTION_SUFFIXES = (".vtt", ".srt", ".sbv", ".ttml", ".dfxp")
# Link texts and frame titles that say nothing about the lesson.
EMPTY_TITLES = {"", "video", "watch", "download", "mp4", "here", "link", "youtube video player", "vimeo-player"}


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


def url_suffix(url: str) -> str:
    return PurePosixPath(urlsplit(url).path).suffix.lower()


def parse_page(html: str, url: str) -> CoursePage:
    page = BeautifulSoup(html, "html.parser")
    base = absolute_url(url, _attribute(page.find("base"), "href")) or url
    embedded, heading = [], ""
    for tag in page.find_all([*HEADINGS, "video", "audio", "iframe", "embed", "a"]):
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
    is_player = tag.name in ("video", "audio")
    if tag.name == "a" and tag.parent and tag.parent.name in ("video", "audio"):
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
    """Without a start time, and without the playlist that a link to one YouTube video often carries."""
    parts = urlsplit(urldefrag(url).url)
    query = dict(parse_qsl(parts.query))
    if "list" in query and ("v" in query or parts.hostname == "youtu.be"):
        parts = parts._replace(query=urlencode({"v": query["v"]} if "v" in query else {}))
    return parts.geturl()


def _add_linked_captions(embedded: list[Embedded]) -> None:
    """A link to name.vtt or name.en.srt belongs to name.mp4, as in a folder."""
    tracks = defaultdict(list)
    for each in embedded:
        if url_suffix(each.url) in LINKED_CAPTION_SUFFIXES:
            stem = stem_of(urlsplit(each.url).path)
            tracks[stem].append(("", each.url))
            if LANGUAGE_TAG.fullmatch(tag := PurePosixPath(stem).suffix[1:].lower()):
                tracks[stem_of(stem)].append((tag, each.url))
    for each in embedded:
        if url_suffix(each.url) in MEDIA_SUFFIXES:
            each.tracks += tracks.get(stem_of(urlsplit(each.url).path), [])


def _attribute(tag: object, name: str) -> str:
    return as_line(tag.get(name)) if isinstance(tag, Tag) else ""


def _text(tag: object) -> str:
    return as_line(tag.get_text(" ")) if isinstance(tag, Tag) else ""
