"""Holding out what a model or a recommender is measured on, in the way that new content arrives."""

from collections import defaultdict, deque
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from venet.errors import CallError
from venet.metrics import MARP_CUTOFFS, Figure, average_r_precision, mean_figure
from venet.models.content import Labels, Links
from venet.recommend.base import LectureLibrary, Recommender, watched_with, without_coviews_of

MIN_NEIGHBOURHOODS = 4

NEW_SHARE = 0.15
MAX_QUERIES = 2000


def held_out_links(labels: Labels, share: float, seed: int) -> Links:
    """The links to hold out: whole neighbourhoods of videos and skills. One that is too large is taken in part."""
    skills_of = {video: sorted(set(map(labels.skill, each))) for video, each in sorted(labels.similar.items())}
    videos_of = defaultdict(list)
    for video, skills in skills_of.items():
        for skill in skills:
            videos_of[skill].append(video)
    wanted = int(share * len(skills_of))
    held = set[int]()
    for start in np.random.default_rng(seed).permutation(list(skills_of)).tolist():
        most = min(wanted, len(held) + max(1, wanted // MIN_NEIGHBOURHOODS))
        waiting = deque([start])
        while waiting and len(held) < most:
            if (video := waiting.popleft()) not in held:
                held.add(video)
                for skill in skills_of[video]:
                    waiting += videos_of.pop(skill, [])
    return {video: labels.similar[video] for video in sorted(held)}


def without(labels: Labels, held_out: Links, more_videos: Collection[int] = ()) -> Labels:
    """The labels to train on: no link of a held-out video, and none to a held-out skill."""
    skills = {labels.skill(exercise) for exercises in held_out.values() for exercise in exercises}
    kept = {
        video: [exercise for exercise in exercises if labels.skill(exercise) not in skills]
        for video, exercises in labels.similar.items()
        if video not in held_out and video not in more_videos
    }
    marked = {
        video: each for video, each in labels.dissimilar.items() if video not in held_out and video not in more_videos
    }
    return replace(labels, similar={video: each for video, each in kept.items() if each}, dissimilar=marked)


class ColdStart:
    """The challenge's trial of a recommender, in which the newest watched lectures lose their co-views.

    Among missing or equal dates, the seed chooses.
    """

    def __init__(self, library: LectureLibrary, seed: int) -> None:
        random = np.random.default_rng(seed)
        self._coviews = library.coviews
        watched = random.permutation(np.flatnonzero(library.coviews.getnnz(axis=1)))
        if not len(watched):
            raise CallError("The lake has no co-views between two videos. Add a coviews table to a source.")
        dates = [library.lectures[each].published for each in watched]
        oldest_first = watched[np.argsort([day.toordinal() if day else 0 for day in dates], kind="stable")]
        new_count = max(1, int(NEW_SHARE * len(watched)))
        older = oldest_first[:-new_count]
        self.new = oldest_first[-new_count:]
        self.queries = np.sort(random.permutation(watched_with(self._coviews, older, self.new))[:MAX_QUERIES])
        if not len(self.queries):
            raise CallError("The newest lectures were watched with none of the older ones, so nothing can be measured.")
        # A new lecture has no views either, and they would give its co-views away.
        is_new = set(self.new.tolist())
        lectures = [replace(each, views=None) if n in is_new else each for n, each in enumerate(library.lectures)]
        self.training = replace(library, lectures=lectures, coviews=without_coviews_of(library.coviews, self.new))

    def marp(self, recommender: Recommender) -> Figure:
        lists: dict[int, list[int]] = {query: [] for query in self.queries.tolist()}
        for block in recommender.recommend(self.queries, self.new, max(MARP_CUTOFFS)):
            for query, related in zip(block.queries.tolist(), block.related.tolist(), strict=True):
                lists[query].append(related)
        answers = (
            dict(zip(self.new[row.indices].tolist(), row.data.tolist(), strict=True))
            for row in self._coviews[self.queries][:, self.new]
        )
        return mean_figure("marp", [*map(average_r_precision, lists.values(), answers)])
