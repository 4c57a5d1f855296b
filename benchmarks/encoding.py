"""Encoding text: ours beside plain sentence-transformers, in speed and in how well the vectors rank.

    python -m benchmarks.encoding LAKE LINKS.csv

Both encode every question, and the videos in LINKS.csv. Loading is left out.
"""

import sys
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np

from storage.lake import Lake
from tasks.catalog.labels import load_contents
from tasks.evaluation.label_files import LabelFiles
from venet.evaluation.protocols import Evaluation
from venet.models.base import ENCODER
from venet.models.content import Labels, TrainingCorpus
from venet.models.embedding import EmbeddingModel
from venet.neural.encoder import TextEncoder, load_encoder
from venet.progress import ignore_progress


def plain_vectors(_: TextEncoder, texts: list[str]) -> np.ndarray:
    return load_encoder(ENCODER, "cpu").encode(texts) * np.array([[bool(text)] for text in texts])


def main(lake: Lake, file: Path) -> None:
    contents = load_contents(lake, lake.manifest().tables)
    links, videos = LabelFiles(contents).links(file), list(contents.videos.values())
    labels = Labels(
        dict(enumerate(links.values())),
        skills=np.unique([*contents.skill_of.values()], return_inverse=True)[1].tolist(),
    )
    corpus = TrainingCorpus([videos[video] for video in links], list(contents.exercises.values()), labels)
    TextEncoder(ENCODER, "cpu").vectors(["warm"])
    for name, vectors in (("ours", TextEncoder.vectors), ("plain", plain_vectors)):
        with patch.object(TextEncoder, "vectors", vectors):
            started = time.perf_counter()
            evaluation = Evaluation(EmbeddingModel(ENCODER, "cpu"), corpus, labels.similar, ignore_progress)
            seconds = time.perf_counter() - started
        figures = [f"{each.metric} {each.value}" for each in evaluation.catalog_figures() if "ndcg" in each.metric]
        print(f"{name}: {seconds:.1f} s, {', '.join(figures)}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Lake(sys.argv[1]), Path(sys.argv[2]))
