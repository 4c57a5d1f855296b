"""The course tree, and which topics each question lies in."""

from collections import defaultdict
from functools import cache

import duckdb

# A question also lies in the topics of the videos that its skill is linked to.
_FILED = """
    SELECT exercise_id, unnest(topic_ids) FROM exercises
    UNION SELECT exercises.exercise_id, unnest(videos.topic_ids)
    FROM exercises JOIN links USING (skill_id) JOIN videos USING (video_id) ORDER BY ALL
"""


class Topics:
    """A topic that items name and no source describes is a topic at the top, with its id as its title."""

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
