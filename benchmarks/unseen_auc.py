"""The paper's video-level AUC (section 5.1) for a lake's model, on links that it has not trained on.

    python benchmarks/unseen_auc.py LAKE HELD_OUT_LINKS.csv

Each video gets up to five similar and five dissimilar questions, drawn 20 times over.
"""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

from storage.lake import Lake
from storage.parquet import read_rows
from tasks.catalog.labels import load_contents
from tasks.matching.stored_model import Encoder
from tasks.runtime.stage_cache import StageCache
from venet.metrics import auc
from venet.progress import ignore_progress

PER_KIND, DRAWS = 5, 20


def main(lake: Lake, links: Path) -> dict[str, float]:
    linked = defaultdict(list)
    with links.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            linked[row["video_id"]].append(row["skill_id"])
    manifest = lake.manifest()
    if manifest.model is None or any(row["video_id"] in linked for row in read_rows(lake, manifest.tables["links"])):
        sys.exit("The lake needs a model, and none of these videos may be in its links.")

    contents = load_contents(lake, manifest.tables, video_ids=linked)
    encoder = Encoder(StageCache(lake), manifest.model, "auto", ignore_progress)
    videos, exercises = encoder.videos([*contents.videos.values()]), encoder.exercises([*contents.exercises.values()])
    scores = encoder.model.score_videos(videos, exercises)
    skills = np.array([*contents.skill_of.values()])
    is_similar = np.array([np.isin(skills, linked[video_id]) for video_id in contents.videos])
    random = np.random.default_rng(0)

    def draw(is_allowed: np.ndarray) -> np.ndarray:
        rows = zip(scores, is_allowed, strict=True)
        return np.concatenate([random.permutation(row[allowed])[:PER_KIND] for row, allowed in rows])

    def mean_auc(is_dissimilar: np.ndarray) -> float:
        return round(float(np.mean([auc(draw(is_similar), draw(is_dissimilar)) for _ in range(DRAWS)])), 3)

    return {"auc": mean_auc(~is_similar), "auc_among_unseen_skills": mean_auc(~is_similar & is_similar.any(axis=0))}


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    print(json.dumps(main(Lake(sys.argv[1]), Path(sys.argv[2]))))
