"""A snapshot's scripts, and the file that holds their BM25 index and their vocabulary."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from storage.errors import LakeError
from storage.lake import Lake
from storage.manifest import Manifest, _Reading
from tasks.training.contents import ItemContents
from venet._clips.questions import stems_asked
from venet._clips.script import Script
from venet._clips.vocabulary import Vocabulary
from venet._clips.word_index import WordIndex, WordMatcher
from venet.models.checkpoint import load_checkpoint, save_checkpoint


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


def word_index(lake: Lake, reading: _Reading | None, contents: ItemContents) -> tuple[WordIndex, Vocabulary]:
    """The stored ones. For a snapshot that has none, they are made now."""
    if reading is None:
        return new_word_index(contents)
    if not lake.is_intact(reading.index):
        raise LakeError(f"The word index {lake.root / reading.index} is missing or damaged. Run `venet refresh`.")
    description, arrays = load_checkpoint(lake.root / reading.index)
    return WordIndex.from_arrays(arrays), Vocabulary(description["language"], description["counts"])


def word_matcher(lake: Lake, manifest: Manifest, contents: ItemContents) -> WordMatcher:
    """For the exercises of `contents`, in their order."""
    index, _ = word_index(lake, manifest.reading, contents)
    return WordMatcher(index, [*map(stems_asked, contents.exercises.values())])


def new_word_index(contents: ItemContents) -> tuple[WordIndex, Vocabulary]:
    scripts = Scripts(contents)
    ((language, _),) = Counter(video.language for video in contents.videos.values()).most_common(1)
    return WordIndex.of(scripts), Vocabulary.of(scripts, language)


def write_word_index(lake: Lake, index: WordIndex, vocabulary: Vocabulary) -> str:
    with lake.scratch() as scratch:
        file = scratch / "words.safetensors"
        save_checkpoint(file, {"language": vocabulary.language, "counts": vocabulary.counts}, index.arrays())
        return lake.adopt(file, "models")
