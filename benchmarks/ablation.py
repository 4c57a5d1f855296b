"""What each part of `venet-plus` adds on each course, and how true its scores are as chances.

    python -m benchmarks.ablation SEGMENT_LABELS.csv LAKE LABELS.csv [LAKE LABELS.csv ...]

The model trains on each lake's own links. The segment labels belong to the first lake, which also gives video to skill.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.courses import LabelledCourse, labelled_courses
from tasks.catalog.labels import corpus_of
from tasks.evaluation.label_files import LabelFiles
from tasks.matching.word_index import word_matcher
from tasks.runtime.stage_cache import StageCache
from tasks.training.reading import for_lake
from venet.evaluation.protocols import Evaluation
from venet.evaluation.split import without
from venet.models.base import ModelSettings
from venet.models.plus.embedder import Recipe
from venet.models.plus.model import PlusModel
from venet.progress import ignore_progress

WITHOUT_WORDS = "BM25"
ABLATIONS = {
    "nothing": {},
    WITHOUT_WORDS: {},
    "links": {"links": 0},
    "adapter": {"adapter": 0},
    "regression": {"wording": 0},
    "whitening": {"whitening": 0},
    "themes": {"themes": 0},
    "neighbours": {"neighbours": 0, "neighbours_in_training": 0},
    "siblings": {"siblings": 0},
    "spoken TeX": {"speaks_tex": False},
    "context": {"context": 0},
}
BANDS = (0, 0.01, 0.1, 0.3, 0.5, 0.7, 1)


def evaluation(course: LabelledCourse, has_words: bool) -> Evaluation:
    lake, manifest = course.lake, course.manifest
    corpus = corpus_of(lake, manifest.tables, course.contents)
    settings = for_lake(ModelSettings(cache=StageCache(lake)), "venet-plus", manifest)
    model, _ = PlusModel.fit(replace(corpus, labels=without(corpus.labels, course.links)), settings)
    labelled = replace(corpus, labels=replace(corpus.labels, similar=course.links))
    words = word_matcher(lake, manifest, course.contents) if has_words else None
    return Evaluation(model, labelled, course.links, ignore_progress, words)


def question_to_video(course: LabelledCourse, found: Evaluation) -> float:
    every_video = range(len(course.contents.videos))
    return course.figure(found._score(every_video, course.positions)).value


def print_calibration(course: LabelledCourse, found: Evaluation) -> None:
    one_of_each_skill = np.unique(list(course.contents.skill_of.values()), return_index=True)[1]
    scores = found._score(list(course.links), one_of_each_skill)
    is_linked = np.array([np.isin(one_of_each_skill, linked) for linked in course.links.values()])
    for band in np.unique(bands := np.digitize(scores, BANDS)):
        inside = bands == band
        score, share = scores[inside].mean(), is_linked[inside].mean()
        print(f"  from {BANDS[band - 1]}: {inside.sum()} pairs, mean score {score:.3f}, {share:.3f} are linked")


def main(segment_labels: Path, arguments: list[str]) -> None:
    first, *others = (LabelledCourse(lake, labels) for lake, labels in labelled_courses(arguments))
    graded = LabelFiles(first.contents).grades(segment_labels)
    names = (course.lake.root.name for course in (first, *others))
    print("left out: video to skill, segment AUC, question to video on", *names, "and their mean")
    for name, change in ABLATIONS.items():
        PlusModel.recipe = replace(Recipe(), **change)
        has_words = name != WITHOUT_WORDS
        found = evaluation(first, has_words)
        to_skill, segment_auc = next(found.catalog_figures()).value, next(found.segment_figures(graded)).value
        to_video = [question_to_video(first, found)]
        to_video += [question_to_video(course, evaluation(course, has_words)) for course in others]
        print(
            f"{name}:", *(f"{each:.3f}" for each in [to_skill, segment_auc, *to_video, np.mean(to_video)]), flush=True
        )
        if name == "nothing":
            print_calibration(first, found)


if __name__ == "__main__":
    if len(sys.argv) < 4 or len(sys.argv) % 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2:])
