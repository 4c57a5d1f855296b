"""A snapshot in the making. It holds only paths and counts, so flows can hand it to each other."""

import uuid
from datetime import UTC, datetime
from typing import Self

from pydantic import BaseModel

from storage.lake import Lake
from storage.manifest import Manifest
from storage.parquet import write_rows
from storage.tables import SOURCE_TABLES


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
        manifest = lake.manifest_or_empty()
        for files in filter(None, (manifest.tables, *manifest.sources.values())):  # from before a table was added
            files.update(
                {table.name: write_rows(lake, table, []) for table in SOURCE_TABLES if table.name not in files}
            )
        return cls(run_id=run_id, started_at=now, manifest=manifest)
