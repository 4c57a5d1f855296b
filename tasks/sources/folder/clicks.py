"""Co-view counts from a click log."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC
from typing import Any

from dateutil import parser as date_parser

MAX_CLICKS_APART = 50
"""A crawler's session of a thousand lectures would otherwise make half a million pairs."""


def count_coviews(clicks: Iterable[dict[str, Any]]) -> Counter[tuple[str, str]]:
    """For each pair, with the lower id first, the number of sessions that have both."""
    sessions = defaultdict(list)
    for click in clicks:
        sessions[click["session_id"]].append((click["video_id"], click.get("time")))
    counts: Counter[tuple[str, str]] = Counter()
    for session in sessions.values():
        watched = list(dict(_in_order(session) if len(session) > MAX_CLICKS_APART else session))
        for place, first in enumerate(watched, 1):
            counts.update((min(first, other), max(first, other)) for other in watched[place : place + MAX_CLICKS_APART])
    return counts


def _in_order(session: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """By time or, when some time is missing or cannot be read, as in the file."""
    try:
        return sorted(session, key=lambda click: _seconds(str(click[1])))
    except (ValueError, OverflowError):
        return session


def _seconds(time: str) -> float:
    if time.replace(".", "", 1).isdigit():
        return float(time)
    moment = date_parser.parse(time)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
