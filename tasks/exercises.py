"""Parsing a source's exercises into rows."""

from collections.abc import Mapping
from typing import Any

from storage.parquet import TableWriter
from tasks.failures import Failure
from tasks.sources.records import ExerciseRecord, Listing
from tasks.work import Stage, Work
from venet.exercises.parsing import ParsedExercise, parse_perseus_exercise, parse_text_exercise
from venet.progress import Progress

EXERCISES_STAGE = Stage("exercises", version=1)
EXERCISES_PER_BATCH = 500


def write_exercises(listing: Listing, work: Work, writers: Mapping[str, TableWriter], progress: Progress) -> None:
    total = len(listing.exercises)
    for first in range(0, total, EXERCISES_PER_BATCH):
        progress("exercises", first, total)
        rows = []
        for record in listing.exercises[first : first + EXERCISES_PER_BATCH]:
            try:
                rows.append(_row(record, work, listing.source))
            except Exception as error:
                failure = Failure.of(record.exercise_id, EXERCISES_STAGE.name, record.place, error)
                writers["failures"].add_rows([failure.row(listing.source)])
        writers["exercises"].add_rows(rows)
    progress("exercises", total, total)


def _row(record: ExerciseRecord, work: Work, source: str) -> dict[str, Any]:
    def parse() -> ParsedExercise:
        if record.perseus is None:
            return parse_text_exercise(record.text, record.hints)
        return parse_perseus_exercise(record.perseus, record.drawing_labels)

    inputs = [record.text, record.hints, record.perseus, record.drawing_labels]
    return {
        "exercise_id": record.exercise_id,
        "skill_id": record.skill_id or record.exercise_id,
        "title": record.title,
        **ParsedExercise(*work.once(EXERCISES_STAGE, inputs, parse))._asdict(),
        "topic_ids": record.topic_ids,
        "source": source,
    }
