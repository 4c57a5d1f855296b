"""Telling a video from other files and links, and finding the transcripts that lie beside it."""

import mimetypes
import posixpath
import re
from collections.abc import Mapping
from urllib.parse import unquote

from tasks.sources.packages.archive import Archive
from tasks.sources.packages.outline import Package, Video

SUBTITLE_SUFFIXES = (".vtt", ".srt", ".sjson", ".sbv", ".ttml", ".dfxp", ".ass")
YOUTUBE_ID = r"[A-Za-z0-9_-]{11}"
_YOUTUBE = re.compile(
    r"(?:youtu\.be/|youtube(?:-nocookie)?\.com/(?:watch/?\?(?:[^#]*&)?v=|embed/|shorts/|live/|v/))"
    rf"(?!videoseries)({YOUTUBE_ID})(?![\w-])"
)
_OTHER_HOSTS = re.compile(
    r"vimeo\.com/(?:video/|channels/\w+/)?\d+|dailymotion\.com/(?:embed/)?video/|ted\.com/talks/\w|loom\.com/share/|"
    r"/Panopto/Pages/(?:Viewer|Embed)\.aspx|kaltura\.com/.*(?:entry_?id|/media/)|/media/(?:t|[^/]+)/[01]_\w{8}\b|"
    r"zoom\.us/rec/|wistia\.(?:com|net)/(?:medias|embed)/|bilibili\.com/video/|khanacademy\.org/.*/v/|/videos/watch/",
    re.IGNORECASE,
)
_EMBEDDED = re.compile(r"""<(?:iframe|embed|video|source)\b[^<>]*?\ssrc=["']([^"']+)""", re.IGNORECASE)
_KNOWN_TYPES = mimetypes.MimeTypes()  # Python's own table, which is the same on every machine
_OTHER_VIDEO_SUFFIXES = (".m4v", ".mkv", ".ogv", ".flv", ".wmv", ".webm")


def is_video_name(name: str) -> bool:
    media_type = _KNOWN_TYPES.guess_type(posixpath.basename(name).lower())[0] or ""
    return media_type.startswith("video/") or name.lower().endswith(_OTHER_VIDEO_SUFFIXES)


def file_name_in(address: str) -> str:
    return posixpath.basename(unquote(re.split(r"[?#]", address)[0]))


def linked_video(url: str, title: str, place: str) -> Video | None:
    """None unless the address is that of one video. The same address gives the same key in every export."""
    url = url.strip()
    if not re.match(r"https?://|//", url, re.IGNORECASE):
        return None
    if youtube := _YOUTUBE.search(url):
        return Video(youtube[1], title, place, f"https://www.youtube.com/watch?v={youtube[1]}", youtube[1])
    key = url.partition("//")[2].partition("#")[0]
    if is_video_name(file_name_in(url)):
        return Video(key.partition("?")[0], title, place, url, file_names=[file_name_in(url)])
    return Video(key, title, place, url) if _OTHER_HOSTS.search(url) else None


def packed_video(archive: Archive, name: str, siblings: Mapping[str, str], title: str, place: str) -> Video:
    """`siblings` gives the member that holds each file, the video among them, by the name that its author gave it."""
    stem = posixpath.splitext(name)[0]
    video = Video(name, title or posixpath.basename(stem), place, media=archive.keep(siblings[name], name))
    is_only_video = not any(is_video_name(other) for other in siblings if other != name)
    for other, member in siblings.items():
        is_named_alike = other.startswith(stem) and other[len(stem) : len(stem) + 1] in (".", "-", "_")
        if other.lower().endswith(SUBTITLE_SUFFIXES) and (is_named_alike or is_only_video):
            language = re.fullmatch(r"[._-]([a-z]{2,3}(?:[-_][A-Za-z]{2,4})?)\.\w+", other.removeprefix(stem))
            if language or is_only_video or posixpath.splitext(other)[0] == stem:
                video.captions.append((language[1] if language else "", archive.keep(member, other)))
    return video


def note_embedded_videos(page: str, package: Package) -> None:
    embedded = [address for address in _EMBEDDED.findall(page) if linked_video(address, "", "")]
    package.leave_out("players of outside videos within pages", len(embedded))
