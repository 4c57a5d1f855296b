"""The pages' templates, and the names of the pages."""

import hashlib
import re
from pathlib import Path
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from venet.text.values import clock

HERE = Path(__file__).parent


def page_of(kind: str, item_id: str) -> str:
    """An id may hold anything, and two may differ only in case, so a hash makes the name."""
    readable = re.sub(r"[^a-z0-9]+", "-", item_id.lower())[:40].strip("-")
    return f"{kind}/{readable}-{hashlib.sha256(item_id.encode()).hexdigest()[:10]}.html"


def moment_of(video_id: str, exercise_id: str | None, seconds: float | None) -> str:
    """The address of a video's page with that exercise selected, at that time."""
    asked = {name: value for name, value in (("exercise", exercise_id), ("t", seconds)) if value is not None}
    return f"{page_of('videos', video_id)}#{urlencode(asked, quote_via=quote)}"


def web_address(url: str | None) -> str:
    return url if url and re.match(r"https?://", url, re.IGNORECASE) else ""


TEMPLATES = Environment(
    loader=FileSystemLoader(HERE / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals.update(page_of=page_of, moment_of=moment_of)
TEMPLATES.filters.update(clock=clock, number="{:,}".format, web_address=web_address)
TEMPLATES.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
