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
from tasks.catalog.catalog import Catalog
from tasks.evaluation.label_files import LabelFiles
from venet.evaluation.protocols import Evaluation
from venet.models.base import ModelSettings
from venet.models.content import Labels, TrainingCorpus
from venet.models.embedding import EmbeddingModel
from venet.neural.encoder import TextEncoder, load_encoder
from venet.neural.pretrained import ENCODER
from venet.retrieval.matcher import Matcher
from venet.retrieval.transcript import Transcripts


def plain_vectors(_: TextEncoder, texts: list[str]) -> np.ndarray:
    """Stands in for `TextEncoder.vectors`, and like it gives zeros for an empty text."""
    return load_encoder(ENCODER, "cpu").encode(texts) * np.array([[bool(text)] for text in texts])


def main(lake: Lake, file: Path) -> None:
    catalog = Catalog(lake, lake.manifest().tables)
    links = LabelFiles(catalog).links(file)
    labels = Labels(similar=dict(enumerate(links.values())), skills=catalog.skills.of_exercise.tolist())
    corpus = TrainingCorpus([catalog.videos[video] for video in links], catalog.exercises, labels)
    settings = ModelSettings(ENCODER, device="cpu")
    for name, vectors in (("ours", TextEncoder.vectors), ("plain", plain_vectors)):
        with patch.object(TextEncoder, "vectors", vectors):
            settings.text_encoder().vectors(["This loads the network."])
            matcher = Matcher(Transcripts(corpus.videos), EmbeddingModel(settings))
            started = time.perf_counter()
            evaluation = Evaluation(matcher, corpus, labels.similar)  # this encodes both sides
            seconds = time.perf_counter() - started
        figures = [f"{each.metric} {each.value}" for each in evaluation.catalog_figures() if "ndcg" in each.metric]
        print(f"{name}: {seconds:.1f} s, {', '.join(figures)}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Lake(sys.argv[1]), Path(sys.argv[2]))
