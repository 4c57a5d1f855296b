"""Which exercises a video is trained and validated against (section 3.1)."""

from collections.abc import Sequence

import numpy as np

from venet.errors import InputError
from venet.models.content import Labels

VALIDATION_SHARE = 0.1
MIN_VALIDATION_VIDEOS = 2
QUICK_DRAWS = 64


class Sampler:
    """Draws similar and dissimilar exercises for a video."""

    def __init__(self, labels: Labels, random: np.random.Generator) -> None:
        self._labels, self._random = labels, random
        # An exercise that no video links to would only ever be a negative, which teaches that new content is bad.
        self._linked = np.unique([exercise for exercises in labels.similar.values() for exercise in exercises])
        self._all = np.arange(len(labels.exercise_groups))

    def split(self) -> tuple[list[int], list[int]]:
        """The videos to train on, and those to stop early on. A very small course keeps all for training."""
        videos = [video for video in sorted(self._labels.similar) if self.dissimilar(video, 1)]
        if not videos:
            raise InputError(
                "The paper's recipe needs links, and for some linked video an exercise that shares no skill or topic "
                "with it. Add a links table to the source, or use the recipe taught, or --model venet-plus."
            )
        self._random.shuffle(videos)
        held_out = int(VALIDATION_SHARE * len(videos))
        return (videos[held_out:], videos[:held_out]) if held_out >= MIN_VALIDATION_VIDEOS else (videos, [])

    def similar(self, video: int, count: int) -> list[int]:
        return self._random.permutation(self._labels.similar[video])[:count].tolist()

    def dissimilar(self, video: int, count: int) -> list[int]:
        for pool in (self._random.choice(self._linked, QUICK_DRAWS), self._linked, self._all):
            if found := self.keep_dissimilar(video, np.unique(pool).tolist()):
                return self._random.permutation(found)[:count].tolist()
        return []

    def marked_wrong(self, video: int, count: int) -> list[int]:
        marked = self._labels.dissimilar.get(video)
        return self._random.permutation(marked)[:count].tolist() if marked else []

    def keep_dissimilar(self, video: int, exercises: Sequence[int]) -> list[int]:
        groups, marked = self._labels.video_groups[video], self._labels.dissimilar.get(video, ())
        return [each for each in exercises if each in marked or groups.isdisjoint(self._labels.exercise_groups[each])]
