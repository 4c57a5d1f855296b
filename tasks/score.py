"""Scoring every video against every exercise, in blocks, into the three similarity tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy import sparse

from storage.cache import work_key
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import TableWriter, write_rows, writing
from storage.tables import SIMILARITY_TABLES
from tasks._reading import drop_stale_reading
from tasks._stored_texts import content_files
from tasks._word_files import word_matcher
from tasks.contents import Contents, load_contents
from tasks.draft import Draft
from tasks.encode import Encoder
from tasks.work import Stage, Work
from tasks.workers import IN_PROCESS, Workers
from venet._clips.word_index import WordMatcher
from venet.models import model_class
from venet.models.base import Encoding, Model
from venet.progress import Progress
from venet.ranking import Ranking, rounded

SCORE = Stage("score", version=3)
TOP = 25
VIDEOS_PER_BLOCK, EXERCISES_PER_COPY = 64, 4096


def score_all(lake: Lake, draft: Draft, device: str, progress: Progress, workers: Workers = IN_PROCESS) -> Draft:
    tables, stored = draft.manifest.tables, draft.manifest.model
    drop_stale_reading(draft.manifest)
    tables.pop("best_clips", None)  # they follow from these scores
    if stored is None:
        tables.update({table.name: write_rows(lake, table, []) for table in SIMILARITY_TABLES})
        return draft
    work = Work(lake, draft.stages)

    def score() -> TableFiles:
        contents = load_contents(lake, tables)
        words = word_matcher(lake, draft.manifest, contents) if model_class(stored.name)._matches_words else None
        scorer = _Scorer(Encoder(work, stored, device, progress, workers), contents, words, workers)
        return scorer.write_tables(lake, progress)

    model_key = work_key(stored.name, stored.path, model_class(stored.name).version)
    inputs = [model_key, TOP, content_files(tables)]
    tables.update(work.once(SCORE, inputs, score, is_intact=lambda files: all(map(lake.is_intact, files.values()))))
    return draft


class _Scorer:
    def __init__(self, encoder: Encoder, contents: Contents, words: WordMatcher | None, workers: Workers) -> None:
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
        exercises = _save(self._exercises, scratch) if self._workers.is_remote else self._exercises
        firsts, count = range(0, len(self._videos), VIDEOS_PER_BLOCK), len(self._videos)
        jobs = (
            (
                f"score videos from {first + 1:,}",
                partial(_score_block, self._load_model, self._videos[first : first + VIDEOS_PER_BLOCK], exercises),
            )
            for first in firsts
        )
        for first, scores in zip(firsts, self._workers.results(jobs), strict=True):
            if self._words:
                scores = self._load_model()._with_words(scores, self._words.videos(first, first + len(scores)))
            yield scores
            progress("scoring", first + len(scores), count)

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


def _save(exercises: Encoding, folder: Path) -> Path:
    """Workers read them from the lake, so they are not sent with every block."""
    if sparse.issparse(exercises):
        sparse.save_npz(path := folder / "encoded.npz", exercises, compressed=False)
    else:
        np.save(path := folder / "encoded.npy", exercises)
    return path


def _score_block(load_model: Callable[[], Model], videos: Sequence[Encoding], exercises: Encoding | Path) -> np.ndarray:
    if isinstance(exercises, Path):
        exercises = sparse.load_npz(exercises) if exercises.suffix == ".npz" else np.load(exercises, mmap_mode="c")
    return load_model().score_videos(videos, exercises)
