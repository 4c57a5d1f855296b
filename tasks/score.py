"""Scoring every video against every exercise, in blocks, into the three similarity tables."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import sparse

from storage.cache import work_key
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import TableWriter, write_rows, writing
from storage.tables import SIMILARITY_TABLES
from tasks.contents import Contents, load_contents
from tasks.draft import Draft
from tasks.encode import Encoder
from tasks.work import Stage, Work
from venet.models import model_class
from venet.models.base import Encoding, Model
from venet.progress import Progress
from venet.ranking import Ranking, rounded

SCORE = Stage("score", version=1)
TOP = 25
VIDEOS_PER_BLOCK = 64


def score_all(lake: Lake, draft: Draft, device: str, progress: Progress) -> Draft:
    tables, stored = draft.manifest.tables, draft.manifest.model
    if stored is None:
        tables.update({table.name: write_rows(lake, table, []) for table in SIMILARITY_TABLES})
        return draft
    work = Work(lake, draft.stages)

    def score() -> TableFiles:
        contents = load_contents(lake, tables)
        encoder = Encoder(work, stored, device, progress)
        scorer = _Scorer(
            encoder.model,
            contents,
            encoder.videos(list(contents.videos.values())),
            encoder.exercises(list(contents.exercises.values())),
        )
        return scorer.write_tables(lake, progress)

    model_key = work_key(stored.name, stored.path, model_class(stored.name).version)
    inputs = [model_key, TOP, tables["videos"], tables["segments"], tables["exercises"]]
    tables.update(work.once(SCORE, inputs, score, is_intact=lambda files: all(map(lake.is_intact, files.values()))))
    return draft


class _Scorer:
    def __init__(self, model: Model, contents: Contents, videos: Sequence[Encoding], exercises: Encoding) -> None:
        self._model, self._videos, self._exercises = model, videos, exercises
        self._video_ids = list(contents.videos)
        self._exercise_ids = np.array(list(contents.exercises), dtype=object)
        skills = np.array(list(contents.skill_of.values()), dtype=object)
        self._skill_ids, columns, sizes = np.unique(skills, return_inverse=True, return_counts=True)
        self._mean_by_skill = sparse.csr_array((1 / sizes[columns], (np.arange(len(columns)), columns)))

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
            for first in range(0, len(self._videos), VIDEOS_PER_BLOCK):
                progress("scoring", first, len(self._videos))
                scores = self._model.score_videos(self._videos[first : first + VIDEOS_PER_BLOCK], self._exercises)
                by_exercise.add_rows(scores)
                by_skill.add_rows(scores @ self._mean_by_skill)
            self._write_exercises(by_exercise, writers)
            self._write_skills(by_skill, writers["skill_similarity"])
            progress("scoring", len(self._videos), len(self._videos))
        return files

    def _write_exercises(self, ranking: Ranking, writers: Mapping[str, TableWriter]) -> None:
        for kept in ranking.kept():
            video_id, exercise_ids = self._video_ids[kept.row], self._exercise_ids[kept.columns]
            segments = rounded(self._model.score_segments(self._videos[kept.row], self._exercises[kept.columns]))
            writers["video_similarity"].add_columns(
                video_id=[video_id] * len(exercise_ids),
                exercise_id=exercise_ids,
                score=kept.scores,
                rank_for_video=kept.ranks_in_row,
                rank_for_exercise=kept.ranks_in_column,
                best_segment_index=segments.argmax(axis=0),
            )
            writers["segment_similarity"].add_columns(
                video_id=[video_id] * segments.size,
                segment_index=np.tile(np.arange(len(segments)), len(exercise_ids)),
                exercise_id=np.repeat(exercise_ids, len(segments)),
                score=segments.T.ravel(),
            )

    def _write_skills(self, ranking: Ranking, writer: TableWriter) -> None:
        for kept in ranking.kept():
            writer.add_columns(
                video_id=[self._video_ids[kept.row]] * len(kept.columns),
                skill_id=self._skill_ids[kept.columns],
                score=kept.scores,
                rank_for_video=kept.ranks_in_row,
                rank_for_skill=kept.ranks_in_column,
            )
