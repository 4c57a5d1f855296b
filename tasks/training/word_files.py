"""A snapshot's scripts, and the files that hold their BM25 index and their vocabulary.

Counting the words again changes every score a little. So a large course keeps its counts while little has changed,
and the videos since then get a second, small file.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from storage.errors import LakeError
from storage.lake import Lake
from storage.manifest import Manifest, Reading
from tasks.training.contents import ItemContents, content_key, short_keys
from venet.models.checkpoint import load_checkpoint, save_checkpoint
from venet.retrieval.questions import stems_asked
from venet.retrieval.script import Script
from venet.retrieval.vocabulary import Vocabulary
from venet.retrieval.word_index import WordIndex, WordMatcher

LEAST_ITEMS_TO_KEEP_COUNTS, RECOUNT_SHARE = 1000, 0.1
"""In a smaller course every item matters to the counts, and scoring all of it again takes no time."""


class Indexed(NamedTuple):
    """The videos' vocabulary, and the files that a manifest names as `index` and `counted_index`."""

    vocabulary: Vocabulary
    file: str
    counted_file: str | None = None


class Scripts(Sequence[Script]):
    """In the order of the videos. Each is made when it is first asked for, since a search needs few."""

    def __init__(self, contents: ItemContents) -> None:
        self._contents, self.video_ids = contents, list(contents.videos)
        self._made: dict[int, Script] = {}

    def __len__(self) -> int:
        return len(self.video_ids)

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return [self[each] for each in range(len(self))[place]]
        if place not in self._made:
            contents, video_id = self._contents, self.video_ids[place]
            sentences = contents.sentences.get(video_id, [])
            self._made[place] = Script.of(contents.videos[video_id], contents.segment_times[video_id], sentences)
        return self._made[place]


def word_index(lake: Lake, reading: Reading | None, contents: ItemContents) -> tuple[WordIndex, Vocabulary]:
    """The stored ones. For a snapshot that has none, they are made now."""
    if reading is None:
        scripts = Scripts(contents)
        return WordIndex.of(scripts), Vocabulary.of(scripts, _main_language(contents))
    counted_file = reading.counted_index or reading.index
    vocabulary, arrays = _load(lake, counted_file)
    index = WordIndex.from_arrays(arrays, counted_file)
    if reading.counted_index is None:
        return index, vocabulary
    later_vocabulary, later = _load(lake, reading.index)
    return index.joined(WordIndex.from_arrays(later), later["order"]), vocabulary.joined(later_vocabulary)


def word_matcher(lake: Lake, manifest: Manifest, contents: ItemContents) -> WordMatcher:
    """For the exercises of `contents`, in their order."""
    index, _ = word_index(lake, manifest.reading, contents)
    return WordMatcher(index, [*map(stems_asked, contents.exercises.values())])


def index_words(lake: Lake, contents: ItemContents, earlier: Reading | None) -> Indexed:
    """With `earlier`, its counts are kept if they still serve."""
    scripts, language = Scripts(contents), _main_language(contents)
    keys = {
        "video_keys": short_keys(map(content_key, contents.videos.values())),
        "exercise_keys": short_keys(map(content_key, contents.exercises.values())),
    }
    counted_file = earlier and (earlier.counted_index or earlier.index)
    if counted_file and lake.is_intact(counted_file):
        vocabulary, counted = _load(lake, counted_file)
        if vocabulary.language == language and _has_changed_little(counted, keys):
            file, later_vocabulary = _index_later_videos(lake, scripts, keys["video_keys"], counted, language)
            return Indexed(vocabulary.joined(later_vocabulary), file, counted_file)
    vocabulary = Vocabulary.of(scripts, language)
    return Indexed(vocabulary, _write(lake, vocabulary, WordIndex.of(scripts).arrays() | keys))


def _has_changed_little(counted: dict[str, np.ndarray], keys: dict[str, np.ndarray]) -> bool:
    if not keys.keys() <= counted.keys() or sum(map(len, keys.values())) < LEAST_ITEMS_TO_KEEP_COUNTS:
        return False
    return all(len(np.setxor1d(counted[side], keys[side])) <= RECOUNT_SHARE * len(counted[side]) for side in keys)


def _index_later_videos(
    lake: Lake, scripts: Scripts, keys: np.ndarray, counted: dict[str, np.ndarray], language: str
) -> tuple[str, Vocabulary]:
    places = {key: place for place, key in enumerate(counted["video_keys"].tolist())}
    later: list[Script] = []
    for position, key in enumerate(keys.tolist()):
        if key not in places:
            places[key] = len(counted["video_keys"]) + len(later)
            later.append(scripts[position])
    index, vocabulary = WordIndex.of(later, WordIndex.from_arrays(counted)), Vocabulary.of(later, language)
    order = np.array([places[key] for key in keys.tolist()])
    return _write(lake, vocabulary, index.arrays() | {"order": order}), vocabulary


def _main_language(contents: ItemContents) -> str:
    ((language, _),) = Counter(video.language for video in contents.videos.values()).most_common(1)
    return language


def _load(lake: Lake, file: str) -> tuple[Vocabulary, dict[str, np.ndarray]]:
    if not lake.is_intact(file):
        raise LakeError(f"The word index {lake.root / file} is missing or damaged. Run `venet refresh`.")
    description, arrays = load_checkpoint(lake.root / file)
    return Vocabulary(description["language"], description["counts"]), arrays


def _write(lake: Lake, vocabulary: Vocabulary, arrays: dict[str, np.ndarray]) -> str:
    with lake.scratch() as scratch:
        file = scratch / "words.safetensors"
        save_checkpoint(file, {"language": vocabulary.language, "counts": vocabulary.counts}, arrays)
        return lake.adopt(file, "models")
