"""The paper's video-level AUC (section 5.1) for a lake's model, on links that it has not trained on.

    python benchmarks/unseen_auc.py LAKE HELD_OUT_LINKS.csv

Each video gets up to five similar and five dissimilar questions, drawn 20 times over.
"""

import json
import sys
from pathlib import Path

import numpy as np

import venet
from tasks.evaluation.label_files import LabelFiles
from venet.metrics import auc

QUESTIONS_PER_KIND = 5
DRAWS = 20


def main(folder: Path, file: Path) -> dict[str, float]:
    lake = venet.open(folder)
    catalog = lake.catalog
    links = LabelFiles(catalog).links(file)
    trained_on = {video_id for (video_id,) in lake.sql("SELECT video_id FROM links").fetchall()}
    if lake.manifest.model is None or any(catalog.video_ids[video] in trained_on for video in links):
        sys.exit("The lake needs a model, and none of these videos may be in its links.")

    scores = lake.matcher.scores(np.array(list(links)), lake.matcher.questions(catalog.exercises))
    exercises = np.arange(len(catalog.exercises))
    is_similar = np.array([np.isin(exercises, linked) for linked in links.values()])
    random = np.random.default_rng(0)

    def draw(is_allowed: np.ndarray) -> np.ndarray:
        rows = zip(scores, is_allowed, strict=True)
        return np.concatenate([random.permutation(row[allowed])[:QUESTIONS_PER_KIND] for row, allowed in rows])

    def mean_auc(is_dissimilar: np.ndarray) -> float:
        return round(float(np.mean([auc(draw(is_similar), draw(is_dissimilar)) for _ in range(DRAWS)])), 3)

    return {"auc": mean_auc(~is_similar), "auc_among_unseen_skills": mean_auc(~is_similar & is_similar.any(axis=0))}


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(json.dumps(main(Path(sys.argv[1]), Path(sys.argv[2]))))
