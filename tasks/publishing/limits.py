"""Comparing a new snapshot with the current one, source by source, to tell whether the night has made it worse."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import duckdb

from storage.catalog import working_database
from storage.changes import on_snapshot
from storage.lake import Lake
from storage.manifest import Manifest
from storage.marks import REVIEW_SOURCE
from storage.views import STRONG_SCORE
from tasks.publishing.settings import CheckSettings

Check = dict[str, Any]
"""A row of `checks`."""


class _Count(NamedTuple):
    """Something that a source should not suddenly lose much of."""

    query: str
    """Gives each source and its count."""
    tolerated: int
    """So few may go whatever their share, or every edit of a small course would be held back."""
    may_vanish: bool = False
    """If not, losing all of them counts, however few they were."""


def _rows_of(table: str, condition: str = "true") -> str:
    return f"SELECT source, count(*) FROM {table} WHERE {condition} GROUP BY source"


_WORDS = "sum(length(text) - length(replace(text, ' ', '')) + (text != '')::INTEGER)"
COUNTS = {
    "videos": _Count(_rows_of("videos"), tolerated=1),
    "exercises": _Count(_rows_of("exercises"), tolerated=1),
    "links": _Count(_rows_of("links"), tolerated=1),
    "transcripts": _Count(_rows_of("videos", "caption_origin != 'none'"), tolerated=1),
    "words in videos": _Count(
        f"SELECT source, {_WORDS} FROM segments JOIN videos USING (video_id) GROUP BY source", tolerated=1000
    ),
    "words in exercises": _Count(f"SELECT source, {_WORDS} FROM exercises GROUP BY source", tolerated=1000),
    "media files": _Count(_rows_of("videos", "media_path IS NOT NULL"), tolerated=10, may_vanish=True),
    "co-views": _Count(_rows_of("coviews"), tolerated=10, may_vanish=True),
    "marks": _Count(_rows_of("marks"), tolerated=10, may_vanish=True),
}
STRONG_CLIPS = "exercises with a strong clip"
FAILURES = "failures"
TOLERATED_CLIPS = TOLERATED_FAILURES = 10
CLIP_SETTINGS = ("encoder", "reranker", "multilingual_reranker", "recipe")
_ITEMS = _rows_of("(SELECT source FROM videos UNION ALL SELECT source FROM exercises)")
_ANSWERED = f"SELECT exercise_id FROM best_clips WHERE score >= {STRONG_SCORE}"
_STILL_ANSWERED = f"""
    SELECT source, count(*), count(*) FILTER (exercise_id IN ({_ANSWERED}))
    FROM exercises SEMI JOIN answered_before USING (exercise_id) GROUP BY source"""


class _Comparison(NamedTuple):
    """One measure of one source, in both snapshots."""

    source: str
    measure: str
    before: int
    after: int
    worsening: float
    allowed: float
    is_large: bool
    """More than the few items that are always tolerated."""


def compare(lake: Lake, before: Manifest, after: Manifest, settings: CheckSettings) -> list[Check]:
    """The rows of `checks` for a night.

    Forgetting a source is a loss on purpose, and so is what a model loses that the user has asked for.
    """
    is_meant = settings.allow_loss or bool(before.sources.keys() - after.sources.keys())
    with working_database(lake) as database:
        comparisons = list(_Snapshots(database, lake, before, after).comparisons(settings))
    checks = []
    for each in sorted(comparisons, key=lambda each: each.source):
        outcome = "passed"
        if each.is_large and each.worsening > each.allowed and each.source in (*before.sources, REVIEW_SOURCE):
            is_accepted = is_meant or (each.measure == STRONG_CLIPS and _asks_for_other_clips(before, after))
            outcome = "accepted" if is_accepted else "held"
        row = {**each._asdict(), "worsening": round(each.worsening, 4), "outcome": outcome}
        checks.append({name: value for name, value in row.items() if name != "is_large"})
    return checks


def describe_held(checks: Sequence[Check]) -> list[str]:
    """A sentence for each check that holds the night back."""
    return [_describe(check) for check in checks if check["outcome"] == "held"]


def _describe(check: Check) -> str:
    # A rise in failures is a share of the source's items. A loss is a share of the earlier count.
    comparison = "more of its items" if check["measure"] == FAILURES else "worse"
    return (
        f"{check['source']}: {check['measure']} went from {check['before']:,} to {check['after']:,}. That is "
        f"{check['worsening']:.0%} {comparison}, and the limit is {check['allowed']:.0%}."
    )


def _asks_for_other_clips(before: Manifest, after: Manifest) -> bool:
    has_other_setting = any(before.settings.get(name) != after.settings.get(name) for name in CLIP_SETTINGS)
    has_other_model = before.chosen_model != after.chosen_model
    was_upgraded = bool(before.reading and after.reading and before.reading.clip_model != after.reading.clip_model)
    return has_other_setting or has_other_model or was_upgraded or bool(after.settings.get("accept_worse"))


class _Snapshots:
    """The tables of both snapshots, in one database. A damaged table counts as empty."""

    def __init__(self, database: duckdb.DuckDBPyConnection, lake: Lake, before: Manifest, after: Manifest) -> None:
        self._database = database
        self._before = partial(on_snapshot, database, lake, before.tables)
        self._after = partial(on_snapshot, database, lake, after.tables)

    def comparisons(self, settings: CheckSettings) -> Iterator[_Comparison]:
        for measure, count in COUNTS.items():
            for source, (before, after) in self._both(count.query).items():
                is_large = before - after > count.tolerated or (after == 0 and not count.may_vanish)
                yield _Comparison(
                    source, measure, before, after, _lost(before, after), settings.max_lost_share, is_large
                )
        yield from self._strong_clips(settings.max_lost_clip_share)
        yield from self._failures(settings.max_failure_rise)

    def _strong_clips(self, allowed: float) -> Iterator[_Comparison]:
        """Compares the exercises that had a strong clip and are still there, since only those can have lost it."""
        self._database.execute(f"CREATE VIEW answered_before AS {self._before(_ANSWERED)}")
        for source, before, after in self._database.execute(self._after(_STILL_ANSWERED)).fetchall():
            is_large = before - after > TOLERATED_CLIPS
            yield _Comparison(source, STRONG_CLIPS, before, after, _lost(before, after), allowed, is_large)

    def _failures(self, allowed: float) -> Iterator[_Comparison]:
        items = self._both(_ITEMS)
        for source, (before, after) in self._both(_rows_of("failures")).items():
            items_before, items_after = items.get(source, (0, 0))
            rise = _share(after, items_after) - _share(before, items_before)
            yield _Comparison(
                source, FAILURES, before, after, max(rise, 0), allowed, after - before > TOLERATED_FAILURES
            )

    def _both(self, query: str) -> dict[str, tuple[int, int]]:
        """For each source that has any, its count before and after."""
        before = dict(self._database.execute(self._before(query)).fetchall())
        after = dict(self._database.execute(self._after(query)).fetchall())
        counts = {source: (before.get(source, 0), after.get(source, 0)) for source in before | after}
        return {source: both for source, both in counts.items() if any(both)}


def _lost(before: int, after: int) -> float:
    return max(before - after, 0) / max(before, 1)


def _share(failure_count: int, item_count: int) -> float:
    """The share of items that fail. A row that cannot be read is no item, so failures may outnumber the items."""
    return failure_count / max(item_count, failure_count, 1)
