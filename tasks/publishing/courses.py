"""The stages `check course` and `join courses`: collecting the courses' results into the lake's tables."""

from collections.abc import Sequence

import pyarrow as pa

from storage.courses import joined_tables
from storage.journal import Journal
from storage.lake import Lake
from storage.manifest import NO_COURSE, CourseResult, TableFiles
from storage.parquet import read_table, row_count, rows_with, write_table
from storage.publication import check_tables
from storage.tables import READINGS, RUN_TABLES
from tasks.runtime.draft import Draft, StageRecord
from tasks.runtime.stage_cache import log

STAGE = "courses"
"""In the table `runs`, it counts those that were worked out and those that were kept."""


class CourseResults:
    """Each course's result in one night. That is the earlier one, until a new one is added."""

    def __init__(self, lake: Lake, night: Draft, courses: Sequence[str]) -> None:
        self.lake = lake
        self.night = night
        """With the counts and the notices of the courses so far."""
        self._courses = courses
        self._earlier = night.manifest
        self._new: dict[str, CourseResult] = {}
        self._made_from: dict[str, str] = {}

    def stands(self, course: str, made_from: str) -> bool:
        """Whether the earlier result was made from the same, and is still whole."""
        result = self._earlier.by_course.get(course)
        return result is not None and result.made_from == made_from and all(map(self.lake.is_intact, result.files()))

    def tables_of(self, course: str) -> TableFiles:
        return self._result_of(course).tables

    def start_of(self, course: str, made_from: str) -> Draft:
        """The draft from which one course's stages start."""
        self._made_from[course] = made_from
        manifest = self._earlier.of_course(course)
        tables = self._earlier_tables(course)
        own = manifest.model_copy(update={"tables": tables, "sources": manifest.sources_of(course)})
        night = self.night
        return Draft(run_id=night.run_id, started_at=night.started_at, manifest=own, course=course, checked=tables)

    def add(self, finished: Draft) -> None:
        """Takes a course's new result, unless its tables break a rule."""
        lake, course, manifest = self.lake, finished.course, finished.manifest
        check_tables(lake, manifest, finished.checked)
        without_shared = finished.without_shared | self._own_readings(finished)
        own_tables = manifest.tables | without_shared
        self._new[course] = CourseResult(
            made_from="" if finished.has_work_left else self._made_from[course],
            tables=manifest.tables,
            without_shared=without_shared,
            row_counts={name: row_count(lake, file) for name, file in own_tables.items()},
            model=manifest.model,
            rejected_record=manifest.rejected_record,
            reading=manifest.reading,
        )
        notices = (f"In the course {course}: {notice}" if course else notice for notice in finished.notices)
        self.night = self.night.extended(finished.stages, notices=notices)

    def joined(self) -> Draft:
        results = {course: self._result_of(course) for course in self._courses}
        tables = joined_tables(self.lake, results, self._earlier)
        Journal(self.lake).update(self.night.run_id, failure_count=row_count(self.lake, tables["failures"]))
        new_count = len(self._new.keys() - {NO_COURSE})
        counts = StageRecord(processed_count=new_count, reused_count=len(results) - 1 - new_count)
        log.info(f"{counts.processed_count:,} course(s) were worked out, and {counts.reused_count:,} were kept.")
        return self.night.extended(
            {STAGE: counts}, tables, by_course=results, model=None, rejected_record=None, reading=None
        )

    def _result_of(self, course: str) -> CourseResult:
        return self._new.get(course) or self._earlier.by_course[course]

    def _earlier_tables(self, course: str) -> TableFiles:
        """Until the lake got its first course, its tables were those of no course."""
        if result := self._earlier.by_course.get(course):
            return result.tables
        of_runs = {table.name for table in RUN_TABLES}
        return {
            name: file for name, file in self._earlier.tables.items() if course == NO_COURSE and name not in of_runs
        }

    def _own_readings(self, finished: Draft) -> TableFiles:
        """A course reads the shared videos too, but their rows come from no course."""
        if "videos" not in finished.without_shared:
            return {}
        own_videos = read_table(self.lake, finished.without_shared["videos"], ["video_id"])["video_id"].to_pylist()
        readings = read_table(self.lake, finished.manifest.tables[READINGS.name])
        videos = rows_with(rows_with(readings, "kind", ["video"]), "item_id", own_videos)
        own = pa.concat_tables([videos, rows_with(readings, "kind", ["exercise"])])
        return {READINGS.name: write_table(self.lake, READINGS, own)}
