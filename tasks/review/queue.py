"""Which match a reviewer sees next: the least certain one that nobody has marked or is looking at."""

import threading
import time
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pydantic import BaseModel, Field

from storage.marks import MarkRow, Pair
from storage.views import STRONG_SCORE
from tasks.report.items import Row
from tasks.report.pages import Pages

LEASE_SECONDS = 600
"""For so long, a match that one browser shows is kept from the others."""


class TurnRequest(BaseModel):
    """A browser's call for its next match."""

    browser: str = Field(max_length=100)
    topic_id: str | None = None
    skill_id: str | None = None
    skipped: set[Pair] = set()
    again: Pair | None = None
    """After an undo, the match to go back to."""


class Turn(NamedTuple):
    """The next match, if any is left, and the progress in questions."""

    match: Row | None
    done_count: int
    total_count: int
    skipped_count: int


class Queue:
    """The matches to review: for each question that is not settled, the clip that a learner would be shown."""

    def __init__(self) -> None:
        self._leases: dict[str, tuple[Pair, float]] = {}
        self._choosing = threading.Lock()

    def next_turn(self, pages: Pages, reviews: Mapping[Pair, MarkRow], request: TurnRequest) -> Turn:
        exercises = [each for each in pages.items.exercises.values() if _is_asked_for(each, pages, request)]
        waiting = list(_waiting_matches(pages, exercises, reviews))
        offered = [match for match in waiting if _pair(match) not in request.skipped]
        with self._choosing:
            taken = self._taken_by_others(request.browser)

            def urgency(match: Row) -> tuple[bool, bool, float]:
                return _pair(match) != request.again, _pair(match) in taken, abs(match["score"] - STRONG_SCORE)

            if chosen := min(offered, key=urgency, default=None):
                self._leases[request.browser] = (_pair(chosen), time.monotonic() + LEASE_SECONDS)
        return Turn(chosen, len(exercises) - len(waiting), len(exercises), len(waiting) - len(offered))

    def _taken_by_others(self, browser: str) -> set[Pair]:
        self._leases = {
            other: (pair, end)
            for other, (pair, end) in self._leases.items()
            if other != browser and end > time.monotonic()
        }
        return {pair for pair, _ in self._leases.values()}


def queue_choices(pages: Pages) -> Row:
    """The topics and the skills that a queue can be for, as ids with their names, in order of name."""
    exercises = pages.items.exercises
    topic_ids = {topic_id for exercise_id in exercises for topic_id in pages.topics.around(exercise_id)}
    topics = {topic_id: pages.topics.path(topic_id) for topic_id in topic_ids}
    skills = {exercise["skill_id"]: exercise["name"] for exercise in exercises.values()}
    return {"topics": topics, "skills": skills}


def _waiting_matches(pages: Pages, exercises: list[Row], reviews: Mapping[Pair, MarkRow]) -> Iterator[Row]:
    """The first unmarked clip of each question that has no right one yet."""
    answered = {exercise_id for (_, exercise_id), mark in reviews.items() if mark["verdict"] == "right"}
    reviewed = {exercise_id for _, exercise_id in reviews}
    for exercise in exercises:
        exercise_id = exercise["exercise_id"]
        first = next((clip for clip in pages.items.clips_for(exercise) if _pair(clip) not in reviews), None)
        # Once a question has a wrong clip, only a strong one is worth more of a reviewer's time.
        if first and exercise_id not in answered and (first["is_strong"] or exercise_id not in reviewed):
            yield first


def _is_asked_for(exercise: Row, pages: Pages, request: TurnRequest) -> bool:
    is_in_skill = request.skill_id in (None, exercise["skill_id"])
    return is_in_skill and (not request.topic_id or request.topic_id in pages.topics.around(exercise["exercise_id"]))


def _pair(match: Row) -> Pair:
    return match["video_id"], match["exercise_id"]
