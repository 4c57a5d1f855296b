"""The files that hold a snapshot's BM25 index and its videos' vocabulary.

Counting the words again changes every score a little. So a large course keeps its counts while little has changed,
and the videos since then get a second, small file.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from storage.errors import LakeError
from storage.lake import Lake
from storage.manifest import Reading
from tasks.catalog.catalog import TEXT_TABLES, Catalog, short_keys
from venet.models.checkpoint import load_checkpoint, save_checkpoint
from venet.models.content import ExerciseContent
from venet.retrieval.bm25 import Bm25Index
from venet.retrieval.transcript import Transcript, Transcripts
from venet.retrieval.vocabulary import Vocabulary

LEAST_ITEMS_TO_KEEP_COUNTS = 1000
"""In a smaller course every item matters to the counts, and scoring all of it again takes no time."""
RECOUNT_SHARE = 0.1

Arrays = dict[str, np.ndarray]


class Indexed(NamedTuple):
    """The videos' vocabulary, and the files that a manifest names as `index` and `counted_index`."""

    vocabulary: Vocabulary
    file: str
    counted_file: str | None = None


def load_word_index(catalog: Catalog, reading: Reading | None) -> tuple[Bm25Index, Vocabulary]:
    """The stored ones, if they were made from this catalog's tables. Otherwise they are made now."""
    if reading is None or reading.made_from != [catalog.tables.get(name) for name in TEXT_TABLES]:
        transcripts = catalog.transcripts.all()
        return Bm25Index.of(transcripts), Vocabulary.of(transcripts, catalog.transcripts.main_language)
    counted_file = reading.counted_index or reading.index
    vocabulary, arrays = _load(catalog.lake, counted_file)
    index = Bm25Index.from_arrays(arrays, counted_file)
    if reading.counted_index is None:
        return index, vocabulary
    later_vocabulary, later = _load(catalog.lake, reading.index)
    return index.joined(Bm25Index.from_arrays(later), later["order"]), vocabulary.joined(later_vocabulary)


def write_word_index(
    lake: Lake, transcripts: Transcripts, exercises: Sequence[ExerciseContent], earlier: Reading | None
) -> Indexed:
    """With `earlier`, its counts are kept if they still serve."""
    language = transcripts.main_language
    keys = {
        "video_keys": short_keys(video.key for video in transcripts.videos),
        "exercise_keys": short_keys(exercise.key for exercise in exercises),
    }
    counted_file = earlier and (earlier.counted_index or earlier.index)
    if counted_file and lake.is_intact(counted_file):
        vocabulary, counted = _load(lake, counted_file)
        if vocabulary.language == language and _has_changed_little(counted, keys):
            file, later_vocabulary = _index_later_videos(lake, transcripts, keys["video_keys"], counted, language)
            return Indexed(vocabulary.joined(later_vocabulary), file, counted_file)
    vocabulary = Vocabulary.of(transcripts.all(), language)
    return Indexed(vocabulary, _write(lake, vocabulary, Bm25Index.of(transcripts.all()).arrays() | keys))


def _has_changed_little(counted: Arrays, keys: Arrays) -> bool:
    if not keys.keys() <= counted.keys() or sum(map(len, keys.values())) < LEAST_ITEMS_TO_KEEP_COUNTS:
        return False
    return all(len(np.setxor1d(counted[side], keys[side])) <= RECOUNT_SHARE * len(counted[side]) for side in keys)


def _index_later_videos(
    lake: Lake, transcripts: Transcripts, keys: np.ndarray, counted: Arrays, language: str
) -> tuple[str, Vocabulary]:
    positions = {key: position for position, key in enumerate(counted["video_keys"].tolist())}
    later: list[Transcript] = []
    for video, key in enumerate(keys.tolist()):
        if key not in positions:
            positions[key] = len(counted["video_keys"]) + len(later)
            later.append(transcripts[video])
    index = Bm25Index.of(later, Bm25Index.from_arrays(counted))
    vocabulary = Vocabulary.of(later, language)
    order = np.array([positions[key] for key in keys.tolist()])
    return _write(lake, vocabulary, index.arrays() | {"order": order}), vocabulary


def _load(lake: Lake, file: str) -> tuple[Vocabulary, Arrays]:
    if not lake.is_intact(file):
        raise LakeError(f"The word index {lake.root / file} is missing or damaged. Run `venet refresh`.")
    description, arrays = load_checkpoint(lake.root / file)
    return Vocabulary(description["language"], description["counts"]), arrays


def _write(lake: Lake, vocabulary: Vocabulary, arrays: Arrays) -> str:
    with lake.scratch() as scratch:
        file = scratch / "words.safetensors"
        save_checkpoint(file, {"language": vocabulary.language, "counts": vocabulary.counts}, arrays)
        return lake.adopt(file, "models")
