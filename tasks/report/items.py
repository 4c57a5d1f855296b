"""What the pages of videos and exercises show."""

import re
from collections import Counter, defaultdict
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

# Every pair that a page shows, so a video's page has each exercise whose page leads to it.
# A skill's questions are near copies, so in a heatmap other skills get their turn before its third.
_MATCHES = f"""
    WITH best AS (
        SELECT video_id, exercise_id, rank_for_video,
            row_number() OVER (PARTITION BY video_id, skill_id ORDER BY rank_for_video) AS place_in_skill
        FROM video_similarity JOIN exercises USING (exercise_id) WHERE rank_for_video <= 25
    ), heatmaps AS (
        SELECT video_id, exercise_id FROM best QUALIFY {HEATMAP_ROWS} >= row_number() OVER (
            PARTITION BY video_id ORDER BY place_in_skill > {QUESTIONS_PER_SKILL}, rank_for_video
        )
    ), shown AS (
        SELECT video_id, exercise_id, bool_or(is_in_heatmap) AS is_in_heatmap FROM (
            SELECT *, true AS is_in_heatmap FROM heatmaps
            UNION ALL SELECT video_id, exercise_id, false FROM clips WHERE rank <= {MOMENTS_SHOWN}
            UNION ALL SELECT video_id, exercise_id, false FROM reviews
        ) GROUP BY ALL
    ), cells AS (
        SELECT video_id, exercise_id, list(score ORDER BY segment_index) AS scores
        FROM segment_similarity SEMI JOIN shown USING (video_id, exercise_id) GROUP BY ALL
    )
    SELECT video_id, exercise_id, is_in_heatmap, rank_for_video, clips.rank, scores, is_strong, has_estimated_times,
        coalesce(clips.start_seconds, found.start_seconds) AS start_seconds,
        coalesce(clips.end_seconds, found.end_seconds) AS end_seconds,
        coalesce(clips.score, found.score) AS score, coalesce(clips.text, found.text) AS text, clips.url,
        reviews.verdict, reviewer, scope, EXISTS (
            FROM links WHERE links.video_id = shown.video_id AND links.skill_id = exercises.skill_id
            AND coalesce(links.exercise_id = shown.exercise_id, true)
        ) AS is_linked
    FROM shown JOIN exercises USING (exercise_id) LEFT JOIN cells USING (video_id, exercise_id)
    LEFT JOIN clips USING (video_id, exercise_id) LEFT JOIN best_clips AS found USING (video_id, exercise_id)
    LEFT JOIN video_similarity USING (video_id, exercise_id) LEFT JOIN reviews USING (video_id, exercise_id)
    ORDER BY reviews.verdict IS DISTINCT FROM 'right', reviews.verdict IS NOT NULL, rank_for_video,
        exercise_id, video_id
"""
VIDEOS = """
    SELECT video_id, title, description, duration_seconds, caption_origin, has_estimated_times, media_path, source,
        license, attribution, video_urls.url, topic_ids
    FROM videos JOIN video_urls USING (video_id) ORDER BY title = '', lower(title), video_id
"""
SEGMENTS = """
    SELECT moments.*, board_text FROM moments JOIN segments USING (video_id, segment_index)
    ORDER BY video_id, segment_index
"""
_EXERCISES = "SELECT * EXCLUDE tokens FROM exercises ORDER BY title = '', lower(title), exercise_id"
_RELATED = f"FROM related_videos WHERE rank <= {RELATED_SHOWN} ORDER BY video_id, rank"


def rows(database: duckdb.DuckDBPyConnection, query: str) -> Iterator[Row]:
    for batch in database.sql(query).to_arrow_reader(ROWS_PER_BATCH):
        yield from batch.to_pylist()


class Items:
    """A snapshot's videos and exercises, with their matches."""

    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        segments = _grouped(rows(database, SEGMENTS), "video_id")
        self.videos = {row["video_id"]: _video(row, segments[row["video_id"]]) for row in rows(database, VIDEOS)}
        self.exercises = {
            row["exercise_id"]: row | {"name": row["title"] or row["skill_id"]} for row in rows(database, _EXERCISES)
        }
        self._skill_sizes = Counter(exercise["skill_id"] for exercise in self.exercises.values())
        matches = [self._match(row) for row in rows(database, _MATCHES)]
        self._of_video = _grouped(iter(matches), "video_id")
        self._of_exercise = _grouped(iter(matches), "exercise_id")
        self._related = _grouped(rows(database, _RELATED), "video_id")

    def around(self, video: Row) -> Row:
        """`matches` has the rows of the heatmap, and those that an address can ask for."""
        matches = self._of_video[video["video_id"]]
        heatmap = [match for match in matches if match["is_in_heatmap"] or match["verdict"] == "right"][:HEATMAP_ROWS]
        return {
            "heatmap": heatmap,
            "matches": matches,
            "related": [self.videos[row["related_video_id"]] for row in self._related[video["video_id"]]],
        }

    def moments_for(self, exercise: Row) -> list[Row]:
        """Its best clips, in the order of the view `clips`."""
        ranked = (match for match in self._of_exercise[exercise["exercise_id"]] if match["rank"])
        shown = (match for match in ranked if match["rank"] <= MOMENTS_SHOWN or match["verdict"])
        return sorted(shown, key=lambda match: match["rank"])

    def _refused_for(self, exercise: Row) -> list[Row]:
        return [match for match in self._of_exercise[exercise["exercise_id"]] if match["verdict"] == "wrong"]

    def titles(self) -> Iterator[tuple[str, str, str, str]]:
        """For the search box: the kind, the id, the title and a line about it."""
        for video_id, video in self.videos.items():
            length = clock(video["duration_seconds"]) if video["duration_seconds"] else ""
            yield "videos", video_id, video["name"], length
        for exercise_id, exercise in self.exercises.items():
            yield "exercises", exercise_id, exercise["name"], snippet(exercise["text"])

    def _match(self, row: Row) -> Row:
        video, exercise = self.videos[row["video_id"]], self.exercises[row["exercise_id"]]
        middle = ((row["start_seconds"] or 0) + (row["end_seconds"] or 0)) / 2
        segment = next(each for each in reversed(video["segments"]) if each["start_seconds"] <= middle)
        return row | {
            "video": video,
            "exercise": exercise,
            "segment": segment,
            "segment_index": segment["segment_index"],
            "skill_id": exercise["skill_id"],
            "skill_size": self._skill_sizes[exercise["skill_id"]],
        }


def _grouped(found: Iterator[Row], column: str) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in found:
        groups[row[column]].append(row)
    return groups


def snippet(question: str) -> str:
    return re.sub(r" (?=[.,?!])", "", spoken(question))[:SNIPPET_CHARACTERS]


def _video(row: Row, segments: list[Row]) -> Row:
    source, file = Path(row["source"]), None
    if row["media_path"] and source.is_absolute():
        is_the_source = source.name == row["media_path"] and source.is_file()
        file = source if is_the_source else source / row["media_path"]
    name = row["title"] or row["description"][:SNIPPET_CHARACTERS] or row["video_id"]
    return row | {"name": name, "segments": segments, "file": file}
