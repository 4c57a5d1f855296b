"""Which marks stand, and which verdict is in force on each pair. A refresh and `venet review` both ask here."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

from more_itertools import map_reduce

from storage.marks import REVIEW_SOURCE, Mark

MarkRow = dict[str, Any]
"""A row of `marks`."""
Pair = tuple[str, str]
"""A video's id and an exercise's."""


def mark_row(mark: Mark, place: str | None = None, source: str = REVIEW_SOURCE) -> MarkRow:
    return {**mark.model_dump(), "place": place, "source": source}


def settle(marks: Iterable[MarkRow]) -> list[MarkRow]:
    """In order of time, each with its scope and whether it stands.

    A reviewer's new mark on a question or a skill replaces that reviewer's earlier one on it. The verdict `none`
    takes it back and, if it names no reviewer, takes back everyone's.
    """
    in_order = sorted(marks, key=lambda mark: mark["reviewed_at"] or datetime.min)
    standing: dict[tuple[str, ...], dict[str | None, int]] = defaultdict(dict)
    for index, mark in enumerate(in_order):
        by_reviewer, reviewer = standing[_target(mark)], _name(mark)
        if mark["verdict"] != "none":
            by_reviewer[reviewer] = index
        elif reviewer:
            by_reviewer.pop(reviewer, None)
        else:
            by_reviewer.clear()
    stands = {index for by_reviewer in standing.values() for index in by_reviewer.values()}
    return [
        {**mark, "mark_index": index, "scope": _scope(mark), "is_standing": index in stands}
        for index, mark in enumerate(in_order)
    ]


def in_force(settled: Iterable[MarkRow], skill_of: Mapping[str, str]) -> dict[Pair, MarkRow]:
    """The latest mark that stands on each pair. A skill's mark covers the questions that the skill has now."""
    members = map_reduce(skill_of, keyfunc=skill_of.__getitem__)
    verdicts = {}
    for mark in settled:
        if mark["is_standing"]:
            for exercise_id in [mark["exercise_id"]] if mark["exercise_id"] else members[mark["skill_id"]]:
                verdicts[mark["video_id"], exercise_id] = {**mark, "exercise_id": exercise_id}
    return verdicts


def _target(mark: MarkRow) -> tuple[str, ...]:
    if mark["exercise_id"]:
        return mark["video_id"], "question", mark["exercise_id"]
    return mark["video_id"], "skill", mark["skill_id"]


def _name(mark: MarkRow) -> str | None:
    return mark["reviewer"].lower() if mark["reviewer"] else None


def _scope(mark: MarkRow) -> str:
    if not mark["exercise_id"]:
        return "skill"
    return "question" if mark["start_seconds"] is None else "clip"
