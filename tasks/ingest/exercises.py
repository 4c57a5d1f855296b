"""Parsing a source's exercises into rows."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from storage.manifest import TableFiles
from storage.parquet import TableWriter, row_count, writing
from storage.tables import EXERCISES
from tasks.runtime.failures import Failure, log_failures
from tasks.runtime.stage_cache import Stage, StageCache, log
from tasks.runtime.workers import read_ahead
from tasks.sources.http.crawl import Crawl
from tasks.sources.records import ExerciseRecord, Listing, SkillRecord
from venet.exercises.parsing import StoredExercise, stored_exercise
from venet.exercises.perseus import render_with_pictures
from venet.progress import Progress

EXERCISES_STAGE = Stage("exercises", version=2, result_type=StoredExercise)
EXERCISES_PER_BATCH = 500
SKILLS_AHEAD_PER_DOWNLOAD = 4


@dataclass(frozen=True)
class Exercises:
    """A source's file of exercises, and those that could not be read."""

    file: str
    count: int
    failures: list[Failure]


def read_exercises(listing: Listing, crawl: Crawl, progress: Progress) -> Exercises:
    """The stage `parse exercises`. It also fetches the pools of questions."""
    lake = crawl.cache.lake
    files = TableFiles()
    with writing(lake, [EXERCISES], into=files) as writers:
        failures = _write_exercises(listing, crawl.cache, writers[EXERCISES.name], crawl.settings.downloads, progress)
    parsed = Exercises(files[EXERCISES.name], row_count(lake, files[EXERCISES.name]), failures)
    log.info(f"Parsed {parsed.count:,} exercises. {len(failures):,} item(s) could not be read.")
    log_failures(failures)
    return parsed


def _write_exercises(
    listing: Listing, cache: StageCache, writer: TableWriter, downloads: int, progress: Progress
) -> list[Failure]:
    failures: list[Failure] = []
    for records in (_listed(listing, progress), _fetched(listing.skills, downloads, failures, progress)):
        for batch in records:
            rows = []
            for record in batch:
                try:
                    rows.append(_row(record, cache, listing.source))
                except Exception as error:
                    failures.append(Failure.of(record.exercise_id, EXERCISES_STAGE.name, record.place, error))
            writer.add_rows(rows)
    return failures


def stored_form(record: ExerciseRecord) -> StoredExercise:
    """A question with its text and its TeX parsed."""
    if record.perseus is None:
        return stored_exercise(record.text, record.hints)
    return stored_exercise(*render_with_pictures(record.perseus, record.drawing_labels))


def _load(skill: SkillRecord) -> tuple[list[ExerciseRecord], list[Failure]]:
    failures: list[Failure] = []
    try:
        records = skill.load(failures)
    except Exception as error:
        records = []
        failures = [Failure.of(skill.skill_id, EXERCISES_STAGE.name, skill.place, error)]
    if skill.archive:
        skill.archive.release()
    for record in records:
        record.skill_id = skill.skill_id
        record.title = skill.title or record.title
        record.topic_ids = skill.topic_ids
        record.url = skill.url
        record.license = skill.license
        record.attribution = skill.attribution
    return records, failures


def _listed(listing: Listing, progress: Progress) -> Iterator[list[ExerciseRecord]]:
    total = len(listing.exercises)
    for first in range(0, total, EXERCISES_PER_BATCH):
        progress("exercises", first, total)
        yield listing.exercises[first : first + EXERCISES_PER_BATCH]
    progress("exercises", total, total)


def _fetched(
    skills: Sequence[SkillRecord], downloads: int, failures: list[Failure], progress: Progress
) -> Iterator[list[ExerciseRecord]]:
    taken: set[str] = set()
    progress("skills", 0, len(skills))
    with ThreadPoolExecutor(downloads) as threads:
        futures = read_ahead((threads.submit(_load, each) for each in skills), SKILLS_AHEAD_PER_DOWNLOAD * downloads)
        for done, future in enumerate(futures, start=1):
            records, faults = future.result()
            failures += faults
            for record in records:
                if record.exercise_id in taken:  # one question may serve several skills
                    record.exercise_id = f"{record.skill_id}/{record.exercise_id}"
                taken.add(record.exercise_id)
            yield records
            progress("skills", done, len(skills))


def _row(record: ExerciseRecord, cache: StageCache, source: str) -> dict[str, Any]:
    inputs = [record.text, record.hints, record.perseus, record.drawing_labels]
    return {
        "exercise_id": record.exercise_id,
        "skill_id": record.skill_id or record.exercise_id,
        "title": record.title,
        **cache.once(EXERCISES_STAGE, inputs, lambda: stored_form(record))._asdict(),
        "topic_ids": record.topic_ids,
        "url": record.url,
        "license": record.license,
        "attribution": record.attribution,
        "source": source,
    }
