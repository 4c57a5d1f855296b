"""Deciding which model a snapshot gets: the current one, or a new one that is no worse."""

from dataclasses import dataclass
from typing import Any

from storage.lake import Lake
from storage.manifest import StoredModel
from storage.parquet import read_rows, write_rows
from storage.tables import METRICS
from tasks._reading import drop_stale_reading, for_lake
from tasks.draft import Draft
from tasks.fitting import TRAIN, Fitter, model_inputs
from tasks.training_record import Course, TrainingRecord, proposed
from tasks.validation import Validation
from tasks.work import Work
from tasks.workers import IN_PROCESS, Workers
from venet.errors import RunError, VenetError
from venet.models import DEFAULT_MODEL, model_class
from venet.models.base import ModelSettings
from venet.progress import Progress


@dataclass(frozen=True)
class Policy:
    retrain: bool = False
    retrain_share: float = 0.1
    accept_worse: bool = False
    retry_failed: bool = False


def train_model(
    lake: Lake,
    draft: Draft,
    chosen: str | None,
    settings: ModelSettings,
    progress: Progress,
    policy: Policy | None = None,
    workers: Workers = IN_PROCESS,
) -> Draft:
    """With no videos or no exercises there is nothing to compare, and the snapshot has no model."""
    manifest, course = draft.manifest, Course(lake, draft.manifest.tables)
    manifest.chosen_model = chosen or manifest.chosen_model
    name, file = manifest.chosen_model or DEFAULT_MODEL, manifest.tables.get("metrics")
    drop_stale_reading(manifest)
    settings = for_lake(settings, name, manifest)
    earlier = read_rows(lake, file) if file and lake.is_intact(file) else []
    figures = {row["metric"]: row["value"] for row in earlier if not row.get("evaluated_at")}
    if course.video_ids and course.skill_ids:
        figures = _Choice(lake, draft, course, settings, policy or Policy(), progress, workers).make(name, figures)
    else:
        manifest.model, manifest.rejected_record, figures = None, None, {}
    rows: list[dict[str, Any]] = [{"model": name, "metric": each, "value": value} for each, value in figures.items()]
    manifest.tables["metrics"] = write_rows(lake, METRICS, rows + [row for row in earlier if row.get("evaluated_at")])
    return draft


class _Choice:
    def __init__(
        self,
        lake: Lake,
        draft: Draft,
        course: Course,
        settings: ModelSettings,
        policy: Policy,
        progress: Progress,
        workers: Workers,
    ) -> None:
        self._work, self._manifest, self._notices = (
            Work(lake, draft.stages, policy.retry_failed),
            draft.manifest,
            draft.notices,
        )
        self._course, self._settings, self._policy = course, settings, policy
        self._progress, self._workers = progress, workers
        self._record = self._usable_record(draft.manifest.model)
        self._current = draft.manifest.model if self._record else None

    def make(self, name: str, figures: dict[str, float]) -> dict[str, float]:
        """Sets the draft's model. Takes the figures of the current one, and returns those of the one that is set."""
        is_same_kind = self._current is not None and self._current.name == name
        if not (candidate := self._candidate(name, is_same_kind)):
            self._work.count(TRAIN.name, reused=1)
            return figures
        record = self._usable_record(candidate)
        assert record is not None
        if candidate == self._current or (is_same_kind and not model_class(name).learns_from_links):
            if candidate == self._current and self._policy.retrain:
                self._notices.append("Training again gave the very same model.")
            self._manifest.model, self._manifest.rejected_record = candidate, None
            return figures
        trained_on = {*record.trained_on, *(self._record.trained_on if self._record else ())}
        video_ids = self._course.validation_videos(trained_on)
        new, old = self._measure(candidate, video_ids)
        measured = {} if new is None else {"validation_ndcg10": new, "compared_videos": len(video_ids)}
        if self._current and new is not None and old is not None:
            found = (
                f"On {len(video_ids):,} linked video(s) that neither has trained on, the new {name} model has an "
                f"NDCG@10 of {new:.4f}, and the earlier {self._current.name} model {old:.4f}."
            )
            if new < old and is_same_kind and not self._policy.accept_worse:
                self._notices.append(f"{found} The earlier one stays. --retrain --accept-worse replaces it anyway.")
                self._manifest.rejected_record = candidate.record
                return figures | measured | {"validation_ndcg10": old, "rejected_validation_ndcg10": new}
            way_back = " The new one is worse, and is used because you asked for it. `venet rollback` undoes that."
            self._notices.append(found + (way_back if new < old else " The new one is used."))
        self._manifest.model, self._manifest.rejected_record = candidate, None
        return record.figures | measured

    def _candidate(self, name: str, is_same_kind: bool) -> StoredModel | None:
        """None when the current model is to stay. Counting words is no training, so `tfidf` follows every change."""
        lake, course, policy = self._work.lake, self._course, self._policy
        inputs = model_inputs(name, self._settings, self._work)
        waiting = proposed(lake).get(name)
        if not policy.retrain and (record := self._usable_record(waiting)) and record.inputs == inputs:
            return waiting
        if is_same_kind and self._record and model_class(name).learns_from_links and not policy.retrain:
            attempts = (self._record, TrainingRecord.read(lake, self._manifest.rejected_record))
            reasons = [each.why_outdated(course, inputs, policy.retrain_share) for each in attempts if each]
            if not all(reasons):
                return None
            self._notices.append(f"{name} was trained again, because {reasons[-1]}.")
        held_out = course.validation_videos(self._record.trained_on if self._record else ())
        fitter = Fitter(self._work, self._manifest.tables, self._settings, self._progress, self._workers)
        return fitter.fit(name, course, held_out, self._current.path if self._current and policy.retrain else None)

    def _measure(self, candidate: StoredModel, video_ids: list[str]) -> tuple[float | None, float | None]:
        if not video_ids or not (self._current or model_class(candidate.name).learns_from_links):
            return None, None
        validation = Validation(self._work, self._manifest.tables, self._course, video_ids)
        how, old = (self._settings.device, self._progress, self._workers), None
        try:
            old = validation.ndcg(self._current, *how) if self._current else None
        except RunError:
            raise
        except VenetError as error:  # its encoder is gone, say
            self._notices.append(f"The earlier model no longer runs, so the new one was not compared with it. {error}")
        return validation.ndcg(candidate, *how), old

    def _usable_record(self, model: StoredModel | None) -> TrainingRecord | None:
        """None for a model that is damaged, or that other code has made."""
        lake = self._work.lake
        if model and lake.is_intact(model.path) and (record := TrainingRecord.read(lake, model.record)):
            return record if record.inputs[1] == model_class(model.name).version else None
        return None
