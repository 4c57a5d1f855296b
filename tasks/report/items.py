"""What the pages of videos and exercises show."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb

from venet.exercises.spoken import spoken
from venet.text.values import clock

HEATMAP_ROWS, QUESTIONS_PER_SKILL = 10, 2
MOMENTS_SHOWN, RELATED_SHOWN = 8, 6
SNIPPET_CHARACTERS = 110
ROWS_PER_BATCH = 10_000

Row = dict[str, Any]

# A skill's questions are near copies, so other skills get their turn before its third.
HEATMAPS = f"""
    WITH best AS (
        SELECT *, row_number() OVER (PARTITION BY video_id, skill_id ORDER BY rank_for_video) AS place_in_skill
        FROM matches WHERE rank_for_video <= 25
    ), shown AS (
        FROM best QUALIFY {HEATMAP_ROWS} >= row_number() OVER (
            PARTITION BY video_id ORDER BY place_in_skill > {QUESTIONS_PER_SKILL}, rank_for_video
        )
    )
    SELECT video_id, exercise_id, rank_for_video, is_linked, verdict, clips.start_seconds, clips.end_seconds, is_strong,
        has_estimated_times, clips.url, list(cell.score ORDER BY cell.segment_index) AS scores
    FROM shown JOIN segment_similarity AS cell USING (video_id, exercise_id)
    LEFT JOIN reviews USING (video_id, exercise_id) LEFT JOIN clips USING (video_id, exercise_id)
    GROUP BY ALL ORDER BY video_id, rank_for_video
"""
MOMENTS = f"""
    SELECT clips.*, best_clips.segment_index, is_linked, verdict
    FROM clips JOIN best_clips USING (video_id, exercise_id) JOIN matches USING (video_id, exercise_id)
    LEFT JOIN reviews USING (video_id, exercise_id)
    WHERE clips.rank <= {MOMENTS_SHOWN} ORDER BY exercise_id, clips.rank
"""
VIDEOS = """
    SELECT video_id, title, description, duration_seconds, caption_origin, has_estimated_times, media_path, source,
        license, attribution, video_urls.url
    FROM videos JOIN video_urls USING (video_id) ORDER BY title = '', lower(title), video_id
"""
SEGMENTS = """
    SELECT moments.*, board_text FROM moments JOIN segments USING (video_id, segment_index)
    ORDER BY video_id, segment_index
"""


def rows(database: duckdb.DuckDBPyConnection, query: str) -> Iterator[Row]:
    for batch in database.sql(query).to_arrow_reader(ROWS_PER_BATCH):
        yield from batch.to_pylist()


class Items:
    """A snapshot's videos and exercises, with their matches."""

    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        def grouped(query: str, column: str) -> dict[str, list[Row]]:
            groups = defaultdict(list)
            for row in rows(database, query):
                groups[row[column]].append(row)
            return groups

        segments = grouped(SEGMENTS, "video_id")
        self.videos = {row["video_id"]: _video(row, segments[row["video_id"]]) for row in rows(database, VIDEOS)}
        exercises = rows(
            database, "SELECT * EXCLUDE tokens FROM exercises ORDER BY title = '', lower(title), exercise_id"
        )
        self.exercises = {row["exercise_id"]: row | {"name": row["title"] or row["skill_id"]} for row in exercises}
        self._heatmaps, self._moments = grouped(HEATMAPS, "video_id"), grouped(MOMENTS, "exercise_id")
        self._related = grouped(
            f"FROM related_videos WHERE rank <= {RELATED_SHOWN} ORDER BY video_id, rank", "video_id"
        )

    def around(self, video: Row) -> Row:
        heatmap = [row | {"exercise": self.exercises[row["exercise_id"]]} for row in self._heatmaps[video["video_id"]]]
        return {
            "heatmap": heatmap,
            "hottest": max((max(row["scores"]) for row in heatmap), default=0) or 1,
            "related": [self.videos[row["related_video_id"]] for row in self._related[video["video_id"]]],
        }

    def moments_for(self, exercise: Row) -> list[Row]:
        found = [(row, self.videos[row["video_id"]]) for row in self._moments[exercise["exercise_id"]]]
        return [row | {"video": video, "segment": video["segments"][row["segment_index"]]} for row, video in found]

    def titles(self) -> Iterator[tuple[str, str, str, str]]:
        """For the search box: the kind, the id, the title and a line about it."""
        for video_id, video in self.videos.items():
            yield (
                "videos",
                video_id,
                video["name"],
                clock(video["duration_seconds"]) if video["duration_seconds"] else "",
            )
        for exercise_id, exercise in self.exercises.items():
            yield "exercises", exercise_id, exercise["name"], _snippet(exercise["text"])


def _snippet(question: str) -> str:
    return re.sub(r" (?=[.,?!])", "", spoken(question))[:SNIPPET_CHARACTERS]


def _video(row: Row, segments: list[Row]) -> Row:
    source, file = Path(row["source"]), None
    if row["media_path"] and source.is_absolute():
        file = source if source.is_file() else source / row["media_path"]
    name = row["title"] or row["description"][:SNIPPET_CHARACTERS] or row["video_id"]
    return row | {"name": name, "segments": segments, "file": file}
