"""What each part of `venet-plus` adds on each course, and how true its scores are as chances.

    python -m benchmarks.ablation SEGMENT_LABELS.csv LAKE LABELS.csv [LAKE LABELS.csv ...]

The model trains on each lake's own links. The segment labels belong to the first lake, which also gives video to skill.
"""

import sys
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.courses import LabelledCourse, labelled_courses
from tasks.catalog.labels import training_corpus
from tasks.evaluation.label_files import LabelFiles
from venet.evaluation.protocols import Evaluation, GradedVideo
from venet.evaluation.split import without
from venet.models.plus.embedder import Recipe
from venet.models.plus.model import PlusModel

NOTHING = "nothing"
BM25 = "BM25"
"""The matcher adds it, so it is no part of a recipe."""
RECIPE_WITHOUT = {
    NOTHING: Recipe(),
    BM25: Recipe(),
    "links": Recipe(links=0),
    "adapter": Recipe(adapter=0),
    "regression": Recipe(wording=0),
    "whitening": Recipe(whitening=0),
    "themes": Recipe(themes=0),
    "neighbours": Recipe(neighbours=0, neighbours_in_training=0),
    "siblings": Recipe(siblings=0),
    "spoken TeX": Recipe(speaks_tex=False),
    "context": Recipe(context=0),
}
SCORE_BANDS = (0, 0.01, 0.1, 0.3, 0.5, 0.7, 1)


class Trial:
    """`venet-plus`, trained on one course without its labels, and measured on them."""

    def __init__(self, course: LabelledCourse) -> None:
        self._course = course
        self._corpus = corpus = training_corpus(course.catalog, course.manifest.tables)
        model, _ = PlusModel.fit(replace(corpus, labels=without(corpus.labels, course.links)), course.settings)
        self._matcher = course.matcher(model)

    def video_to_skill_and_segment_auc(self, graded: list[GradedVideo]) -> tuple[float, float]:
        links = self._course.links
        labelled = replace(self._corpus, labels=replace(self._corpus.labels, similar=links))
        evaluation = Evaluation(self._matcher, labelled, links)
        figures = [*evaluation.catalog_figures(), *evaluation.segment_figures(graded)]
        values = {figure.metric: figure.value for figure in figures}
        return values["video_to_skill_ndcg10"], values["segment_auc"]

    def question_to_video(self) -> float:
        questions = self._matcher.questions(self._course.questions)
        return self._course.figure(self._matcher.scores(self._matcher.every_video, questions)).value

    def print_calibration(self) -> None:
        """The labelled videos are scored against one question of each skill."""
        catalog = self._course.catalog
        links = self._course.links
        exercises = [members[0] for members in catalog.skills.members.values()]
        questions = self._matcher.questions([catalog.exercises[exercise] for exercise in exercises])
        scores = self._matcher.scores(np.array(list(links)), questions)
        is_linked = np.array([np.isin(exercises, linked) for linked in links.values()])
        bands = np.digitize(scores, SCORE_BANDS)
        for band in np.unique(bands):
            inside = bands == band
            print(
                f"  from {SCORE_BANDS[band - 1]}: {inside.sum()} pairs, "
                f"mean score {scores[inside].mean():.3f}, {is_linked[inside].mean():.3f} are linked"
            )


def main(segment_labels: Path, arguments: list[str]) -> None:
    first, *others = labelled_courses(arguments)
    graded = LabelFiles(first.catalog).grades(segment_labels)
    names = [course.lake.root.name for course in (first, *others)]
    print("left out: video to skill, segment AUC, question to video on", *names, "and their mean")
    for left_out, recipe in RECIPE_WITHOUT.items():
        with patch.multiple(PlusModel, recipe=recipe, blends_with_bm25=left_out != BM25):
            trial = Trial(first)
            to_video = [trial.question_to_video(), *(Trial(course).question_to_video() for course in others)]
            figures = [*trial.video_to_skill_and_segment_auc(graded), *to_video, np.mean(to_video)]
            print(f"{left_out}:", *(f"{figure:.3f}" for figure in figures), flush=True)
            if left_out == NOTHING:
                trial.print_calibration()


if __name__ == "__main__":
    if len(sys.argv) < 4 or len(sys.argv) % 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
