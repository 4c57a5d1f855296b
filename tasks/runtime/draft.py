"""A snapshot in the making. It holds only paths and counts, so stages can hand it to each other."""

import hashlib
import uuid
from collections.abc import Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import BaseModel

from storage.lake import Lake
from storage.manifest import NO_COURSE, Manifest, TableFiles
from storage.upgrade import add_missing_tables
from venet.captions.sentences import sentence_rows
from venet.text.addresses import without_secrets

Model = TypeVar("Model", bound=BaseModel)


class StageRecord(BaseModel):
    """What one stage has done in a run: a row of `runs`."""

    seconds: float = 0.0
    processed_count: int = 0
    reused_count: int = 0
    device: str | None = None


class Draft(BaseModel):
    """A manifest that is not published yet, with the counts and notices of the stages that made it."""

    run_id: str
    started_at: datetime
    manifest: Manifest
    course: str = NO_COURSE
    """In a lake with courses, the stages get one at a time."""
    without_shared: TableFiles = {}
    """For each of a course's tables that has rows of the shared videos, the file without them."""
    checked: TableFiles = {}
    """Those of a course's files that are known to be sound."""
    has_work_left: bool = False
    """Whether a later run would get further with the same rows and settings."""
    stages: dict[str, StageRecord] = {}
    notices: list[str] = []
    held_sources: list[str] = []
    """Those whose earlier rows were kept, because they could not be reached or had lost too much."""
    hidden_ids: list[str] = []
    """The videos and exercises that go because their platform now hides them."""
    renamed: Manifest | None = None
    """If this run renames sources or ids: the current snapshot under the new names, to compare the draft with."""

    @classmethod
    def start(cls, lake: Lake) -> Self:
        """Begin from the current snapshot. The caller holds the lake's lock."""
        now = datetime.now(UTC)
        run_id = f"{now:%Y%m%dT%H%M%S}.{now.microsecond // 1000:03d}Z-{uuid.uuid4().hex[:4]}"
        manifest = lake.manifest_or_empty()
        add_missing_tables(lake, manifest, sentence_rows)
        return cls(run_id=run_id, started_at=now, manifest=manifest)

    def extended(
        self,
        stages: Mapping[str, StageRecord] | None = None,
        tables: TableFiles | None = None,
        notices: Iterable[str] = (),
        **manifest_fields: Any,
    ) -> Self:
        """A new draft, with a stage's counts, tables and notices added, and these fields of the manifest replaced."""
        draft = _copied(self)
        draft.manifest = _copied(self.manifest.model_copy(update=manifest_fields))
        draft.stages = {name: record.model_copy() for name, record in self.stages.items()}
        draft.manifest.tables.update(tables or {})
        draft.notices = list(dict.fromkeys([*self.notices, *map(without_secrets, notices)]))
        for name, record in (stages or {}).items():
            total = draft.stages.setdefault(name, StageRecord())
            total.seconds += record.seconds
            total.processed_count += record.processed_count
            total.reused_count += record.reused_count
            total.device = record.device or total.device
        return draft


def _copied(model: Model) -> Model:
    """With lists and dicts of its own. A deep copy would go through the files of every course."""
    return model.model_copy(update={name: copy(value) for name, value in vars(model).items()})


PACKAGES = ("flows", "storage", "tasks", "venet")


@cache
def code_version() -> str:
    """Such as 0.1.0+3fa9c2d1. The hash of the source tells apart checkouts with one version number."""
    root = Path(__file__).parents[2]
    digest = hashlib.sha256()
    for file in sorted(file for package in PACKAGES for file in (root / package).rglob("*.py")):
        digest.update(file.read_bytes())
    return f"{version('venet')}+{digest.hexdigest()[:8]}"


@dataclass(frozen=True)
class Related:
    """What `relate` adds to a draft. It is a branch of its own, which `check` joins with the scores."""

    tables: TableFiles
    notices: list[str]
    stages: dict[str, StageRecord]

    def added_to(self, draft: Draft) -> Draft:
        return draft.extended(self.stages, self.tables, self.notices)
