"""The skills that no video explains, by topic: for a page, and as CSV."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import duckdb
from more_itertools import map_reduce

from tasks.report.items import Items, Row, rows
from tasks.report.topics import Topics
from venet.text.spreadsheets import as_plain_cell

NO_TOPIC = ""
_COLUMNS = ("skill_id", "skill_title", "exercise_count", "video_id", "video_title", "score", "url")
_HEADER = ("topic_id", "topic", *_COLUMNS[:3], *(f"nearest_{name}" for name in _COLUMNS[3:]))


class Gap(NamedTuple):
    """A topic's own skills that no video explains. Each is a row of `unexplained_skills`, with its exercises."""

    topic_id: str
    path: str
    skills: list[Row]


def find_gaps(database: duckdb.DuckDBPyConnection, items: Items, topics: Topics) -> list[Gap]:
    """The topic with the most comes first. A skill in several topics is listed in each."""
    members = map_reduce(items.exercises.values(), lambda exercise: exercise["skill_id"])
    by_topic = defaultdict(list)
    for skill in rows(database, "FROM unexplained_skills"):
        exercises = members[skill["skill_id"]]
        own = {topic_id for each in exercises for topic_id in topics.of_exercise.get(each["exercise_id"], ())}
        above = {topic_id for each in own for topic_id in topics.lineage(each)[:-1]}
        for topic_id in (own - above) or {NO_TOPIC}:
            by_topic[topic_id].append(skill | {"exercises": exercises})
    gaps = (Gap(topic_id, topics.path(topic_id) or "No topic", skills) for topic_id, skills in by_topic.items())
    return sorted(gaps, key=lambda gap: (-len(gap.skills), gap.path))


def gaps_below(gaps: Iterable[Gap], topics: Topics) -> dict[str, Row]:
    """For each topic, how many such skills lie in or below it, and the number of the first gap that lists some."""
    skills: dict[str, set[str]] = defaultdict(set)
    first_gaps: dict[str, int] = {}
    for number, gap in enumerate(gaps, 1):
        for topic_id in (NO_TOPIC, *topics.lineage(gap.topic_id)):
            skills[topic_id].update(skill["skill_id"] for skill in gap.skills)
            first_gaps.setdefault(topic_id, number)
    return {topic_id: {"count": len(own), "first": first_gaps[topic_id]} for topic_id, own in skills.items()}


def gaps_csv(gaps: Iterable[Gap]) -> str:
    """The byte-order mark tells Excel that this is UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_HEADER)
    for gap in gaps:
        for skill in gap.skills:
            values = (gap.topic_id, gap.path, *(skill[name] for name in _COLUMNS))
            writer.writerow(as_plain_cell(value) if isinstance(value, str) else value for value in values)
    return "\ufeff" + text.getvalue()
