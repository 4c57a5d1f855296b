"""The stage `merge`: every source's rows become the draft's tables."""

from collections.abc import Sequence
from functools import reduce

from storage.journal import Journal
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.marks import REVIEW_SOURCE, MarkLog
from storage.parquet import read_table, row_count, rows_with
from tasks.ingest.merge import STAGE, merge_sources
from tasks.ingest.source_rows import SourceRows, with_source_rows
from tasks.runtime.draft import Draft
from tasks.runtime.stage_cache import StageCache, log


def merge(lake: Lake, start: Draft, ingested: Sequence[SourceRows]) -> Draft:
    """Sources that were not read in this run take part with their earlier rows."""
    draft, cache = reduce(with_source_rows, ingested, start), StageCache(lake)
    sources = draft.manifest.sources
    saved, _ = MarkLog(lake).read()
    saved_count = len(saved)
    with cache.timed(STAGE):
        tables = merge_sources(lake, sources, crawled=list(draft.manifest.crawl_settings))
    Journal(lake).update(draft.run_id, failure_count=row_count(lake, tables["failures"]))
    counts = (f"{row_count(lake, tables[name]):,} {name}" for name in ("videos", "exercises", "links", "failures"))
    log.info(f"Merged {len(sources):,} source(s) into {', '.join(counts)}.")
    return draft.extended(cache.records, tables, _waiting_marks(lake, saved_count, tables))


def _waiting_marks(lake: Lake, saved_count: int, tables: TableFiles) -> list[str]:
    used = rows_with(read_table(lake, tables["marks"], ["source"]), "source", [REVIEW_SOURCE])
    if saved_count <= len(used):
        return []
    return [
        f"{saved_count - len(used):,} mark(s) in {MarkLog(lake).path} are on videos or questions that the lake no "
        "longer has. They are kept, and count again if those return."
    ]
