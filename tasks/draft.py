"""A snapshot in the making. It holds only paths and counts, so flows can hand it to each other."""

import uuid
from datetime import UTC, datetime
from typing import Self

from pydantic import BaseModel

from storage.lake import Lake
from storage.manifest import Manifest


class StageRecord(BaseModel):
    seconds: float = 0.0
    processed_count: int = 0
    reused_count: int = 0


class Draft(BaseModel):
    run_id: str
    started_at: datetime
    manifest: Manifest
    stages: dict[str, StageRecord] = {}
    notices: list[str] = []
    held_sources: list[str] = []
    """Those whose earlier rows were kept, because they could not be reached or had lost too much."""

    @classmethod
    def start(cls, lake: Lake) -> Self:
        """Begin from the current snapshot. The caller holds the lake's lock."""
        now = datetime.now(UTC)
        run_id = f"{now:%Y%m%dT%H%M%S}.{now.microsecond // 1000:03d}Z-{uuid.uuid4().hex[:4]}"
        return cls(run_id=run_id, started_at=now, manifest=lake.manifest_or_empty())
