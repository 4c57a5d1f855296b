"""The words that VENet knows, and the vectors that they start from."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from venet.errors import InputError
from venet.exercises.tokens import tokenise_prose, without_tex
from venet.models.content import TrainingCorpus
from venet.neural.encoder import load_encoder

MAX_WORDS = 50_000
RESERVED = ("<padding>", "<unknown>")


def build_vocabulary(corpus: TrainingCorpus) -> list[str]:
    texts = (text for video in corpus.videos for text in video.segment_texts)
    titles = (exercise.title for exercise in corpus.exercises)
    tokens = chain(map(tokenise_prose, chain(texts, titles)), (exercise.tokens for exercise in corpus.exercises))
    counts = Counter(chain.from_iterable(tokens))
    return [*RESERVED, *sorted(counts, key=lambda word: (-counts[word], word))[:MAX_WORDS]]


def read_glove(path: Path, words: Sequence[str]) -> dict[str, np.ndarray]:
    """The file's vectors for these words. A line is a word and its numbers; some words hold spaces."""
    wanted, size = set(words), 0
    vectors: dict[str, np.ndarray] = {}
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if not size and len(line.split()) > 2:  # word2vec's header has two fields
                size = len(line.split()) - 1
            if not size or not line.strip() or line.split(maxsplit=1)[0] not in wanted:
                continue
            word, *values = line.rsplit(maxsplit=size)
            try:
                vector = np.array(values, np.float32)
            except ValueError:
                vector = np.empty(0, np.float32)
            if len(vector) != size or not np.isfinite(vector).all():
                raise InputError(f"Line {number} of {path} is not a word and {size} numbers. Download the file again.")
            if word in wanted:
                vectors.setdefault(word, vector)
    if not vectors:
        raise InputError(f"{path} has a vector for none of the course's words. Give an unpacked GloVe text file.")
    return vectors


def encoder_word_vectors(encoder_name: str, words: Sequence[str]) -> dict[str, np.ndarray]:
    """The mean of each word's pieces in the encoder's input embeddings. A TeX command is read by its name."""
    encoder = load_encoder(encoder_name, "cpu")
    table = encoder[0].auto_model.get_input_embeddings().weight.detach().numpy()
    spoken = [without_tex(f"${word}$") if word.startswith("\\") else word for word in words]
    pieces = encoder.tokenizer(spoken, add_special_tokens=False)["input_ids"]
    return {word: table[ids].mean(axis=0) for word, ids in zip(words, pieces, strict=True) if ids}
