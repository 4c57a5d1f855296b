"""Question to video, NDCG@10, on any number of courses, beside three plain baselines.

    python -m benchmarks.courses LAKE LABELS.csv [LAKE LABELS.csv ...]

A row of labels has a video_id, and a skill_id or an exercise_id. The baselines get the lake's own stems and encoder.
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import bm25s
import numpy as np
from more_itertools import chunked, flatten
from scipy.stats import zscore

from storage.lake import Lake
from storage.parquet import read_rows
from tasks.catalog.catalog import Catalog
from tasks.evaluation.label_files import LabelFiles
from tasks.matching.cached_encoder import with_cached_vectors
from tasks.matching.word_index import load_word_index
from tasks.runtime.stage_cache import StageCache
from tasks.training.reading import for_lake
from venet.metrics import Figure, mean_figure, ranking_quality
from venet.models import DEFAULT_MODEL, Model, ModelSettings
from venet.models.texts import as_asked
from venet.models.untrained import UntrainedModel
from venet.retrieval.bm25 import Bm25Index
from venet.retrieval.matcher import Matcher
from venet.text.analyser import analyser_for

NO_ANSWER = "spliced-"
"""A video whose id starts so is made from others and has no links, so it is left out of every ranking."""


class LabelledCourse:
    """A lake with the questions that have labels. Scores are shaped (videos, those questions)."""

    def __init__(self, lake: Lake, labels: Path) -> None:
        self.lake = lake
        self.manifest = lake.manifest()
        self.catalog = Catalog(lake, self.manifest.tables)
        cached = with_cached_vectors(ModelSettings(), StageCache(lake))
        self.settings = for_lake(cached, DEFAULT_MODEL, self.manifest)

        self.links = LabelFiles(self.catalog).links(labels)
        self._answers: dict[int, list[int]] = defaultdict(list)
        for video, exercises in self.links.items():
            for exercise in exercises:
                self._answers[exercise].append(video)
        self.positions = list(self._answers)
        self.questions = [self.catalog.exercises[exercise] for exercise in self.positions]

    def matcher(self, model: Model) -> Matcher:
        """The lake's videos and word index, with another model than the lake's."""
        return Matcher(self.catalog.transcripts, model, lambda: self._index)

    def figure(self, scores: np.ndarray) -> Figure:
        """NDCG@10 for question to video. A skill's questions are near copies, so they are averaged first."""
        is_left_out = np.array([video_id.startswith(NO_ANSWER) for video_id in self.catalog.video_ids])
        scores = np.where(is_left_out[:, None], -np.inf, scores)
        by_skill = defaultdict(list)
        for (exercise, videos), column in zip(self._answers.items(), scores.T, strict=True):
            ndcg, _, _ = ranking_quality(column, videos)
            by_skill[self.catalog.skills.id_of(exercise)].append(ndcg)
        return mean_figure("ndcg10", [np.mean(each) for each in by_skill.values()])

    def published(self, table: str, rank: str) -> np.ndarray:
        """Scores in the order of a table's column of ranks. A pair that it lacks comes last."""
        catalog = self.catalog
        columns = {catalog.exercise_ids[exercise]: column for column, exercise in enumerate(self.positions)}
        scores = np.zeros((len(catalog.video_ids), len(columns)))
        for pair in read_rows(self.lake, self.manifest.tables[table], ["video_id", "exercise_id", rank]):
            if pair["exercise_id"] in columns:
                scores[catalog.video_positions[pair["video_id"]], columns[pair["exercise_id"]]] = 1 / pair[rank]
        return scores

    @cached_property
    def _index(self) -> Bm25Index:
        index, _ = load_word_index(self.catalog, self.manifest.reading)
        return index


def labelled_courses(arguments: list[str]) -> Iterator[LabelledCourse]:
    """The arguments are a lake, its labels, the next lake, and so on."""
    return (LabelledCourse(Lake(lake), Path(labels)) for lake, labels in chunked(arguments, 2))


def bm25_scores(course: LabelledCourse) -> np.ndarray:
    """Plain BM25 on each whole video with its title. It is from bm25s, so it shares no fault with our own."""
    videos = [
        [*analyser_for(transcript.language).stems(transcript.title), *flatten(transcript.stems)]
        for transcript in course.catalog.transcripts.all()
    ]
    index = bm25s.BM25()
    index.index([stems or [""] for stems in videos], show_progress=False)
    columns = []
    for question in course.questions:
        stems = analyser_for(question.language).stems(" ".join(as_asked(question)))
        columns.append(index.get_scores(stems) if stems else np.zeros(len(videos)))
    return np.column_stack(columns)


def encoder_cosines(course: LabelledCourse) -> np.ndarray:
    """The cosine of the pretrained encoder's vectors, for each whole video with its title."""
    encoder = course.settings.text_encoder()
    matcher = course.matcher(UntrainedModel(encoder, encoder))
    return matcher.similarities(matcher.every_video, matcher.questions(course.questions, blends=False))


def main(arguments: list[str]) -> None:
    for course in labelled_courses(arguments):
        bm25 = bm25_scores(course)
        cosines = encoder_cosines(course)
        methods = {
            "BM25": bm25,
            "MiniLM": cosines,
            "mix": np.nan_to_num(zscore(bm25)) + zscore(cosines),
            "video_similarity": course.published("video_similarity", "rank_for_exercise"),
            "clips": course.published("best_clips", "rank"),
        }
        print(course.lake.root.name)
        for name, scores in methods.items():
            figure = course.figure(scores)
            print(f"  {name}: {figure.value:.3f} ({figure.low:.2f}-{figure.high:.2f})", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3 or len(sys.argv) % 2 == 0:
        sys.exit(__doc__)
    main(sys.argv[1:])
