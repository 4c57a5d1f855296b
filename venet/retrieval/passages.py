"""Finding the most promising passages of some videos for some questions, with the features of each."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from venet.retrieval import ranker
from venet.retrieval.bm25 import Bm25Queries
from venet.retrieval.features import Features, Passage, VideoVectors, passage_meanings
from venet.retrieval.forward_index import ForwardIndex
from venet.retrieval.shortlist import Shortlist
from venet.retrieval.transcript import Span


class PassageFinder:
    """Reads each video once, for all the questions that have it on their shortlists. Those are its *askers*."""

    def __init__(
        self,
        shortlists: Sequence[Shortlist],
        queries: Bm25Queries,
        question_vectors: np.ndarray | None,
        chance_cosine: float,
        per_video: int,
    ) -> None:
        self._shortlists, self._queries, self._per_video = shortlists, queries, per_video
        self._question_vectors, self._chance_cosine = question_vectors, chance_cosine
        self.askers: dict[int, list[int]] = defaultdict(list)
        for asker, shortlist in enumerate(shortlists):
            for video in shortlist.similarities:
                self.askers[video].append(asker)
        self.videos = sorted(self.askers)
        self.found: list[list[Passage]] = [[] for _ in shortlists]
        """For each question, the passages so far."""

    def read(self, video: int, index: ForwardIndex, vectors: VideoVectors | None, subjects: np.ndarray | None) -> None:
        """`subjects` has each asker's `subject_similarity`, if the model gives that."""
        askers = self.askers[video]
        bm25 = self._queries.in_passages(video, askers)
        meanings = titles = None
        if self._question_vectors is not None and vectors:
            meanings, titles = passage_meanings(self._question_vectors[askers], index, vectors, self._chance_cosine)
        promises = ranker.own_promise(bm25, meanings, index.aside_counts)
        best = ranker.best_apart(promises, index.passages, self._per_video)
        spans, asides = index.passages.T.tolist(), index.aside_counts.tolist()
        title_stems = set(index.title_stems.tolist())

        for row, asker in enumerate(askers):
            shortlist, stems = self._shortlists[asker], self._queries.distinct_stems[asker]
            for passage in best[row]:
                meaning = None if meanings is None else meanings.item(row, passage)
                features = Features(
                    bm25=bm25.item(row, passage),
                    meaning=meaning,
                    title_meaning=None if titles is None else titles.item(row),
                    subject_similarity=meaning if subjects is None else subjects.item(row),
                    is_in_title=bool(stems) and stems <= title_stems,
                    aside_count=asides[passage],
                    similarity_gap=shortlist.best_similarity - shortlist.similarities[video],
                    stem_count=len(stems),
                    is_linked=video in shortlist.guidance.linked,
                    is_near=video in shortlist.guidance.near,
                )
                self.found[asker].append(Passage(video, Span(*spans[passage]), features))
