"""The graph of a lake with courses. Each course that has changed goes through the stages by itself.

merge a - course a - (judge) - check a -+- join courses
merge b - course b - (judge) - check b -+
"""

from collections.abc import Callable, Iterator
from functools import partial

from prefect import task

from flows.judge import judged
from flows.runtime.logs import loggable
from flows.runtime.run import Run, run_on_worker
from storage.cache import cache_key
from storage.manifest import NO_COURSE, TableFiles
from storage.publication import check_tables
from tasks.ingest.dealing import Dealer, MergeInput
from tasks.ingest.merge import merge_course, stale_marks_notices
from tasks.publishing.courses import CourseResults
from tasks.runtime.draft import Draft, code_version
from tasks.runtime.stage_cache import StageCache
from tasks.runtime.workers import Job
from tasks.scoring.judge import asked_count
from tasks.scoring.settings import JudgeSettings, RelateSettings
from tasks.training.fitting import model_inputs
from tasks.training.record import proposed
from tasks.training.settings import EncodeSettings, TrainSettings
from venet.models import DEFAULT_MODEL

Stages = Callable[[Run, Draft], Draft]
"""The graph from a course's merged tables to its clips and related videos."""

_WITHOUT_EFFECT_ON_RESULTS = {"device", "retrain", "retry_failed", "accept_worse", "judge_budget"}


def work_out_courses(run: Run, night: Draft, stages: Stages) -> Draft:
    """A course whose rows, marks, shared videos and settings are as they were keeps its result, and is not read."""
    courses = _Courses(run, night, stages)
    courses.work_out([NO_COURSE], of_no_course=None)
    named = [course for course in courses.dealer.courses if course != NO_COURSE]
    courses.work_out(named, courses.results.tables_of(NO_COURSE))
    return run.call(join_courses, courses.results)


class _Courses:
    """One night's work on the courses of a lake."""

    def __init__(self, run: Run, night: Draft, stages: Stages) -> None:
        self.dealer = Dealer(run.lake, night.manifest)
        self.results = CourseResults(run.lake, night, self.dealer.courses)
        self._run = run
        self._stages = stages
        self._model_name = run.settings.model or night.manifest.chosen_model or DEFAULT_MODEL
        self._recipe = _recipe(run, self._model_name)

    def work_out(self, courses: list[str], of_no_course: TableFiles | None) -> None:
        run = self._run
        inputs = (self.dealer.input_of(course, of_no_course) for course in courses)
        due = [given.course for given in inputs if self._is_due(given)]
        merged = (self._merged(self.dealer.input_of(course, of_no_course)) for course in due)
        for done_count, draft in enumerate(self._through_stages(merged, len(due)), 1):
            finished = judged(run, draft, asked_count(self.results.night))
            run.call(check_course, _label(draft.course), self.results, finished)
            run.context.progress("courses", done_count, len(due) if of_no_course else 0)

    def _is_due(self, given: MergeInput) -> bool:
        settings = self._run.settings
        if settings.retrain or settings.retry_failed or proposed(self._run.lake, self._model_name, given.course):
            return True
        return not self.results.stands(given.course, self._made_from(given))

    def _made_from(self, given: MergeInput) -> str:
        return cache_key(given.described(), self._recipe)

    def _merged(self, given: MergeInput) -> Draft:
        start = self.results.start_of(given.course, self._made_from(given))
        return self._run.call(merge, _label(given.course), self._run, start, given, self.dealer)

    def _through_stages(self, merged: Iterator[Draft], count: int) -> Iterator[Draft]:
        """Several courses are a job each. A single one stays here, so that its own jobs can fill the cluster."""
        run = self._run
        if count > 1 and run.placement.spreads_courses:
            work = partial(run_on_worker, partial(_checked_after, self._stages), run.settings)
            return run.placement.results(Job(_label(draft.course), partial(work, draft)) for draft in merged)
        return (run.call(course_stages, _label(draft.course), run, self._stages, draft) for draft in merged)


def _checked_after(stages: Stages, run: Run, merged: Draft) -> Draft:
    """A worker checks its own tables, since one flow could not keep up with many workers."""
    finished = stages(run, merged)
    check_tables(run.lake, finished.manifest, finished.checked)
    return finished.model_copy(update={"checked": finished.manifest.tables})


def _recipe(run: Run, model_name: str) -> str:
    """A key of the code and the settings that a course's result depends on."""
    settings = run.settings
    parts = [settings.of(each) for each in (EncodeSettings, TrainSettings, RelateSettings, JudgeSettings)]
    values = [part.model_dump(mode="json", exclude={"model", *_WITHOUT_EFFECT_ON_RESULTS}) for part in parts]
    model = model_inputs(model_name, settings.for_models, StageCache(run.lake))
    return cache_key(code_version(), values, "encoder" in settings.model_fields_set, model)


def _label(course: str) -> str:
    return loggable(f"course {course}") if course else "no course"


@task(name="merge", task_run_name="merge {label}")
def merge(label: str, run: Run, start: Draft, given: MergeInput, dealer: Dealer) -> Draft:
    return merge_course(run.lake, start, given, dealer.bindings)


@task(name="course", task_run_name="{label}")
def course_stages(label: str, run: Run, stages: Stages, merged: Draft) -> Draft:
    return stages(run, merged)


@task(name="check course", task_run_name="check {label}")
def check_course(label: str, results: CourseResults, finished: Draft) -> None:
    results.add(finished)


@task(name="join courses")
def join_courses(results: CourseResults) -> Draft:
    joined = results.joined()
    return joined.extended(notices=stale_marks_notices(results.lake, joined.manifest.tables))
