"""The settings of a crawl. docs/settings.md describes each one."""

from pathlib import Path
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, BaseModel, Field

DEFINING_SETTINGS = ("language", "video_quality", "keep_media", "kolibri_url", "khan_route", "khan_channel")
"""A lake remembers these for each crawled source, so that a plain refresh does not turn it into another one."""


def check_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("write a URL that starts with http:// or https:// and names a host")
    if parts.username or parts.password:
        raise ValueError("URLs are stored in the lake, so put the name and password in ~/.netrc instead")
    return url


def _check_url_or_folder(place: str) -> str:
    if place.lower().startswith(("http:", "https:")):
        return check_url(place)
    if place.startswith("file:"):
        return unquote(urlsplit(place).path)
    return str(Path(place).expanduser().resolve())


Url = Annotated[str, AfterValidator(check_url)]


class CrawlSettings(BaseModel):
    language: str | None = Field(default=None, pattern=r"^[A-Za-z]{2,3}([-_][A-Za-z0-9]+)*$")
    limit: int | None = Field(default=None, ge=1)
    video_quality: Literal["low", "high", "none"] = "low"
    keep_media: bool = True
    recheck_days: float = Field(default=30, ge=0)

    downloads: int = Field(default=8, ge=1, le=64)
    file_requests_per_second: float = Field(default=50, gt=0)
    site_requests_per_second: float = Field(default=2, gt=0)
    http_timeout_seconds: float = Field(default=30, gt=0)
    http_retries: int = Field(default=4, ge=0, le=100)
    backoff_seconds: float = Field(default=0.5, ge=0)
    outage_seconds: float = Field(default=120, ge=0)
    max_media_bytes: int = Field(default=10_000_000_000, ge=1)
    contact: str = Field(default="", pattern=r"^[ -~]*$", max_length=200)

    kolibri_url: Annotated[str, AfterValidator(_check_url_or_folder)] = "https://studio.learningequality.org"
    youtube_url: Url = "https://www.youtube.com"
    khan_url: Url = "https://www.khanacademy.org"
    khan_route: Literal["kolibri", "graphql"] = "kolibri"
    khan_channel: str | None = Field(default=None, pattern=r"^[0-9a-f]{32}$")
    khan_export: bool = True
    khan_export_url: Url = "https://storage.googleapis.com/public-content-export-data"
    khan_course_operation: Literal["ContentForPath", "ContentRouteCourseData"] = "ContentForPath"
    khan_course_hash: int = Field(default=45296627, ge=0)
    khan_video_hash: int = Field(default=183983073, ge=0)
    khan_question_hash: int = Field(default=908280821, ge=0)
