"""Khan Academy's TSV export. It adds what a channel lacks: YouTube ids, canonical URLs and related content."""

import csv
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tasks.runtime.failures import SourceError
from tasks.sources.http.crawl import Crawl
from tasks.sources.http.downloads import Remote
from tasks.sources.json_values import absolute_url
from tasks.sources.kolibri.database import content_id
from tasks.sources.records import Listing
from venet.errors import InputError
from venet.text.decoding import one_line, parse_json
from venet.text.rows import MAX_ROW_CHARACTERS

MAX_EXPORT_BYTES = 3_000_000_000
STEP = "TSV export"
_CELL_CHARACTERS_SHOWN = 80


class Entry(NamedTuple):
    """A video or an exercise."""

    khan_id: str
    content_id: str
    youtube_id: str | None
    url: str
    related_ids: tuple[str, ...]
    question_ids: tuple[str, ...]
    video_slug: str | None = None
    unread_related: str | None = None
    """The start of its `related_content` cell, if some or all of that could not be read."""


class _IdList(NamedTuple):
    """The ids in a cell, and whether they are all that it holds."""

    ids: tuple[str, ...]
    is_whole: bool


def read_export(language: str, crawl: Crawl) -> dict[str, Entry]:
    """Entries by Khan Academy's id. It is a bonus: without it, the crawl goes on and says so."""
    if not crawl.settings.khan_export:
        return {}
    url = f"{crawl.settings.khan_export_url.rstrip('/')}/{language}-export-recent.tsv"
    file = crawl.downloads.of(Remote(url, MAX_EXPORT_BYTES), ".tsv", can_change=True)
    try:
        with crawl.step(STEP, url):
            try:
                return _entries(file.path())
            except InputError as error:
                file.reject()
                raise SourceError.at(url, error) from None
    except SourceError as error:
        crawl.client.check_running()
        entries = {}
        if earlier := file.last_copy():
            with suppress(InputError):
                entries = _entries(earlier)
        outcome = (
            "its last copy was used" if entries else "YouTube ids, canonical URLs and related content are left out"
        )
        crawl.notices.append(f"Khan Academy's TSV export is unavailable, so {outcome}. {error}")
        return entries


def join_export(listing: Listing, entries: Mapping[str, Entry], crawl: Crawl) -> None:
    """Adds what the export knows to a listing, whose ids may be content ids or Khan Academy's own."""
    videos = {video.video_id: video for video in listing.videos}
    skills = {skill.skill_id: skill for skill in listing.skills}
    listed = {}
    for entry in entries.values():
        for item_id in (entry.content_id, entry.khan_id):
            if item := videos.get(item_id) or skills.get(item_id):
                listed[entry.khan_id] = item_id
                item.url = absolute_url(crawl.settings.khan_url, entry.url) or item.url
                if item_id in videos:
                    videos[item_id].youtube_id = entry.youtube_id
    for khan_id, item_id in listed.items():
        for other_id in map(listed.get, entries[khan_id].related_ids):
            for video_id, skill_id in ((item_id, other_id), (other_id, item_id)):
                if video_id in videos and skill_id in skills:
                    listing.links.append({"video_id": video_id, "skill_id": skill_id, "kind": "related"})
    if unread := list(filter(None, (entries[khan_id].unread_related for khan_id in listed))):
        crawl.notices.append(
            f"{len(unread):,} related_content cell(s) of Khan Academy's TSV export could not be read in full, so "
            f"{listing.source} may lack links of the kind related. Please report this one: {unread[0]}"
        )


def _entries(path: Path) -> dict[str, Entry]:
    """The file's videos and exercises, read a row at a time. The English one has about 300 MB, mostly not needed."""
    csv.field_size_limit(MAX_ROW_CHARACTERS)
    entries: dict[str, Entry] = {}
    row_ids = set()
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        rows = csv.DictReader(file, dialect="excel-tab", restval="")
        try:
            if not {"id", "kind", "slug"} <= set(rows.fieldnames or ()):
                raise InputError("it lacks the columns id, kind and slug. Check VENET_KHAN_EXPORT_URL")
            for row in rows:
                row_ids.add(row["id"])
                if entry := _entry(row):
                    first = entries.setdefault(entry.khan_id, entry)  # an item has a row for each lesson that holds it
                    related = tuple(dict.fromkeys(first.related_ids + entry.related_ids))
                    unread = first.unread_related or entry.unread_related
                    entries[entry.khan_id] = first._replace(related_ids=related, unread_related=unread)
        except csv.Error as error:
            raise InputError(f"line {rows.line_num:,} is damaged ({error}). Refresh again tomorrow") from None
    for khan_id, entry in entries.items():
        if entry.related_ids and row_ids.isdisjoint(entry.related_ids):  # so they are not ids after all
            shown = _start_of(", ".join(entry.related_ids))
            entries[khan_id] = entry._replace(unread_related=entry.unread_related or shown)
    return entries


def _entry(row: Mapping[str, str]) -> Entry | None:
    original = one_line(row.get("youtube_id", ""))
    name = {"Video": original, "Exercise": re.sub(r"^e/", "", row["slug"])}.get(row["kind"])
    if not name:
        return None
    related_cell = row.get("related_content", "")
    related = _ids(related_cell)
    return Entry(
        row["id"],
        content_id(name),
        one_line(row.get("translated_youtube_id", "")) or original or None,
        row.get("canonical_url", ""),
        related.ids,
        _ids(row.get("assessment_item_ids", "")).ids,
        video_slug=row["slug"].removeprefix("v/") if row["kind"] == "Video" else None,
        unread_related=None if related.is_whole else _start_of(related_cell),
    )


def _ids(cell: str) -> _IdList:
    """The ids in a cell. These lists are not documented, but the file's other lists hold ids or objects with an id."""
    try:
        items = parse_json(cell.strip() or "[]") or []
    except InputError:
        return _IdList((), is_whole=False)
    if not isinstance(items, list):
        return _IdList((), is_whole=False)
    values = [item.get("id") if isinstance(item, dict) else item for item in items]
    ids = tuple(str(value) for value in values if isinstance(value, str | int))
    return _IdList(ids, is_whole=len(ids) == len(items))


def _start_of(cell: str) -> str:
    return repr(cell[:_CELL_CHARACTERS_SHOWN])
