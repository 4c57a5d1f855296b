"""The stage `judge`: a language model reads each exercise's best few clips, and may reorder, trim or decline them."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import Any, NamedTuple

import pyarrow.compute as pc
from more_itertools import map_reduce
from pydantic import BaseModel

from storage.cache import name_in_course
from storage.manifest import TableFiles
from storage.parquet import read_rows, read_table, write_rows
from storage.tables import BEST_CLIPS, FAILURES
from storage.views import STRONG_SCORE
from tasks.catalog.catalog import Catalog, content_files
from tasks.runtime.draft import Draft
from tasks.runtime.failures import Failure
from tasks.runtime.stage_cache import Stage, StageCache, in_order, log
from tasks.runtime.workers import StageContext
from tasks.scoring.settings import JudgeSettings
from venet.retrieval.judge import INSTRUCTIONS, Case, Judge, JudgeAwayError, Judgement, UnusableReplyError
from venet.retrieval.transcript import Span

UNUSABLE_BEFORE_GIVING_UP = 10
"""A server that has given this many unusable replies tonight, and no other, is not asked further."""
SAVED_TOGETHER = 20

Row = dict[str, Any]


class _Judged(BaseModel):
    """What a night's judging gave."""

    file: str
    causes_by_exercise: dict[str, str]
    """Why the server's replies about an exercise could not be used."""
    notices: list[str]


JUDGE = Stage("judge", version=1, result_type=_Judged)
JUDGEMENTS = Stage("judgements", version=1, result_type=Judgement)


class _Candidate(NamedTuple):
    """A clip that the judge is to read."""

    row: Row
    span: Span
    case: Case


def judge_clips(context: StageContext, clipped: Draft, settings: JudgeSettings, spent: int) -> Draft:
    """`spent` is the part of the run's budget that has gone to other courses."""
    lake, tables, reading = context.lake, clipped.manifest.tables, clipped.manifest.reading
    if reading is None:
        return clipped

    def is_finished(judged: _Judged) -> bool:
        return lake.is_intact(judged.file) and not judged.notices

    cache = StageCache(lake)
    inputs = [tables[BEST_CLIPS.name], content_files(tables), settings.judge_model, settings.judge_clips, INSTRUCTIONS]
    hearing = partial(_Hearing, context, settings, cache, clipped.course, spent)
    judged = cache.once(JUDGE, inputs, lambda: _judge(context, tables, settings, hearing()), is_finished)
    Catalog.release()
    files = {BEST_CLIPS.name: judged.file, FAILURES.name: _with_failures(context, tables, judged.causes_by_exercise)}
    reading = reading.model_copy(update={"unjudged_clips": tables[BEST_CLIPS.name]})
    draft = clipped.extended(cache.records, files, judged.notices, reading=reading)
    draft.has_work_left = not is_finished(judged)
    return draft


def asked_count(draft: Draft) -> int:
    """How many clips the judge has been asked about in this run."""
    record = draft.stages.get(JUDGEMENTS.name)
    return record.processed_count if record else 0


def _judge(context: StageContext, tables: TableFiles, settings: JudgeSettings, hearing: "_Hearing") -> _Judged:
    catalog = Catalog.for_run(context.lake, tables)
    rows = read_rows(context.lake, tables[BEST_CLIPS.name])
    candidates = [_candidate(catalog, row) for row in rows if row["rank"] <= settings.judge_clips]
    judgements = hearing.judgements(candidates)

    causes = {}
    for candidate, judgement in zip(candidates, judgements, strict=True):
        if judgement:
            candidate.row.update(_as_judged(catalog, candidate, judgement))
        elif cause := hearing.cause_for(candidate):
            causes[candidate.row["exercise_id"]] = cause
    ranked = chain.from_iterable(map(_ranked_again, map_reduce(rows, itemgetter("exercise_id")).values()))
    file = write_rows(context.lake, BEST_CLIPS, sorted(ranked, key=itemgetter("video_id", "exercise_id")))

    grades = Counter(each.grade if each else "waiting" for each in judgements)
    log.info(f"Of {len(candidates):,} clips, the judge has approved {grades['teaches']:,}.")
    notices = []
    if grades["waiting"]:
        notices.append(
            f"{grades['waiting']:,} of {len(candidates):,} clips wait for the judge, and keep the model's score until "
            f"then: {hearing.obstacle or 'some of its replies could not be used. The table failures names them'}."
        )
    return _Judged(file=file, causes_by_exercise=causes, notices=notices)


