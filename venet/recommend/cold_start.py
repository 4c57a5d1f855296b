"""Measuring a recommender on lectures whose co-views it has not seen, as the challenge did."""

from dataclasses import replace

import numpy as np

from venet.errors import CallError
from venet.evaluation.figures import Figure, mean_figure
from venet.evaluation.metrics import MARP_CUTOFFS, average_r_precision
from venet.recommend.base import Recommender
from venet.recommend.lectures import LectureLibrary, watched_with, without_coviews_of

NEW_SHARE = 0.15
MAX_QUERIES = 2000


class ColdStart:
    """A trial in which the newest watched lectures count as new. Among missing or equal dates, the seed chooses."""

    def __init__(self, library: LectureLibrary, seed: int) -> None:
        random, self._coviews = np.random.default_rng(seed), library.coviews
        watched = random.permutation(np.flatnonzero(library.coviews.getnnz(axis=1)))
        if not len(watched):
            raise CallError("The lake has no co-views between two videos. Add a coviews table to a source.")
        dates = [library.lectures[each].published for each in watched]
        oldest_first = watched[np.argsort([day.toordinal() if day else 0 for day in dates], kind="stable")]
        new_count = max(1, int(NEW_SHARE * len(watched)))
        older, self.new = oldest_first[:-new_count], oldest_first[-new_count:]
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
