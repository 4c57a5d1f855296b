"""An Open edX video block. Each generation of the platform names its addresses and transcripts in another way."""

import posixpath
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element

from tasks.sources.packages.archive import Archive
from tasks.sources.packages.outline import Package, Video
from tasks.sources.packages.videos import SUBTITLE_SUFFIXES, YOUTUBE_ID, file_name_in, linked_video
from venet.errors import InputError
from venet.text.decoding import parse_json

_ASSET_PREFIX = re.compile(r"^.*?(?:static/|/asset/|\+block[@/])")
_AT_NORMAL_SPEED = re.compile(rf"(?:^|,)\s*(?:1(?:\.0+)?:)?({YOUTUBE_ID})\s*(?:,|$)")


def asset_name(address: str) -> str:
    """The name of a file in the folder `static`, from any of its addresses."""
    return _ASSET_PREFIX.sub("", address)


def read_video(element: Element, key: str, part: str, archive: Archive, package: Package) -> Video:
    sources = list(filter(None, _sources(element)))
    youtube_id, title = _youtube_id(element), element.get("display_name", "")
    address = f"https://youtu.be/{youtube_id}" if youtube_id else next((each for each in sources if "//" in each), "")
    video = linked_video(address, title, package.place(part)) or Video(
        title, title, package.place(part), address or None
    )
    video.key = key or video.key
    video.file_names = [file_name_in(source) for source in sources]
    if (asset := element.find("video_asset")) is not None:
        video.file_names.append(asset.get("client_video_id", ""))
        with suppress(ValueError):
            seconds = float(asset.get("duration", ""))
            video.duration_seconds = seconds if 0 < seconds < float("inf") else None
    if media := next(filter(None, (archive.find(f"static/{asset_name(source)}") for source in sources)), None):
        video.media = archive.keep(media)

    declared = list(_declared_transcripts(element))
    stems = [element.get("sub", "").strip('"'), youtube_id, *(posixpath.splitext(name)[0] for name in video.file_names)]
    implied = [("", f"subs_{stem}.srt.sjson") for stem in stems if stem]
    found: dict[str, str] = {}
    for language, name in (*declared, *implied):
        if member := archive.find(f"static/{asset_name(name)}"):
            found.setdefault(member, language)
    video.captions = [(language, archive.keep(member)) for member, language in found.items()]
    if declared and not found:
        missing = f"its transcript {declared[0][1]} is not in the package. Upload it in Studio, and export again"
        package.fail(part, InputError(missing))
    return video


def _youtube_id(element: Element) -> str:
    encodings = [each.get("url", "") for each in element.iter("encoded_video") if each.get("profile") == "youtube"]
    given = (element.get("youtube_id_1_0", "").strip('"'), element.get("youtube", ""), *encodings)
    return next((found[1] for found in map(_AT_NORMAL_SPEED.search, given) if found), "")


def _sources(element: Element) -> Iterator[str]:
    yield from (source.get("src", "") for source in element.iterfind("source"))
    listed = _json_attribute(element, "html5_sources")
    yield from map(str, listed if isinstance(listed, list) else ())
    encodings = [each for each in element.iter("encoded_video") if each.get("profile") != "youtube"]
    yield from (
        each.get("url", "") for each in sorted(encodings, key=lambda each: each.get("profile") != "desktop_mp4")
    )
    yield element.get("source", "").strip('"')


def _declared_transcripts(element: Element) -> Iterator[tuple[str, str]]:
    """Each language, and the name of its file."""
    for transcript in element.iter("transcript"):
        if language := transcript.get("language_code"):
            yield language, f"{element.get('edx_video_id')}-{language}.{transcript.get('file_format', 'srt')}"
            yield language, f"{element.get('edx_video_id')}-{language}.srt"
        elif name := transcript.get("src"):
            yield transcript.get("language", ""), name
    listed = _json_attribute(element, "transcripts")
    yield from (
        (language, str(name)) for language, name in (listed if isinstance(listed, dict) else {}).items() if name
    )
    # A track is a handout, which is seldom timed.
    tracks = [track.get("src", "") for track in element.iterfind("track")]
    yield from (("", track) for track in tracks if track.lower().endswith(SUBTITLE_SUFFIXES) and "//" not in track)


def _json_attribute(element: Element, name: str) -> Any:
    try:
        return parse_json(element.get(name, "null"))
    except InputError:
        return None
