"""Putting a package's pictures into its questions as `data:` addresses, so that they outlive the package."""

import base64
import io
import re
from collections.abc import Callable
from html import unescape

from PIL import Image, ImageOps

from tasks.sources.packages.archive import Archive
from tasks.sources.packages.outline import Package, Question
from venet.errors import InputError

MAX_PICTURE_BYTES = 30_000_000
MAX_PIXELS = 50_000_000
MAX_PACKAGE_PICTURE_BYTES = 300_000_000
KEPT_AS_IT_IS_BYTES = 100_000
REDUCED_SIZE = (1000, 1000)
_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP")
_SOURCE = re.compile(r"""(<img\b(?:"[^"]*+"|'[^']*+'|[^<>"'])*?\ssrc\s*=\s*)("[^"]*"|'[^']*'|[^\s<>]+)""", re.I)
_ELSEWHERE = re.compile(r"data:|https?:|//|/equation_images/", re.IGNORECASE)
# What Moodle and Common Cartridge write for the folder of a course's files.
_FILE_BASE = re.compile(r"^(?:@@PLUGINFILE@@|(?:\$|%24)IMS[-_]CC[-_]FILEBASE(?:\$|%24))/?")

FindPicture = Callable[[str], bytes | None]
"""The content of the picture at an address, or None if the package lacks it."""


def with_pictures(question: Question, find: FindPicture, package: Package) -> Question:
    def embed(source: re.Match[str]) -> str:
        address = unescape(source[2].strip("\"'")).strip()
        if _ELSEWHERE.match(address):
            return source[0]
        if package.picture_bytes > MAX_PACKAGE_PICTURE_BYTES:
            package.leave_out(f"pictures past the limit of {MAX_PACKAGE_PICTURE_BYTES // 10**6} MB")
            return source[0]
        content = find(_FILE_BASE.sub("", address))
        if not (embedded := content and _data_address(content)):
            package.leave_out("pictures that are missing or unreadable")
            return source[0]
        package.picture_bytes += len(embedded)
        return f'{source[1]}"{embedded}"'

    question.html = _SOURCE.sub(embed, question.html)
    question.hints = [_SOURCE.sub(embed, hint) for hint in dict.fromkeys(question.hints)]
    return question


def in_archive(archive: Archive, *folders: str) -> FindPicture:
    """Looks in each of these folders in turn."""

    def find(address: str) -> bytes | None:
        names = (archive.find(address.lstrip("/"), beside=f"{folder}/") for folder in folders)
        return picture_content(archive, next(filter(None, names), None))

    return find


def picture_content(archive: Archive, name: str | None) -> bytes | None:
    try:
        return archive.read(name) if name and archive.size(name) <= MAX_PICTURE_BYTES else None
    except InputError:
        return None


def _data_address(content: bytes) -> str | None:
    try:
        media_type, content = _small_picture(content)
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _small_picture(content: bytes) -> tuple[str, bytes]:
    if b"<svg" in content[:2000] and len(content) <= 10 * KEPT_AS_IT_IS_BYTES:
        return "image/svg+xml", content
    with Image.open(io.BytesIO(content), formats=_FORMATS) as picture:
        if picture.width * picture.height > MAX_PIXELS:
            raise ValueError("too many pixels")
        if len(content) <= KEPT_AS_IT_IS_BYTES and picture.format in ("PNG", "JPEG", "GIF", "WEBP"):
            return Image.MIME[picture.format], content
        picture.thumbnail(REDUCED_SIZE)
        reduced = io.BytesIO()
        ImageOps.exif_transpose(picture).convert("RGBA").save(reduced, "WEBP", method=2)
    return "image/webp", reduced.getvalue()
