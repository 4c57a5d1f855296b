"""The stage `score`: the best pairs of videos and exercises, into the three similarity tables."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa

from storage.cache import cache_key
from storage.manifest import TableFiles
from storage.parquet import TableWriter, row_count, write_rows, writing
from storage.tables import SIMILARITY_TABLES
from tasks.runtime.context import StageContext
from tasks.runtime.draft import Draft
from tasks.runtime.settings import DeviceSettings
from tasks.runtime.stage_cache import Stage, StageCache, log
from tasks.scoring.kept_scores import rank_pairs
from tasks.scoring.pair_scores import PairScores
from tasks.training.contents import ItemContents, load_contents
from tasks.training.encoder import Encoder
from tasks.training.stored_texts import content_files
from tasks.training.word_files import word_matcher
from venet.models import model_class
from venet.progress import Progress
from venet.ranking import RankedRow, rounded

SCORE = Stage("score", version=4, result_type=TableFiles)
TOP = 25


def score_catalog(context: StageContext, trained: Draft, settings: DeviceSettings) -> Draft:
    lake, manifest, stored = context.lake, trained.manifest, trained.manifest.model
    if stored is None:
        log.info("There is no model, so nothing is scored.")
        return trained.extended(tables={table.name: write_rows(lake, table, []) for table in SIMILARITY_TABLES})
    cache, kind, reading = StageCache(lake), model_class(stored.name), manifest.reading
    word_counts = (reading.counted_index or reading.index) if reading else content_files(manifest.tables)
    made_by = cache_key(SCORE.version, stored.name, stored.path, kind.version, kind._matches_words and word_counts)

    def write_tables() -> TableFiles:
        contents = load_contents(lake, manifest.tables)
        words = word_matcher(lake, manifest, contents) if kind._matches_words else None
        encoder = Encoder(cache, stored, settings.device, context.progress, context.workers)
        cache.note_device(SCORE.name, context.workers.device(settings.device) if kind._scores_on_device else "cpu")
        scorer, files = PairScores(context, encoder, contents, words), TableFiles()
        log.info(f"Scoring {len(contents.videos):,} videos against {len(contents.exercises):,} exercises.")
        ranked = rank_pairs(lake, scorer, contents, made_by, TOP)
        log.info(f"{scorer.scored_count:,} of their {np.prod(scorer.shape):,} pairs had to be scored.")
        with writing(lake, SIMILARITY_TABLES, into=files) as writers:
            _write_exercises(ranked.exercises, scorer, contents, writers, context.progress)
            _write_skills(ranked.skills, scorer, contents, writers["skill_similarity"])
        return files

    inputs = [made_by, TOP, content_files(manifest.tables)]
    files = cache.once(SCORE, inputs, write_tables, is_intact=lambda files: all(map(lake.is_intact, files.values())))
    log.info(f"{row_count(lake, files['video_similarity']):,} pairs are kept.")
    return trained.extended(cache.records, files)


def _write_exercises(
    ranked: Iterable[RankedRow],
    scorer: PairScores,
    contents: ItemContents,
    writers: Mapping[str, TableWriter],
    progress: Progress,
) -> None:
    exercise_ids = pa.array(contents.exercises)
    for video_id, kept in zip(contents.videos, ranked, strict=True):
        segments = rounded(scorer.of_segments(kept.row, kept.columns))
        writers["video_similarity"].add_columns(
            video_id=pa.repeat(video_id, len(kept.columns)),
            exercise_id=exercise_ids.take(kept.columns),
            score=kept.scores,
            rank_for_video=kept.ranks_in_row,
            rank_for_exercise=kept.ranks_in_column,
            best_segment_index=segments.argmax(axis=0),
        )
        writers["segment_similarity"].add_columns(
            video_id=pa.repeat(video_id, segments.size),
            segment_index=np.tile(np.arange(len(segments)), len(kept.columns)),
            exercise_id=exercise_ids.take(np.repeat(kept.columns, len(segments))),
            score=segments.T.ravel(),
        )
        progress("ranking", kept.row + 1, len(contents.videos))


def _write_skills(ranked: Iterable[RankedRow], scorer: PairScores, contents: ItemContents, writer: TableWriter) -> None:
    skill_ids = pa.array(scorer.skill_ids)
    for video_id, kept in zip(contents.videos, ranked, strict=True):
        writer.add_columns(
            video_id=pa.repeat(video_id, len(kept.columns)),
            skill_id=skill_ids.take(kept.columns),
            score=kept.scores,
            rank_for_video=kept.ranks_in_row,
            rank_for_skill=kept.ranks_in_column,
        )
