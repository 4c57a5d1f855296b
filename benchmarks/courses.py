"""Question to video, NDCG@10, on any number of courses, beside three plain baselines.

    python -m benchmarks.courses LAKE LABELS.csv [LAKE LABELS.csv ...]

A row of labels has a video_id, and a skill_id or an exercise_id. The baselines get the lake's own stems and encoder.
"""

import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.stats import zscore
from tasks.scoring.finding import Finding

from storage.lake import Lake
from storage.parquet import read_rows
from tasks.catalog.labels import load_contents
from tasks.evaluation.label_files import LabelFiles
from venet.metrics import Figure, mean_figure, ranking_quality
from venet.models.texts import as_asked
from venet.retrieval.bm25 import WordMatcher
from venet.text.analyser import analyser_for

NO_ANSWER = "spliced-"
"""Such a video is made from others and has no links, so it is left out of every ranking."""


class LabelledCourse:
    """A lake with the questions that have labels. Scores are shaped (videos, those questions)."""

    def __init__(self, lake: Lake, labels: Path) -> None:
        self.lake, self.manifest = lake, lake.manifest()
        self.contents = load_contents(lake, self.manifest.tables)
        self.links = LabelFiles(self.contents).links(labels)
        self._answers: dict[int, list[int]] = defaultdict(list)
        for video, exercises in self.links.items():
            for exercise in exercises:
                self._answers[exercise].append(video)
        self.positions = np.array(list(self._answers))
        exercise_ids = list(self.contents.exercises)
        self.exercise_ids = [exercise_ids[exercise] for exercise in self.positions]
        self.questions = [self.contents.exercises[exercise_id] for exercise_id in self.exercise_ids]
        self._is_left_out = np.array([video_id.startswith(NO_ANSWER) for video_id in self.contents.videos])

    def figure(self, scores: np.ndarray) -> Figure:
        """A skill's questions are near copies, so they are averaged first."""
        scores, by_skill = np.where(self._is_left_out[:, None], -np.inf, scores), defaultdict(list)
        for exercise_id, column, videos in zip(self.exercise_ids, scores.T, self._answers.values(), strict=True):
            ndcg, *_ = ranking_quality(column, videos)
            by_skill[self.contents.skill_of[exercise_id]].append(ndcg)
        return mean_figure("ndcg10", [np.mean(each) for each in by_skill.values()])

    def published(self, table: str, rank: str) -> np.ndarray:
        rows = {video_id: row for row, video_id in enumerate(self.contents.videos)}
        columns = {exercise_id: column for column, exercise_id in enumerate(self.exercise_ids)}
        scores = np.zeros((len(rows), len(columns)))
        for pair in read_rows(self.lake, self.manifest.tables[table], ["video_id", "exercise_id", rank]):
            if pair["exercise_id"] in columns:
                scores[rows[pair["video_id"]], columns[pair["exercise_id"]]] = 1 / pair[rank]
        return scores

    def baselines(self) -> dict[str, np.ndarray]:
        """Each reads a video whole, with its title. The mix adds their standard scores."""
        finding = Finding(self.lake, self.manifest, self.contents, "auto")
        assert finding.meanings is not None
        stems = [analyser_for(each.language).stems(" ".join(as_asked(each))) for each in self.questions]
        bm25 = WordMatcher(finding.index, stems).videos(0, len(finding.scripts)).in_whole_video
        cosines = finding.meanings.of_videos(finding.scripts) @ finding.meanings.of_questions(self.questions).T
        return {"BM25": bm25, "MiniLM": cosines, "mix": np.nan_to_num(zscore(bm25)) + zscore(cosines)}


def labelled_courses(arguments: list[str]) -> list[tuple[Lake, Path]]:
    return [(Lake(lake), Path(labels)) for lake, labels in zip(arguments[::2], arguments[1::2], strict=True)]


def main(arguments: list[str]) -> None:
    for lake, labels in labelled_courses(arguments):
        course = LabelledCourse(lake, labels)
        methods = course.baselines()
        methods["video_similarity"] = course.published("video_similarity", "rank_for_exercise")
        methods["clips"] = course.published("best_clips", "rank")
        print(lake.root.name)
        for name, scores in methods.items():
            figure = course.figure(scores)
            print(f"  {name}: {figure.value:.3f} ({figure.low:.2f}-{figure.high:.2f})", flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3 or len(sys.argv) % 2 == 0:
        sys.exit(__doc__)
    main(sys.argv[1:])
