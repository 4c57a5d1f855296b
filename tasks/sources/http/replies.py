"""Reading a server's reply: whether to try again, whether it is a bot check, and its body within limits."""

import codecs
import re
import time
from collections.abc import Iterator
from email.message import Message
from typing import Any

import requests
import urllib3

from tasks.sources.http.errors import ChallengeError, TooLargeError, TransientError
from venet.text.encodings import WESTERN, check_encoding

RETRIED_STATUSES = frozenset({408, 425, 429, 500, 502, 503, 504, *range(520, 525)})
CHUNK_BYTES = 1 << 18
SNIFFED_BYTES = 8192
MIN_BYTES_PER_SECOND = 100
WEB_PAGE = re.compile(rb"(\xef\xbb\xbf)?\s*(<!--.*?-->\s*)?<(!doctype html|html|head|title)\b", re.I | re.S)
# Fastly's and Cloudflare's.
CHALLENGE = re.compile(rb"<title>\s*(Client Challenge|Just a moment\.\.\.)\s*</title>|[\"']/_fs-ch-", re.I)


def refuse_challenge(headers: Any, start: bytes) -> None:
    start = start[:SNIFFED_BYTES]
    if headers.get("cf-mitigated") == "challenge" or (WEB_PAGE.match(start) and CHALLENGE.search(start)):
        raise ChallengeError


def busy_error(status: int, headers: Any) -> TransientError:
    try:
        seconds = urllib3.Retry().parse_retry_after(headers.get("Retry-After") or "")
    except (urllib3.exceptions.InvalidHeader, ValueError, OverflowError):
        seconds = None
    return TransientError(f"HTTP {status}", seconds)


def body_chunks(response: requests.Response, max_bytes: int, window_seconds: float, before: int = 0) -> Iterator[bytes]:
    """Chunks as they arrive, so that a broken connection loses none. The limit counts unpacked bytes."""
    if before + (declared_length(response) or 0) > max_bytes:
        raise TooLargeError(max_bytes)
    total = window_total = before
    window_start = time.monotonic()
    try:
        while chunk := response.raw.read1(CHUNK_BYTES, decode_content=True):
            total += len(chunk)
            if total > max_bytes:
                raise TooLargeError(max_bytes)
            yield chunk
            if (elapsed := time.monotonic() - window_start) > window_seconds:
                if total - window_total < MIN_BYTES_PER_SECOND * elapsed:  # a trickle never trips the timeout
                    raise TransientError("the answer stalled")
                window_start, window_total = time.monotonic(), total
    except urllib3.exceptions.TimeoutError:
        raise TransientError("the answer stalled") from None
    except urllib3.exceptions.HTTPError:
        raise TransientError("the answer was cut off") from None


def declared_charset(content_type: str) -> str | None:
    """What to expect of a reply that is not UTF-8. None if its header does not say, or names no known encoding."""
    header = Message()
    header["Content-Type"] = content_type
    try:
        name = codecs.lookup(check_encoding(header.get_content_charset(""))).name
    except (LookupError, ValueError):
        return None
    # On the web, these two labels mean Windows' code page, which has dashes and quotation marks as well.
    return {"utf-8": None, "ascii": WESTERN, "iso8859-1": WESTERN}.get(name, name)


def declared_length(response: requests.Response) -> int | None:
    length = response.headers.get("Content-Length", "")
    return int(length) if re.fullmatch(r"[0-9]{1,18}", length) else None
