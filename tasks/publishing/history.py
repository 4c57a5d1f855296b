"""The tables that grow with each run: `runs`, `nights`, `checks` and `history`."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from storage.catalog import working_database
from storage.changes import scan
from storage.journal import Night
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import read_rows, read_table, row_count, rows_without, write_rows, write_table
from storage.schema import Table
from storage.tables import CHECKS, HISTORY, NIGHTS, RUNS
from storage.views import STRONG_SCORE
from tasks.runtime.draft import Draft, StageRecord


def write_runs(lake: Lake, draft: Draft, seconds: float) -> str:
    manifest = draft.manifest
    total = StageRecord(
        seconds=seconds,
        processed_count=sum(record.processed_count for record in draft.stages.values()),
        reused_count=sum(record.reused_count for record in draft.stages.values()),
    )
    run = {"run_id": draft.run_id, "started_at": draft.started_at, "model": manifest.model and manifest.model.name}
    rows = [
        {**run, "stage": stage, **record.model_dump(), "seconds": round(record.seconds, 3)}
        for stage, record in {**draft.stages, "total": total}.items()
    ]
    return write_rows(lake, RUNS, [*_earlier(lake, manifest.tables, RUNS).to_pylist(), *rows])


def write_nights(lake: Lake, tables: TableFiles, nights: Sequence[Night]) -> TableFiles:
    """`nights` and `checks`, in which these runs replace any earlier rows of theirs."""
    new_rows = {
        NIGHTS.name: [night.model_dump() for night in nights],
        CHECKS.name: [{"run_id": night.run_id, **check} for night in nights for check in night.checks],
    }
    files = TableFiles()
    for table in (NIGHTS, CHECKS):
        kept = rows_without(_earlier(lake, tables, table), "run_id", (night.run_id for night in nights))
        added = pa.Table.from_pylist(new_rows[table.name], schema=table.arrow_schema)
        files[table.name] = write_table(lake, table, pa.concat_tables([kept, added]).sort_by("run_id"))
    return files


def write_history(lake: Lake, draft: Draft, changes: pa.Table, now: datetime, kept_days: float | None) -> str:
    earlier_file = draft.manifest.tables.get(HISTORY.name)
    if not len(changes) and earlier_file and lake.is_intact(earlier_file):
        return earlier_file
    earlier = _earlier(lake, draft.manifest.tables, HISTORY)
    time_type = earlier["changed_at"].type
    if kept_days is not None:
        earlier = earlier.filter(pc.field("changed_at") >= pa.scalar(now - timedelta(days=kept_days), time_type))
    of_the_run = [pa.repeat(draft.run_id, len(changes)), pa.repeat(pa.scalar(now, time_type), len(changes))]
    added = pa.table([*of_the_run, *changes.columns], schema=earlier.schema)
    return write_table(lake, HISTORY, pa.concat_tables([earlier, added]))


def night_figures(lake: Lake, draft: Draft) -> dict[str, Any]:
    """The columns of `nights` that describe a snapshot."""
    manifest, tables = draft.manifest, draft.manifest.tables
    counts = {f"{item}_count": row_count(lake, tables[f"{item}s"]) for item in ("video", "exercise", "link", "failure")}
    with working_database(lake) as database:
        clips = scan(database, lake, "best_clips", tables.get("best_clips"))
        query = f"SELECT avg((score >= {STRONG_SCORE})::INTEGER) FROM {clips} WHERE rank = 1"
        ((strong_share,),) = database.execute(query).fetchall()
    figures = {row["metric"]: row["value"] for row in read_rows(lake, tables["metrics"]) if not row["evaluated_at"]}
    return {
        **counts,
        "strong_share": strong_share and round(strong_share, 4),
        "validation_ndcg10": figures.get("validation_ndcg10"),
        "model": manifest.model and manifest.model.name,
    }


def _earlier(lake: Lake, tables: TableFiles, table: Table) -> pa.Table:
    """These tables cannot be made again, and losing one must not block every later run."""
    file = tables.get(table.name)
    return read_table(lake, file) if file and lake.is_intact(file) else table.arrow_schema.empty_table()
