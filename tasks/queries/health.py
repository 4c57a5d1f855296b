"""Whether a lake needs someone's attention, for `venet status`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from storage.errors import LakeError
from storage.journal import Journal, Night
from storage.lake import Lake
from storage.manifest import Manifest
from storage.parquet import read_rows, row_count
from storage.parts import Parts, is_in_parts
from storage.repair import naming_damage
from venet.errors import CallError

SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
_AMOUNT = r"(\d{1,6}(?:[.,]\d+)?) *(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?|w(?:eeks?)?) *"


def parse_age(text: str) -> timedelta:
    typed = text.strip().lower()
    if not re.fullmatch(f"({_AMOUNT})+", typed):
        raise CallError(f"{text!r} is not an age. Give a number and a unit, such as 90m, 26h or 2d.")
    parts = (float(number.replace(",", ".")) * SECONDS_PER_UNIT[unit[0]] for number, unit in re.findall(_AMOUNT, typed))
    return timedelta(seconds=sum(parts))


def latest_failure_count(lake: Lake, manifest: Manifest, latest: Night | None) -> int:
    """The failures of the latest run. One that did not publish counts as a failure itself, if it met no other."""
    if latest is None or latest.outcome == "running":
        return row_count(lake, manifest.tables["failures"])
    return latest.failure_count if latest.outcome in ("published", "accepted") else max(latest.failure_count, 1)


def problems(lake: Lake, manifest: Manifest, max_age: timedelta | None, max_failures: int | None) -> list[str]:
    """A sentence for each damaged file that shows without reading it whole, and for each limit that is passed."""
    found = [*naming_damage(lake, manifest), *_unreadable_files(lake, manifest)]
    with suppress(LakeError):  # `failures` is damaged, and is named already
        if max_age is not None:
            found += _too_old(lake, manifest, max_age)
        latest = Journal(lake).latest()
        if max_failures is not None and (count := latest_failure_count(lake, manifest, latest)) > max_failures:
            how = f" Its outcome is {latest.outcome}. {latest.reason}" if latest and latest.reason else ""
            found.append(f"The latest run has {count:,} failure(s), and the limit is {max_failures:,}.{how}")
    return found


def _unreadable_files(lake: Lake, manifest: Manifest) -> Iterator[str]:
    for file in manifest.tables.values():
        try:
            for part in Parts.read(lake.root / file).all_files() if is_in_parts(file) else [file]:
                row_count(lake, part)
        except LakeError as error:
            yield str(error)


def _too_old(lake: Lake, manifest: Manifest, max_age: timedelta) -> Iterator[str]:
    """What is past the limit of age: the snapshot, or a source that keeps its earlier rows night after night."""
    now = datetime.now(UTC)
    limit = f"and the limit is {_in_words(max_age)}."
    if manifest.published_at and (age := now - manifest.published_at) > max_age:
        yield f"The snapshot is {_in_words(age)} old, {limit}"
        return
    failed = {row["item_id"] for row in read_rows(lake, manifest.tables["failures"], ["item_id"])}
    for source, read_at in manifest.read_at.items():
        if source in failed and (age := now - read_at) > max_age:
            yield f"The rows of {source} are {_in_words(age)} old, {limit} The table failures says why."


def _in_words(age: timedelta) -> str:
    seconds = age.total_seconds()
    return f"{seconds:,.0f} s" if seconds < 3600 else f"{seconds / 3600:,.1f} h"