class _Hearing:
    """One night's requests to the judge, within the budget."""

    def __init__(
        self, context: StageContext, settings: JudgeSettings, cache: StageCache, course: str, spent: int
    ) -> None:
        assert settings.judge_url and settings.judge_model
        self.obstacle = ""
        """Why the asking has stopped early."""
        self._judge = Judge(settings.judge_url, settings.judge_model, settings.judge_timeout_seconds)
        self._settings, self._cache, self._progress = settings, cache, context.progress
        self._budget = max(settings.judge_budget - spent, 0)
        self._causes_name = name_in_course("unusable", course)
        self._causes: dict[str, str] = cache.get(JUDGE.name, self._causes_name) or {}
        """By the key of each case whose last reply could not be used."""
        self._outcomes: Counter[bool] = Counter()

    def judgements(self, candidates: list[_Candidate]) -> list[Judgement | None]:
        """None for a clip that has to wait."""
        turns = sorted(range(len(candidates)), key=lambda position: self._urgency(candidates[position]))
        cases = [candidates[position].case for position in turns]
        found = in_order(self._cache.many(JUDGEMENTS, cases, self._inputs, self._read_all, SAVED_TOGETHER))
        open_keys = {self._key(case) for case, judgement in zip(cases, found, strict=True) if not judgement}
        causes = {key: self._causes[key] for key in open_keys & self._causes.keys()}
        self._cache.put(JUDGE.name, self._causes_name, causes)
        return in_order(zip(turns, found, strict=True))

    def cause_for(self, candidate: _Candidate) -> str | None:
        return self._causes.get(self._key(candidate.case))

    def _urgency(self, candidate: _Candidate) -> tuple[Any, ...]:
        """What a learner would be shown comes first. What has failed before comes last, or it would eat the budget."""
        row = candidate.row
        return bool(self.cause_for(candidate)), row["score"] < STRONG_SCORE, row["rank"], -row["score"]

    def _read_all(self, cases: list[Case]) -> Iterator[Any]:
        budget = self._budget
        threads = ThreadPoolExecutor(self._settings.judge_requests)
        try:
            for done_count, judgement in enumerate(threads.map(self._read, cases[:budget]), 1):
                self._progress("judging clips", done_count, min(len(cases), budget))
                yield judgement
        finally:
            threads.shutdown(cancel_futures=True)  # a cancelled run does not work through its whole budget
        if len(cases) > budget and not self.obstacle:
            self.obstacle = f"tonight's judge_budget of {self._settings.judge_budget:,} is spent"
        yield from [None] * len(cases[budget:])

    def _read(self, case: Case) -> Judgement | None:
        if self.obstacle:
            return None
        judgement = None
        self._cache.count(JUDGEMENTS.name, processed=1)
        try:
            judgement = self._judge.read(case)
        except JudgeAwayError as error:
            self.obstacle = str(error)
        except UnusableReplyError as error:
            self._causes[self._key(case)] = str(error)
        self._outcomes[bool(judgement)] += 1
        if self._outcomes[False] >= UNUSABLE_BEFORE_GIVING_UP and not (self._outcomes[True] or self.obstacle):
            self.obstacle = "none of its replies could be used. Choose a server and a model that follow a JSON schema"
        return judgement

    def _inputs(self, case: Case) -> list[Any]:
        """The server's address is left out, so that a model which moves keeps its judgements."""
        return [self._settings.judge_model, INSTRUCTIONS, case]

    def _key(self, case: Case) -> str:
        return JUDGEMENTS.key(self._inputs(case))


def _candidate(catalog: Catalog, row: Row) -> _Candidate:
    """The judge never sees the answer key, which its reason could give away."""
    exercise = catalog.exercises[catalog.exercise_positions[row["exercise_id"]]]
    transcript = catalog.transcripts[catalog.video_positions[row["video_id"]]]
    span = transcript.span_between(row["start_seconds"], row["end_seconds"])
    question = f"{exercise.title}\n{exercise.text}".strip()
    return _Candidate(row, span, Case(question, transcript.title, transcript.texts[span.lines]))


def _as_judged(catalog: Catalog, candidate: _Candidate, judgement: Judgement) -> Row:
    """The columns that a judgement changes."""
    row, span = candidate.row, candidate.span
    changes = {"score": judgement.rescored(row["score"]), "judge_grade": judgement.grade, "reason": judgement.reason}
    kept = Span(span.first + judgement.first, span.first + judgement.end)
    if kept == span:
        return changes
    video = catalog.video_positions[row["video_id"]]
    start, end = catalog.transcripts[video].seconds(kept)
    end = min(end, row["end_seconds"])
    return changes | {
        "start_seconds": start,
        "end_seconds": end,
        "segment_index": catalog.videos[video].segment_at((start + end) / 2),
        "text": catalog.transcripts[video].clip_text(kept),
    }


def _ranked_again(clips: Sequence[Row]) -> list[Row]:
    """One exercise's clips. One that the judge has not read never passes all those above it that it has."""
    clips = sorted(clips, key=itemgetter("rank"))
    ceiling = clips[0]["score"]
    for clip in clips:
        if clip["judge_grade"]:
            ceiling = max(ceiling, clip["score"])
        else:
            clip["score"] = min(clip["score"], ceiling)
    clips.sort(key=lambda clip: -clip["score"])
    return [{**clip, "rank": rank} for rank, clip in enumerate(clips, 1)]


def _with_failures(context: StageContext, tables: TableFiles, causes_by_exercise: dict[str, str]) -> str:
    """The table `failures`, with tonight's rows of this stage in place of earlier ones."""
    earlier = read_table(context.lake, tables[FAILURES.name])
    rows = earlier.filter(pc.field("stage") != JUDGE.name).to_pylist()
    if len(rows) == len(earlier) and not causes_by_exercise:
        return tables[FAILURES.name]
    for exercise in read_rows(context.lake, tables["exercises"], ["exercise_id", "source"]):
        if cause := causes_by_exercise.get(exercise["exercise_id"]):
            reason = f"the judge was asked about a clip, but {cause}. It is asked again on the next night."
            rows.append(Failure(exercise["exercise_id"], JUDGE.name, reason, is_retryable=True).row(exercise["source"]))
    return write_rows(context.lake, FAILURES, rows)
