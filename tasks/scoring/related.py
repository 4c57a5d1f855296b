"""The stage `relate`: filling `related_videos` and `video_copies`."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import row_count, writing
from storage.tables import COPIES, RELATED_VIDEOS
from tasks.catalog.catalog import Catalog
from tasks.runtime.draft import Draft, Related
from tasks.runtime.stage_cache import Stage, StageCache, log
from tasks.runtime.workers import StageContext
from tasks.scoring import copies
from tasks.scoring.library import TABLES_READ, encoder_for, load_library, with_sentence_vectors, with_stems
from tasks.scoring.settings import RelateSettings
from venet.neural.devices import device_in_use
from venet.recommend.base import MissingFieldsError


class Table(NamedTuple):
    """The table's file, and what its method has to say."""

    file: str
    notices: list[str]


RELATED = Stage("related", version=3, result_type=Table)
_COPYING = Stage("copies", version=1, result_type=str)
TOP = 30


def relate_videos(context: StageContext, trained: Draft, settings: RelateSettings) -> Related:
    """Write both tables. A method that lacks its fields leaves its table empty and says so, but holds nothing back."""
    lake = context.lake
    tables = trained.manifest.tables
    method = settings.recommender
    cache = StageCache(lake)
    encoder = encoder_for(method, trained.manifest, settings.encoder)

    def write() -> Table:
        cache.note_device(RELATED.name, device_in_use(settings.device) if encoder else "cpu")
        return _write_table(context, trained, method, encoder, settings.device)

    inputs = _inputs(tables, trained.course, method, encoder)
    file, notices = cache.once(RELATED, inputs, write, is_intact=lambda table: lake.is_intact(table.file))
    log.info(f"The method {method} gives {row_count(lake, file):,} related videos.")
    inputs = [trained.course, *(tables[name] for name in copies.TABLES_READ)]
    copies_file = cache.once(
        _COPYING, inputs, lambda: copies.write_copies(lake, tables, trained.course), lake.is_intact
    )
    return Related({RELATED_VIDEOS.name: file, COPIES.name: copies_file}, notices, cache.records)


def stored_table(lake: Lake, tables: TableFiles, course: str, method: str, encoder: str | None) -> Table | None:
    """What a night has written for these tables with this method, if it is still there."""
    table = StageCache(lake).stored(RELATED, _inputs(tables, course, method, encoder))
    return table if table and lake.is_intact(table.file) else None


def _inputs(tables: TableFiles, course: str, method: str, encoder: str | None) -> list[Any]:
    return [course, method, encoder, TOP, [tables[name] for name in TABLES_READ]]


def _write_table(context: StageContext, trained: Draft, method: str, encoder: str | None, device: str) -> Table:
    from venet.recommend.methods import recommender  # a quiet night does not load scikit-learn for it

    tables = trained.manifest.tables
    video_ids, library = load_library(context.lake, tables)
    own = Catalog(context.lake, tables).videos_of(trained.course)
    files = TableFiles()
    notices = list[str]()
    with writing(context.lake, [RELATED_VIDEOS], into=files) as writers:
        try:
            if len(own) and len(video_ids) > 1:
                library = with_sentence_vectors(context.lake, library, encoder, device, context.progress)
                ranking = recommender(method, with_stems(context.lake, library))
                ids = pa.array(video_ids)
                notices = ranking.notes
                for block in ranking.recommend(own, np.arange(len(video_ids)), TOP):
                    writers[RELATED_VIDEOS.name].add_columns(
                        video_id=ids.take(block.queries),
                        related_video_id=ids.take(block.related),
                        rank=block.ranks,
                        score=block.scores,
                    )
                    context.progress("related videos", int(block.queries.max(initial=0)) + 1, len(video_ids))
        except MissingFieldsError as error:
            notices = [f"related_videos is empty. {error}"]
    return Table(files[RELATED_VIDEOS.name], notices)
