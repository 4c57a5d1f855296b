"""Choosing among caption tracks by language."""

import re
from collections.abc import Iterable
from typing import TypeVar

Track = TypeVar("Track")
UNSTATED = ("", "und")


def primary_language(tag: str) -> str:
    primary = re.split(r"[-_]", tag.lower())[0]
    return "en" if primary in ("eng", "english") else primary


def fitting_tracks(tracks: Iterable[tuple[str, Track]], wanted: str | None) -> list[Track]:
    """Tracks in the wanted language, the exact variant first, then those of no stated language.

    Another language is worse than transcribing. Only when no language is known does English, or else any, serve.
    """
    tagged = list(tracks)
    if not wanted:
        languages = [primary_language(tag) for tag, _ in tagged]
        wanted = "en" if "en" in languages or not languages else languages[0]
    exact, primary = wanted.lower().replace("_", "-"), primary_language(wanted)
    of_the_variant = [track for tag, track in tagged if tag.lower() == exact]
    others = [(primary_language(tag), track) for tag, track in tagged if tag.lower() != exact]
    of_the_language = [track for language, track in others if language == primary]
    unstated = [track for language, track in others if language in UNSTATED and language != primary]
    return [*of_the_variant, *of_the_language, *unstated]
