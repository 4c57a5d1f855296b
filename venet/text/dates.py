"""A date or a time as people and programs write it, in UTC."""

import re
from datetime import UTC, datetime
from typing import Any

from dateutil import parser as date_parser

from venet.text.decoding import one_line
from venet.text.values import parse_date

_ADVICE = "write it as 2024-01-31, or as 2024-01-31 14:30+01:00"
_UNIX_TIME = re.compile(r"(?P<seconds>1\d{9})(\d{3}|\.\d+)?")
# dateutil reads GMT+2 as POSIX does, two hours behind. People and browsers mean two hours ahead.
_NAME_BEFORE_OFFSET = re.compile(r"\b(?:GMT|UTC) ?(?=[+-]\d)")
_NAME_AFTER_OFFSET = re.compile(r"(?<=\d) \([^()]*\)$")


def parse_moment(value: Any) -> datetime | None:
    """The time in UTC. One without a zone is in UTC already, and a date alone is the start of its day."""
    text = _NAME_AFTER_OFFSET.sub("", _NAME_BEFORE_OFFSET.sub("", one_line(str(value))))
    if unix_time := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix_time["seconds"]), UTC)
    if (day := parse_date(text)) is None:
        return None
    try:
        written = date_parser.parse(text, tzinfos=_offset_seconds)
        return datetime.combine(day, written.timetz()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"its time zone is not clear, so {_ADVICE}") from None


def _offset_seconds(zone_name: str | None, offset_seconds: int | None) -> int:
    if zone_name and offset_seconds is None:
        raise ValueError(zone_name)  # CST and IST each stand for three zones
    return offset_seconds or 0
