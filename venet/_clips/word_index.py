"""BM25 over a course's passages and over its whole videos. bm25s gives the weights."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from scipy import sparse

from venet._clips.script import Script
from venet.models._blend import LONGEST_QUESTION_STEMS
from venet.models.base import _WordMatches
from venet.text._analysis import analyser_for

SATURATION, LENGTH_NORMALISATION = 1.2, 0.75
"""BM25's k1 and b, as in Lucene."""
PAIR_WEIGHT = 0.4
"""Of two stems in a row, beside 1 for a single one."""
PAIR_MULTIPLIER = np.uint32(2654435761)
"""It mixes two checksums into a third, in which their order counts."""
TITLE_REPEATS = 3
CELLS_PER_BLOCK = 8_000_000


@dataclass(frozen=True)
class WordIndex:
    """The BM25 weights of a course, with a row for each term: the checksum of a stem or of a pair of stems."""

    terms: np.ndarray
    passage_weights: sparse.csr_matrix
    video_weights: sparse.csr_matrix
    first_passages: np.ndarray
    """Where each video's passages begin, and where the last one's end."""

    @classmethod
    def of(cls, scripts: Iterable[Script]) -> Self:
        passages, videos, first_passages = [], [], [0]
        for script in scripts:
            said = checksums(chain.from_iterable(script.stems))
            passages += _passage_terms(script, said)
            videos.append(_video_terms(script, said))
            first_passages.append(len(passages))
        terms = np.unique(np.concatenate([*passages, *videos]))
        return cls(terms, bm25_weights(passages, terms), bm25_weights(videos, terms), np.array(first_passages))

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"terms": self.terms, "first_passages": self.first_passages}
        for name, matrix in (("passage", self.passage_weights), ("video", self.video_weights)):
            arrays |= {f"{name}_data": matrix.data, f"{name}_indices": matrix.indices, f"{name}_indptr": matrix.indptr}
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        terms, first_passages = arrays["terms"], arrays["first_passages"]

        def matrix(name: str, width: int) -> sparse.csr_matrix:
            parts = arrays[f"{name}_data"], arrays[f"{name}_indices"], arrays[f"{name}_indptr"]
            return sparse.csr_matrix(parts, (len(terms), width))

        passage_count, video_count = first_passages[-1], len(first_passages) - 1
        return cls(terms, matrix("passage", passage_count), matrix("video", video_count), first_passages)

    def rows_of(self, checksums: np.ndarray) -> np.ndarray:
        """-1 for a term that no video has."""
        if not len(self.terms):
            return np.full(len(checksums), -1)
        rows = np.searchsorted(self.terms, checksums).clip(max=len(self.terms) - 1)
        return np.where(self.terms[rows] == checksums, rows, -1)


class WordMatcher:
    """Some questions against an index. Each score is scaled by its question's own weight, so that all compare."""

    def __init__(self, index: WordIndex, questions: Sequence[Sequence[str]]) -> None:
        """A question is its stems in order."""
        self._first_passages = index.first_passages
        self.stem_counts = np.array([len(set(stems)) for stems in questions])
        asked = [checksums(each) for each in questions]
        stems, pairs = _Asked(index, asked), _Asked(index, [_pairs(each) for each in asked])
        used = np.union1d(stems.known_rows, pairs.known_rows)
        self._passages = index.passage_weights[used].T.tocsr()
        self._videos = index.video_weights[used].T.tocsr()
        in_passages = stems.scaled(index.passage_weights) + PAIR_WEIGHT * pairs.scaled(index.passage_weights)
        self._for_passages = in_passages[:, used].tocsr()
        self._for_videos = stems.scaled(index.video_weights)[:, used].tocsr()

    def passages(self, video: int, questions: Sequence[int]) -> np.ndarray:
        """Shaped (questions, the video's passages)."""
        own = self._passages[self._first_passages[video] : self._first_passages[video + 1]]
        return (self._for_passages[questions] @ own.T).toarray()

    def videos(self, first: int, end: int, questions: np.ndarray | None = None) -> _WordMatches:
        """For a run of videos, and for all questions or the given ones."""
        chosen = np.arange(len(self.stem_counts)) if questions is None else questions
        edges = self._first_passages[first : end + 1]
        passages = self._passages[edges[0] : edges[-1]].T.tocsr()
        best = np.zeros((len(chosen), len(edges) - 1), np.float32)
        short = np.flatnonzero(self.stem_counts[chosen] <= LONGEST_QUESTION_STEMS)
        block_count = 1 + len(short) * passages.shape[1] // CELLS_PER_BLOCK
        for rows in np.array_split(short, block_count):
            by_passage = (self._for_passages[chosen[rows]] @ passages).toarray()
            best[rows] = np.maximum.reduceat(by_passage, edges[:-1] - edges[0], axis=1)
        whole = (self._videos[first:end] @ self._for_videos[chosen].T).toarray()
        return _WordMatches(best.T, whole, self.stem_counts[chosen])


