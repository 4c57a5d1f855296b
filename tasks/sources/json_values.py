"""Reading JSON that others have written. Any value may be missing, null or of another type, and then reads as empty.

Each function that ends in `_at` follows the keys from object to object: `text_at(item, "metadata", "title")`.
"""

from contextlib import suppress
from typing import Any
from urllib.parse import urljoin, urlsplit

from venet.text.decoding import one_line


def value_at(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def object_at(value: Any, *keys: str) -> dict[str, Any]:
    found = value_at(value, *keys)
    return found if isinstance(found, dict) else {}


def list_at(value: Any, *keys: str) -> list[Any]:
    found = value_at(value, *keys)
    return found if isinstance(found, list) else []


def objects_at(value: Any, *keys: str) -> list[dict[str, Any]]:
    return [item for item in list_at(value, *keys) if isinstance(item, dict)]


def text_at(value: Any, *keys: str) -> str:
    found = value_at(value, *keys)
    return found if isinstance(found, str) else ""


def line_at(value: Any, *keys: str) -> str:
    return as_line(value_at(value, *keys))


def as_line(value: Any) -> str:
    """A text or a number, on one line."""
    return one_line(str(value)) if isinstance(value, str | int | float) else ""


def absolute_url(base: str, reference: Any) -> str | None:
    """None for anything but an http or https address."""
    if isinstance(reference, str) and reference.strip():
        with suppress(ValueError):
            url = urljoin(base, one_line(reference))
            if urlsplit(url).scheme in ("http", "https") and urlsplit(url).hostname:
                return url
    return None
