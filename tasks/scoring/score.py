"""The stage `score`: the best pairs of videos and exercises, into the three similarity tables."""

from collections.abc import Iterable, Iterator, Mapping
from functools import partial

import numpy as np
import pyarrow as pa
from more_itertools import constrained_batches, sliced

from storage.cache import cache_key
from storage.manifest import Manifest, TableFiles
from storage.parquet import TableWriter, row_count, write_rows, writing
from storage.tables import SIMILARITY_TABLES
from tasks.catalog.catalog import Catalog, content_files
from tasks.matching.snapshot_matcher import SnapshotMatcher
from tasks.runtime.draft import Draft
from tasks.runtime.settings import DeviceSettings
from tasks.runtime.stage_cache import Stage, StageCache, log
from tasks.runtime.workers import StageContext
from tasks.scoring.kept_scores import PairRanking
from venet.models import model_class
from venet.retrieval.matcher import Questions
from venet.retrieval.shortlist import SHORTLIST_VIDEOS
from venet.retrieval.top_k import RankedPairs, RankedRow
from venet.vectors import runs

SCORE = Stage("score", version=6, result_type=TableFiles)
TOP = SHORTLIST_VIDEOS
PAIRS_PER_WRITE = 5000
EXERCISES_PER_COPY = 4096
"""One video may be among the best of every exercise, and their encodings are not all copied at once."""


def score_catalog(context: StageContext, trained: Draft, settings: DeviceSettings) -> Draft:
    lake, manifest = context.lake, trained.manifest
    if manifest.model is None:
        log.info("There is no model, so nothing is scored.")
        return trained.extended(tables={table.name: write_rows(lake, table, []) for table in SIMILARITY_TABLES})

    cache = StageCache(lake)
    files = cache.once(
        SCORE,
        [_made_by(manifest), TOP, content_files(manifest.tables)],
        partial(_write_tables, context, trained, settings.device, cache),
        is_intact=lambda files: all(map(lake.is_intact, files.values())),
    )
    log.info(f"{row_count(lake, files['video_similarity']):,} pairs are kept.")
    return trained.extended(cache.records, files)


def _made_by(manifest: Manifest) -> str:
    """A key of all that a pair's similarity depends on, except its two items."""
    assert manifest.model and manifest.reading
    kind = model_class(manifest.model.name)
    word_counts = (manifest.reading.counted_index or manifest.reading.index) if kind.blends_with_bm25 else None
    return cache_key(SCORE.version, manifest.model.name, manifest.model.path, kind.version, word_counts)


def _write_tables(context: StageContext, trained: Draft, device: str, cache: StageCache) -> TableFiles:
    manifest = trained.manifest
    catalog = Catalog.for_run(context.lake, manifest.tables)
    matcher = SnapshotMatcher(context, manifest, catalog, device, cache)
    cache.note_device(SCORE.name, context.workers.device(device) if matcher.model.scores_on_device else "cpu")
    matcher.video_encodings(matcher.every_video.tolist())
    questions = matcher.questions(catalog.exercises)

    log.info(f"Scoring {len(catalog.videos):,} videos against {len(catalog.exercises):,} exercises.")
    ranking = PairRanking(catalog, matcher, questions, TOP)
    ranked = ranking.rank(_made_by(manifest), trained.course)
    pair_count = len(catalog.videos) * len(catalog.exercises)
    log.info(f"{ranking.scored_count:,} of their {pair_count:,} pairs had to be scored.")

    files = TableFiles()
    with writing(context.lake, SIMILARITY_TABLES, into=files) as writers:
        _write_exercises(ranked.exercises, matcher, questions, writers)
        _write_skills(ranked.skills, catalog, writers["skill_similarity"])
    return files


def _write_exercises(
    ranked: Iterable[RankedRow], matcher: SnapshotMatcher, questions: Questions, writers: Mapping[str, TableWriter]
) -> None:
    video_ids, exercise_ids = pa.array(matcher.catalog.video_ids), pa.array(matcher.catalog.exercise_ids)
    for some in _in_blocks(ranked):
        pairs = RankedPairs.of(some)
        segments = [_segment_scores(matcher, kept, questions) for kept in some]
        writers["video_similarity"].add_columns(
            video_id=video_ids.take(pairs.rows),
            exercise_id=exercise_ids.take(pairs.columns),
            score=matcher.calibrate(pairs.scores),
            rank_for_video=pairs.ranks_in_row,
            rank_for_exercise=pairs.ranks_in_column,
            best_segment_index=np.concatenate([scores.argmax(axis=1) for scores in segments]),
            raw_score=pairs.scores,
        )
        segment_counts = np.concatenate([np.full(*scores.shape) for scores in segments])
        writers["segment_similarity"].add_columns(
            video_id=video_ids.take(pairs.rows.repeat(segment_counts)),
            segment_index=runs(np.zeros_like(segment_counts), segment_counts),
            exercise_id=exercise_ids.take(pairs.columns.repeat(segment_counts)),
            score=np.concatenate([scores.ravel() for scores in segments]),
        )
        matcher.progress("ranking", some[-1].row + 1, len(video_ids))


def _segment_scores(matcher: SnapshotMatcher, kept: RankedRow, questions: Questions) -> np.ndarray:
    """Shaped (the video's exercises, its segments)."""
    parts = sliced(kept.columns, EXERCISES_PER_COPY)
    return np.vstack([matcher.segment_scores(kept.row, questions[part]).T for part in parts])


def _write_skills(ranked: Iterable[RankedRow], catalog: Catalog, writer: TableWriter) -> None:
    video_ids, skill_ids = pa.array(catalog.video_ids), pa.array(catalog.skills.ids)
    for pairs in map(RankedPairs.of, _in_blocks(ranked)):
        writer.add_columns(
            video_id=video_ids.take(pairs.rows),
            skill_id=skill_ids.take(pairs.columns),
            score=pairs.scores,
            rank_for_video=pairs.ranks_in_row,
            rank_for_skill=pairs.ranks_in_column,
        )


def _in_blocks(ranked: Iterable[RankedRow]) -> Iterator[tuple[RankedRow, ...]]:
    return constrained_batches(ranked, PAIRS_PER_WRITE, get_len=lambda kept: len(kept.columns), strict=False)
