"""Values from other people's servers. Any of them may be missing, null or of another type."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from urllib.parse import urljoin, urlsplit

from tasks.sources.records import KeyMoment
from venet.captions.reader import MAX_SECONDS
from venet.text.decoding import one_line


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def as_objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def as_line(value: Any) -> str:
    return one_line(str(value)) if isinstance(value, str | int | float) else ""


def absolute_url(base: str, reference: Any) -> str | None:
    """None for anything but an http or https address."""
    if isinstance(reference, str) and reference.strip():
        with suppress(ValueError):
            url = urljoin(base, one_line(reference))
            if urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname:
                return url
    return None


def key_moments(rows: Iterable[tuple[Any, Any, Any]]) -> list[KeyMoment]:
    return sorted(
        KeyMoment(float(start), float(end), as_line(title))
        for start, end, title in rows
        if isinstance(start, int | float) and isinstance(end, int | float) and 0 <= start <= end <= MAX_SECONDS
    )
