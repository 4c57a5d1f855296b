"""The user's cookies file. It is as good as a password, so no message quotes it and nothing copies it."""

import io
import re
from pathlib import Path

from yt_dlp.cookies import YoutubeDLCookieJar

from tasks.sources.http.errors import SourceError
from venet.errors import InputError
from venet.text.decoding import read_text

MAX_COOKIE_BYTES = 10_000_000
HEADER = "# Netscape HTTP Cookie File\n"
HTTP_ONLY = "#HttpOnly_"
COOKIE = re.compile(
    r"(\.[^\t]+\tTRUE|[^.\s][^\t]*\tFALSE)\t"  # the domain, and whether its subdomains count
    r"[^\t]*\t(TRUE|FALSE)\t"  # the path, and whether it needs https
    r"([0-9]{1,20}(\.[0-9]+)?)?\t"  # when it expires
    r"[^\t]*\t[^\t]*"  # its name and its value
)


def read_cookies(path: Path | None) -> YoutubeDLCookieJar:
    jar = YoutubeDLCookieJar()
    if path is None:
        return jar
    try:
        lines = _cookie_lines(read_text(path.expanduser(), MAX_COOKIE_BYTES))
    except OSError as error:
        raise SourceError(f"cookies_file, {path}: {error.strerror}. Check its path and permissions.") from None
    except InputError as error:
        raise SourceError.at(f"cookies_file, {path}", error) from None
    jar.load(io.StringIO(HEADER + "".join(f"{line}\n" for line in lines)))
    return jar


def _cookie_lines(text: str) -> list[str]:
    """They are checked here, because yt-dlp prints a line that it cannot read."""
    remedy = "Export the cookies again, in the Netscape format (cookies.txt)"
    cookies = []
    for number, line in enumerate(text.split("\n"), 1):
        line = line.removeprefix(HTTP_ONLY)
        if not line.strip() or line.startswith("#"):
            continue
        if not COOKIE.fullmatch(line):
            raise InputError(f"line {number:,} is not a cookie's seven fields with tabs between them. {remedy}")
        if not (line.isascii() and line.replace("\t", "").isprintable()):  # the error of a request would quote it
            raise InputError(f"line {number:,} has a character that a cookie cannot hold. Delete that line")
        cookies.append(line)
    if not cookies:
        raise InputError(f"it holds no cookies. {remedy}")
    return cookies
