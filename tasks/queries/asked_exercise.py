"""Telling that a query is one of the lake's own exercises, so that a search obeys the verdicts on it."""

import re
import unicodedata
from collections import defaultdict
from typing import NamedTuple

import duckdb

_REVIEWED = """
    SELECT exercise_id, title, text FROM exercises
    JOIN (SELECT exercise_id, max(reviewed_at) AS latest FROM reviews GROUP BY ALL) USING (exercise_id)
    ORDER BY latest NULLS FIRST, exercise_id
"""
_WRONG = "SELECT video_id FROM reviews WHERE exercise_id = ? AND verdict = 'wrong'"
_RIGHT = """
    SELECT video_id, video_title, start_seconds, end_seconds, score, url, segment_index, said, is_strong,
        has_estimated_times
    FROM moments_for(?) WHERE verdict = 'right'
"""
_CHOICES = re.compile(r"(?:\n+- [^\n]*)+\s*\Z")


class Verdicts(NamedTuple):
    """What reviewers have said of the videos for one question."""

    right: dict[str, tuple]
    """For each such video, the fields of its `FoundClip`."""
    wrong: set[str]


class AskedExercises:
    """Knows a snapshot's exercises by their ids, and the reviewed ones by their wording too."""

    def __init__(self, database: duckdb.DuckDBPyConnection) -> None:
        self._database = database
        self._by_wording: dict[str, list[str]] = defaultdict(list)
        for exercise_id, title, text in database.execute(_REVIEWED).fetchall():
            wordings = (text, _CHOICES.sub("", text), f"{title} {text}")
            for wording in set(map(_folded, wordings)):
                self._by_wording[wording].append(exercise_id)

    def text_of(self, query: str) -> str | None:
        """The question whose id the query is. A plain word is searched for as a word, though it may be an id."""
        if query.strip().isalpha():
            return None
        found = self._database.execute("SELECT text FROM exercises WHERE exercise_id = ?", [query.strip()]).fetchone()
        return found[0] if found else None

    def verdicts(self, query: str) -> Verdicts:
        """Where two exercises have the same wording, the one that was reviewed last decides."""
        exercise_ids = [query.strip()] if self.text_of(query) else self._by_wording.get(_folded(query), [])
        right: dict[str, tuple] = {}
        wrong: set[str] = set()
        for exercise_id in exercise_ids:
            for (video_id,) in self._database.execute(_WRONG, [exercise_id]).fetchall():
                right.pop(video_id, None)
                wrong.add(video_id)
            for video_id, *fields in self._database.execute(_RIGHT, [exercise_id]).fetchall():
                right[video_id] = (video_id, *fields)
                wrong.discard(video_id)
        return Verdicts(right, wrong)


def _folded(text: str) -> str:
    """Letter case, spacing, the marks around TeX and the final stop do not make another question."""
    return re.sub(r"[\s$]+", "", unicodedata.normalize("NFKC", text).casefold()).rstrip(".?!")
