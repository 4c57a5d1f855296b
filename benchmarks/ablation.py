"""What each part of `venet-plus` adds, and how true its scores are as chances.

    python -m benchmarks.ablation LAKE LINKS.csv SEGMENT_LABELS.csv

The model trains on the lake's links, and is measured on the two files, as `venet evaluate` would.
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from storage.cache import WorkCache
from storage.lake import Lake
from tasks.contents import corpus_of, load_contents
from tasks.label_files import LabelFiles
from venet.evaluation.protocols import Evaluation
from venet.evaluation.split import Links, without
from venet.models.base import Model, ModelSettings
from venet.models.content import Corpus
from venet.models.plus.model import PlusModel
from venet.models.plus.recipe import Recipe
from venet.progress import ignore_progress

ABLATIONS = {
    "nothing": {},
    "links": {"links": 0},
    "regression": {"wording": 0},
    "whitening": {"whitening": 0},
    "themes": {"themes": 0},
    "neighbours": {"neighbours": 0, "neighbours_in_training": 0},
    "hubness": {"hubness": 0},
    "siblings": {"siblings": 0},
    "spoken TeX": {"speaks_tex": False},
    "context": {"context": 0},
    "attention": {"best_segments": 0},
}
BANDS = (0, 0.01, 0.1, 0.3, 0.5, 0.7, 1)


def print_calibration(model: Model, corpus: Corpus, links: Links) -> None:
    questions = list({corpus.labels.skill(each): each for each in range(len(corpus.exercises))}.values())
    exercises = model.encode_exercises([corpus.exercises[each] for each in questions])
    scores = model.score_videos(model.encode_videos([corpus.videos[video] for video in links]), exercises)
    is_linked = np.array([np.isin(questions, linked) for linked in links.values()])
    for band in np.unique(bands := np.digitize(scores, BANDS)):
        inside = bands == band
        score, share = scores[inside].mean(), is_linked[inside].mean()
        print(f"  from {BANDS[band - 1]}: {inside.sum()} pairs, mean score {score:.3f}, {share:.3f} are linked")


def main(lake: Lake, links_file: Path, segments_file: Path) -> None:
    tables = lake.manifest().tables
    contents = load_contents(lake, tables)
    corpus, files = corpus_of(lake, tables, contents), LabelFiles(contents)
    links, graded = files.links(links_file), files.grades(segments_file)
    training = replace(corpus, labels=without(corpus.labels, links))
    mixed = defaultdict(list)
    for video, exercises, _ in graded:
        mixed[video] += exercises

    whole = replace(corpus, labels=replace(corpus.labels, similar=links))
    mixed_labels = replace(corpus.labels, similar=dict(enumerate(mixed.values())))
    only_mixed = Corpus([corpus.videos[video] for video in mixed], corpus.exercises, mixed_labels)

    print("left out: video to skill, question to video, segment AUC, video of several parts to skill")
    for name, change in ABLATIONS.items():
        PlusModel.recipe = replace(Recipe(), **change)
        model, _ = PlusModel.fit(training, ModelSettings(cache=WorkCache(lake.cache_path)))
        found = Evaluation(model, whole, links, ignore_progress)
        figures = [each for each in found.catalog_figures() if "ndcg" in each.metric]
        figures.append(next(found.segment_figures(graded)))
        of_mixed = Evaluation(model, only_mixed, mixed_labels.similar, ignore_progress)
        print(f"{name}:", *(f"{each.value:.3f}" for each in [*figures, next(of_mixed.catalog_figures())]), flush=True)
        if not change:
            print_calibration(model, corpus, links)


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(Lake(sys.argv[1]), Path(sys.argv[2]), Path(sys.argv[3]))
