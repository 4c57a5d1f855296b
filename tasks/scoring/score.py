"""The stage `score`: every video against every exercise, in blocks, into the three similarity tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from storage.cache import work_key
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import TableWriter, row_count, write_rows, writing
from storage.tables import SIMILARITY_TABLES
from tasks.runtime._settings import DeviceSettings
from tasks.runtime._tools import Tools
from tasks.runtime.draft import Draft
from tasks.runtime.work import Stage, Work, log
from tasks.runtime.workers import Workers
from tasks.training._stored_texts import content_files
from tasks.training._word_files import word_matcher
from tasks.training.contents import ItemContents, load_contents
from tasks.training.encoder import Encoder
from venet._clips.word_index import WordMatcher
from venet.models import model_class
from venet.models.base import Encoding, Model
from venet.progress import Progress
from venet.ranking import Ranking, rounded

SCORE = Stage("score", version=3, result_type=TableFiles)
TOP = 25
VIDEOS_PER_BLOCK, EXERCISES_PER_COPY = 64, 4096


def _score(tools: Tools, trained: Draft, settings: DeviceSettings) -> Draft:
    lake, manifest, stored = tools.lake, trained.manifest, trained.manifest.model
    if stored is None:
        log.info("There is no model, so nothing is scored.")
        return trained.extended(tables={table.name: write_rows(lake, table, []) for table in SIMILARITY_TABLES})
    work, kind = Work(lake, {}), model_class(stored.name)

    def write_tables() -> TableFiles:
        contents = load_contents(lake, manifest.tables)
        words = word_matcher(lake, manifest, contents) if kind._matches_words else None
        encoder = Encoder(work, stored, settings.device, tools.progress, tools.workers)
        work.note_device(SCORE.name, tools.workers.device(settings.device) if kind._scores_on_device else "cpu")
        log.info(f"Scoring {len(contents.videos):,} videos against {len(contents.exercises):,} exercises.")
        return _Scorer(encoder, contents, words, tools.workers).write_tables(lake, tools.progress)

    inputs = [work_key(stored.name, stored.path, kind.version), TOP, content_files(manifest.tables)]
    files = work.once(SCORE, inputs, write_tables, is_intact=lambda files: all(map(lake.is_intact, files.values())))
    log.info(f"{row_count(lake, files['video_similarity']):,} pairs are kept.")
    return trained.extended(work.records, files)


class _Scorer:
    """Keeps the best pairs of each video, exercise and skill, without holding all scores in memory."""

    def __init__(self, encoder: Encoder, contents: ItemContents, words: WordMatcher | None, workers: Workers) -> None:
        self._load_model, self._words, self._workers = encoder.load_model, words, workers
        self._videos = encoder.videos(list(contents.videos.values()))
        self._exercises = encoder.exercises(list(contents.exercises.values()))
        self._video_ids, self._exercise_ids = list(contents.videos), pa.array(contents.exercises)
        skill_ids, self._mean_by_skill = contents.skill_means()
        self._skill_ids = pa.array(skill_ids)

    def write_tables(self, lake: Lake, progress: Progress) -> TableFiles:
        files: TableFiles = {}
        with (
            lake.scratch() as scratch,
            (scratch / "exercises").open("w+b") as exercise_spool,
            (scratch / "skills").open("w+b") as skill_spool,
            writing(lake, SIMILARITY_TABLES, into=files) as writers,
        ):
            by_exercise = Ranking(len(self._exercise_ids), TOP, exercise_spool)
            by_skill = Ranking(len(self._skill_ids), TOP, skill_spool)
            for scores in self._blocks(scratch, progress):
                by_exercise.add_rows(scores)
                by_skill.add_rows(scores @ self._mean_by_skill)
            self._write_exercises(by_exercise, writers, progress)
            self._write_skills(by_skill, writers["skill_similarity"])
        return files

    def _blocks(self, scratch: Path, progress: Progress) -> Iterator[np.ndarray]:
        """The scores of a few videos at a time, against every exercise."""
        job = partial(_score_block, self._load_model, self._workers.shared(self._exercises, scratch))
        start = 0
        for scores in self._workers.in_blocks("score videos", job, self._videos, VIDEOS_PER_BLOCK):
            end = start + len(scores)
            yield self._load_model()._with_words(scores, self._words.videos(start, end)) if self._words else scores
            progress("scoring", end, len(self._videos))
            start = end

    def _write_exercises(self, ranking: Ranking, writers: Mapping[str, TableWriter], progress: Progress) -> None:
        model = self._load_model()
        for kept in ranking.kept():
            video_id = self._video_ids[kept.row]
            segments = rounded(self._segment_scores(model, kept.row, kept.columns))
            writers["video_similarity"].add_columns(
                video_id=pa.repeat(video_id, len(kept.columns)),
                exercise_id=self._exercise_ids.take(kept.columns),
                score=kept.scores,
                rank_for_video=kept.ranks_in_row,
                rank_for_exercise=kept.ranks_in_column,
                best_segment_index=segments.argmax(axis=0),
            )
            writers["segment_similarity"].add_columns(
                video_id=pa.repeat(video_id, segments.size),
                segment_index=np.tile(np.arange(len(segments)), len(kept.columns)),
                exercise_id=self._exercise_ids.take(np.repeat(kept.columns, len(segments))),
                score=segments.T.ravel(),
            )
            progress("ranking", kept.row + 1, len(self._videos))

    def _segment_scores(self, model: Model, video: int, exercises: np.ndarray) -> np.ndarray:
        """One video may be among the best of every exercise, and their rows are not all copied at once."""
        parts = np.array_split(exercises, 1 + len(exercises) // EXERCISES_PER_COPY)
        return np.hstack([model.score_segments(self._videos[video], self._exercises[part]) for part in parts])

    def _write_skills(self, ranking: Ranking, writer: TableWriter) -> None:
        for kept in ranking.kept():
            writer.add_columns(
                video_id=pa.repeat(self._video_ids[kept.row], len(kept.columns)),
                skill_id=self._skill_ids.take(kept.columns),
                score=kept.scores,
                rank_for_video=kept.ranks_in_row,
                rank_for_skill=kept.ranks_in_column,
            )


def _score_block(
    model: Callable[[], Model], exercises: Callable[[], Encoding], videos: Sequence[Encoding]
) -> np.ndarray:
    return model().score_videos(videos, exercises())
