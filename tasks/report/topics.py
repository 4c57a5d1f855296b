"""The course tree: which topics each question lies in, and the skills in each that no video explains."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import duckdb
from more_itertools import map_reduce

from tasks.report.items import Items, Row, rows
from venet.text.rows import as_plain_cell

NO_TOPIC = ""
_COLUMNS = ("skill_id", "skill_title", "exercise_count", "video_id", "video_title", "score", "url")
_HEADER = ("topic_id", "topic", *_COLUMNS[:3], *(f"nearest_{name}" for name in _COLUMNS[3:]))
# A question also lies in the topics of the videos that its skill is linked to.
_FILED = """
    SELECT exercise_id, unnest(topic_ids) FROM exercises
    UNION SELECT exercises.exercise_id, unnest(videos.topic_ids)
    FROM exercises JOIN links USING (skill_id) JOIN videos USING (video_id) ORDER BY ALL
"""


class Topics:
    """The course tree. A topic that items name and no source describes is at the top, with its id as its title."""

    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        described = database.execute("SELECT topic_id, parent_id, title FROM topics").fetchall()
        self._parents = {topic_id: parent_id for topic_id, parent_id, _ in described}
        self._titles = {topic_id: title for topic_id, _, title in described}
        self.of_exercise: dict[str, list[str]] = defaultdict(list)
        for exercise_id, topic_id in database.execute(_FILED).fetchall():
            self.of_exercise[exercise_id].append(topic_id)
        self.lineage = cache(self._lineage)

    def _lineage(self, topic_id: str) -> list[str]:
        """The topic and all above it, from the top."""
        upwards = [topic_id]
        while (parent := self._parents.get(upwards[-1])) and parent not in upwards:
            upwards.append(parent)
        return upwards[::-1]

    def path(self, topic_id: str) -> str:
        return " › ".join(self._titles.get(each) or each for each in self.lineage(topic_id))

    def around(self, exercise_id: str) -> set[str]:
        """Its own topics, and all above them."""
        return {above for own in self.of_exercise.get(exercise_id, ()) for above in self.lineage(own)}


class Gap(NamedTuple):
    """A topic's own skills that no video explains. Each is a row of `unexplained_skills`, with its exercises."""

    topic_id: str
    path: str
    skills: list[Row]


def find_gaps(database: duckdb.DuckDBPyConnection, items: Items, topics: Topics) -> list[Gap]:
    """The gaps, largest first. A skill in several topics is listed in each."""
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
    """A row for each skill of each gap. The byte-order mark tells Excel that this is UTF-8."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(_HEADER)
    for gap in gaps:
        for skill in gap.skills:
            values = (gap.topic_id, gap.path, *(skill[name] for name in _COLUMNS))
            writer.writerow(as_plain_cell(value) if isinstance(value, str) else value for value in values)
    return "\ufeff" + text.getvalue()