class _Asked:
    """The distinct terms of some questions, all in one run."""

    def __init__(self, index: WordIndex, questions: Sequence[np.ndarray]) -> None:
        self._distinct = [np.unique(terms) for terms in questions]
        self._owners = np.repeat(np.arange(len(questions)), [len(terms) for terms in self._distinct])
        self._rows = index.rows_of(np.concatenate(self._distinct))
        self._is_known = self._rows >= 0
        self.known_rows = self._rows[self._is_known]

    def scaled(self, weights: sparse.csr_matrix) -> sparse.csr_matrix:
        """A row for each question. A term that no video has counts against it, as the rarest would."""
        cells = self._owners[self._is_known], self.known_rows
        values = 1 / self._lengths(weights)[self._owners[self._is_known]]
        return sparse.csr_matrix((values, cells), (len(self._distinct), weights.shape[0]), np.float32)

    def _rarities(self, weights: sparse.csr_matrix) -> np.ndarray:
        """Lucene's inverse document frequency, which bm25s does not keep."""
        counts = np.zeros(len(self._rows))
        counts[self._is_known] = weights.indptr[self.known_rows + 1] - weights.indptr[self.known_rows]
        return np.log(1 + (weights.shape[1] - counts + 0.5) / (counts + 0.5))

    def _lengths(self, weights: sparse.csr_matrix) -> np.ndarray:
        return np.sqrt(np.bincount(self._owners, self._rarities(weights) ** 2, len(self._distinct)))


def checksums(terms: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(zlib.crc32, map(str.encode, terms)), np.uint32)


def bm25_weights(documents: Sequence[np.ndarray], terms: np.ndarray) -> sparse.csr_matrix:
    """Shaped (terms, documents). A document is its terms' checksums, and `terms` is all of those in order."""
    import bm25s  # it loads Numba, which a search does without

    if not any(map(len, documents)):
        return sparse.csr_matrix((len(terms), len(documents)), dtype=np.float32)
    # The lists share one object for each number, which saves most of their memory.
    numbers = np.arange(len(terms)).astype(object)
    numbered = [numbers[np.searchsorted(terms, document)].tolist() for document in documents]
    bm25 = bm25s.BM25(k1=SATURATION, b=LENGTH_NORMALISATION, csc_backend="scipy")
    built = bm25.build_index_from_ids(numbers.tolist(), numbered, show_progress=False)
    return sparse.csr_matrix((built["data"], built["indices"], built["indptr"]), (len(terms), len(documents)))


def _passage_terms(script: Script, said: np.ndarray) -> list[np.ndarray]:
    analyser, pairs = analyser_for(script.language), _pairs(said)
    stems_before = np.cumsum([0, *map(len, script.stems)]).tolist()
    boards = {board: checksums(analyser.stems(board)) for board in {line.board for line in script.lines}}
    passages = []
    for span in script.passages:
        first, end = stems_before[span.first], stems_before[span.end]
        written = (boards[board] for board in script.boards(span))
        passages.append(np.concatenate([said[first:end], pairs[first : max(first, end - 1)], *written]))
    return passages


def _video_terms(script: Script, said: np.ndarray) -> np.ndarray:
    analyser = analyser_for(script.language)
    boards = analyser.stems(" ".join(dict.fromkeys(line.board for line in script.lines)))
    return np.concatenate([said, checksums(analyser.stems(script.title) * TITLE_REPEATS + boards)])


def _pairs(stems: np.ndarray) -> np.ndarray:
    return stems[:-1] * PAIR_MULTIPLIER + stems[1:]
