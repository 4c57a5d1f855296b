"""BM25 over a course's passages and over its whole videos.

The counts behind the weights can be kept while videos come and go, which bm25s and its like do not allow.
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Self

import numpy as np
from scipy import sparse

from venet.models.content import ExerciseContent
from venet.models.texts import stems_asked
from venet.retrieval.transcript import Transcript
from venet.text.analyser import analyser_for
from venet.vectors import runs

SATURATION, LENGTH_NORMALISATION = 1.2, 0.75
"""BM25's k1 and b, as in Lucene."""
PAIR_WEIGHT = 0.4
"""Of two stems in a row, beside 1 for a single one."""
PAIR_MULTIPLIER = np.uint32(2654435761)
"""It mixes two checksums into a third, in which their order counts."""
TITLE_REPEATS = 3
CELLS_PER_BLOCK = 8_000_000
_CHECKSUMS = 2**32
_MATRIX_PARTS = ("data", "indices", "indptr")


@dataclass(frozen=True)
class SideBySide:
    """Chosen columns of two matrices. Only the rows that are asked for are put together, since a query has few."""

    left: sparse.csr_matrix
    right: sparse.csr_matrix
    columns: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> sparse.csr_matrix:
        return sparse.hstack([self.left[rows], self.right[rows]], "csr")[:, self.columns]


@dataclass(frozen=True)
class Weights:
    """The BM25 weights of some documents, and the counts that they were made by."""

    matrix: sparse.csr_matrix
    """Shaped (terms, documents). In a joined index, which is only queried, it is a `SideBySide`."""
    frequencies: np.ndarray
    """For each term, how many of the counted documents have it."""
    counted_documents: int
    mean_length: float

    @classmethod
    def of(cls, documents: Sequence[np.ndarray], terms: np.ndarray, counted: Self | None = None) -> Self:
        """A document is its terms' checksums, and `terms` is all of those in order. `counted` has the same terms."""
        lengths = np.array([len(document) for document in documents], int)
        rows = np.concatenate(
            [np.empty(0, np.int32), *(terms.searchsorted(each).astype(np.int32) for each in documents)]
        )
        cells = np.ones(len(rows), np.float32), rows, np.cumsum([0, *lengths])
        repeats = sparse.csc_matrix(cells, (len(terms), len(documents))).tocsr()
        repeats.sum_duplicates()
        counted = counted or cls(repeats, np.diff(repeats.indptr), len(documents), lengths.mean() or 1.0)

        damping = SATURATION * (1 - LENGTH_NORMALISATION + LENGTH_NORMALISATION * lengths / counted.mean_length)
        repeats.data /= repeats.data + damping.astype(np.float32)[repeats.indices]
        repeats.data *= np.repeat(counted.rarities(counted.frequencies).astype(np.float32), np.diff(repeats.indptr))
        return replace(counted, matrix=repeats)

    def rarities(self, frequencies: np.ndarray) -> np.ndarray:
        """Lucene's inverse document frequency."""
        return np.log(1 + (self.counted_documents - frequencies + 0.5) / (frequencies + 0.5))

    def among(self, is_own_term: np.ndarray) -> Self:
        """The same with a row for each of more terms."""
        sizes, frequencies = np.zeros((2, len(is_own_term)), np.int64)
        sizes[is_own_term], frequencies[is_own_term] = np.diff(self.matrix.indptr), self.frequencies
        cells = self.matrix.data, self.matrix.indices, np.concatenate([[0], sizes.cumsum()])
        return replace(
            self, matrix=sparse.csr_matrix(cells, (len(sizes), self.matrix.shape[1])), frequencies=frequencies
        )

    def for_terms(self, rows: np.ndarray) -> Self:
        """Only the counts, of the terms at these rows. A row of -1 is a term that no document has."""
        frequencies = np.zeros(len(rows), np.int64)
        frequencies[rows >= 0] = self.frequencies[rows[rows >= 0]]
        return replace(self, frequencies=frequencies)


@dataclass(frozen=True)
class Bm25Index:
    """The BM25 weights of a course, with a row for each term: the checksum of a stem or of a pair of stems."""

    terms: np.ndarray
    passages: Weights
    videos: Weights
    first_passages: np.ndarray
    """Where each video's passages begin, and where the last one's end."""
    counts_name: str = ""
    """Two indexes with the same name give the same score to the same video and question."""

    @classmethod
    def of(cls, transcripts: Iterable[Transcript], counted: Self | None = None) -> Self:
        """With `counted`, the weights follow that index's counts."""
        passages, videos, first_passages = [], [], [0]
        for transcript in transcripts:
            said = checksums(chain.from_iterable(transcript.stems))
            passages += _passage_terms(transcript, said)
            videos.append(_video_terms(transcript, said))
            first_passages.append(len(passages))
        terms = np.unique(np.concatenate([checksums([]), *passages, *videos]))
        rows = counted.rows_of(terms) if counted else np.empty(0)
        return cls(
            terms,
            Weights.of(passages, terms, counted.passages.for_terms(rows) if counted else None),
            Weights.of(videos, terms, counted.videos.for_terms(rows) if counted else None),
            np.array(first_passages),
        )

    def joined(self, later: Self, order: np.ndarray) -> Self:
        """With the videos of an index that follows this one's counts. `order` picks among ours and then those."""
        new_terms = later.terms[self.rows_of(later.terms) < 0]
        terms = np.insert(self.terms, self.terms.searchsorted(new_terms), new_terms)
        is_ours, is_theirs = np.ones(len(terms), bool), np.zeros(len(terms), bool)
        is_ours[terms.searchsorted(new_terms)] = False
        is_theirs[terms.searchsorted(later.terms)] = True

        def join(ours: Weights, theirs: Weights, columns: np.ndarray) -> Weights:
            ours, theirs = ours.among(is_ours), theirs.among(is_theirs)
            return replace(ours, matrix=SideBySide(ours.matrix, theirs.matrix, columns))

        edges = np.concatenate([self.first_passages[:-1], self.first_passages[-1] + later.first_passages])
        passages, first_passages = _passages_of(edges, order)
        return replace(
            self,
            terms=terms,
            passages=join(self.passages, later.passages, passages),
            videos=join(self.videos, later.videos, order),
            first_passages=first_passages,
        )

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {"terms": self.terms, "first_passages": self.first_passages}
        for name, weights in (("passage", self.passages), ("video", self.videos)):
            arrays |= {f"{name}_{part}": getattr(weights.matrix, part) for part in _MATRIX_PARTS}
            arrays[f"{name}_mean_length"] = np.array([weights.mean_length])
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], counts_name: str = "") -> Self:
        """Its counts are those of its own videos."""
        terms, first_passages = arrays["terms"], arrays["first_passages"]

        def weights(name: str, width: int) -> Weights:
            matrix = sparse.csr_matrix(tuple(arrays[f"{name}_{part}"] for part in _MATRIX_PARTS), (len(terms), width))
            (mean_length,) = arrays[f"{name}_mean_length"]
            return Weights(matrix, np.diff(matrix.indptr), width, mean_length)

        passage_count, video_count = first_passages[-1], len(first_passages) - 1
        return cls(terms, weights("passage", passage_count), weights("video", video_count), first_passages, counts_name)

    def rows_of(self, checksums: np.ndarray) -> np.ndarray:
        """-1 for a term that no video has."""
        if not len(self.terms):
            return np.full(len(checksums), -1)
        rows = np.searchsorted(self.terms, checksums).clip(max=len(self.terms) - 1)
        return np.where(self.terms[rows] == checksums, rows, -1)


class Bm25Queries:
    """Some questions against an index. Each score is scaled by its question's own weight, so that all compare."""

    def __init__(self, index: Bm25Index, exercises: Sequence[ExerciseContent]) -> None:
        asked = [checksums(stems_asked(exercise)) for exercise in exercises]
        self._first_passages = index.first_passages
        self.passages_per_video = index.passages.counted_documents / max(index.videos.counted_documents, 1)
        self.distinct_stems = [set(stems.tolist()) for stems in asked]
        self.stem_counts = np.array([len(stems) for stems in self.distinct_stems])
        stems, pairs = _Asked(index, asked), _Asked(index, [_pairs(each) for each in asked])
        used = np.union1d(stems.known_rows, pairs.known_rows)
        self._passages = index.passages.matrix[used].T.tocsr()
        self._videos = index.videos.matrix[used].T.tocsr()
        in_passages = stems.scaled(index.passages) + PAIR_WEIGHT * pairs.scaled(index.passages)
        # In order of term, a sum's last digit does not depend on the other questions.
        self._for_passages = in_passages[:, used].sorted_indices()
        self._for_videos = stems.scaled(index.videos)[:, used].sorted_indices()
        self._last_asked: tuple[list[int], sparse.csr_matrix] = [], None

    def in_passages(self, video: int, questions: list[int]) -> np.ndarray:
        """Shaped (questions, the video's passages)."""
        own = self._passages[self._first_passages[video] : self._first_passages[video + 1]]
        if questions != self._last_asked[0]:  # a search asks the same of every video
            self._last_asked = questions, self._for_passages[questions].T.tocsr()
        return (own @ self._last_asked[1]).toarray().T

    def in_best_passages(self, videos: np.ndarray, questions: np.ndarray) -> np.ndarray:
        """Shaped (videos, questions)."""
        best = np.zeros((len(questions), len(videos)), np.float32)
        if len(questions):
            own_passages, edges = _passages_of(self._first_passages, videos)
            passages = self._passages[own_passages].T.tocsr()
            block_count = 1 + len(questions) * len(own_passages) // CELLS_PER_BLOCK
            for rows in np.array_split(np.arange(len(questions)), block_count):
                by_passage = (self._for_passages[questions[rows]] @ passages).toarray()
                best[rows] = np.maximum.reduceat(by_passage, edges[:-1], axis=1)
        return best.T

    def in_whole_videos(self, videos: np.ndarray, questions: np.ndarray) -> np.ndarray:
        """Shaped (videos, questions)."""
        return (self._for_videos[questions] @ self._videos[videos].T).toarray().T


class _Asked:
    """The distinct terms of some questions, all in one run."""

    def __init__(self, index: Bm25Index, questions: Sequence[np.ndarray]) -> None:
        self._count = len(questions)
        owners = np.arange(self._count).repeat([len(terms) for terms in questions])
        cells = np.sort(owners * _CHECKSUMS + np.concatenate(questions))
        self._owners, terms = np.divmod(cells[np.diff(cells, prepend=-1) > 0], _CHECKSUMS)
        self._rows = index.rows_of(terms.astype(np.uint32))
        self._is_known = self._rows >= 0
        self.known_rows = self._rows[self._is_known]

    def scaled(self, weights: Weights) -> sparse.csr_matrix:
        """A row for each question. A term that no video has counts against it, as the rarest would."""
        rarities = weights.rarities(weights.for_terms(self._rows).frequencies)
        lengths = np.sqrt(np.bincount(self._owners, rarities**2, self._count))
        owners = self._owners[self._is_known]
        shape = self._count, len(weights.frequencies)
        return sparse.csr_matrix((1 / lengths[owners], (owners, self.known_rows)), shape, np.float32)


def checksums(terms: Iterable[str]) -> np.ndarray:
    return np.fromiter(map(zlib.crc32, map(str.encode, terms)), np.uint32)


def _passages_of(first_passages: np.ndarray, videos: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The passages of these videos, and where each video's begin among them."""
    counts = np.diff(first_passages)[videos]
    return runs(first_passages[videos], counts), np.concatenate([[0], counts.cumsum()])


def _passage_terms(transcript: Transcript, said: np.ndarray) -> list[np.ndarray]:
    analyser, pairs = analyser_for(transcript.language), _pairs(said)
    stems_before = transcript.stems_before.tolist()
    boards = {board: checksums(analyser.stems(board)) for board in set(transcript.boards)}
    passages = []
    for span in transcript.passages:
        first, end = stems_before[span.first], stems_before[span.end]
        written = (boards[board] for board in transcript.boards_in(span))
        passages.append(np.concatenate([said[first:end], pairs[first : max(first, end - 1)], *written]))
    return passages


def _video_terms(transcript: Transcript, said: np.ndarray) -> np.ndarray:
    analyser = analyser_for(transcript.language)
    boards = analyser.stems(" ".join(dict.fromkeys(transcript.boards)))
    return np.concatenate([said, checksums(analyser.stems(transcript.title) * TITLE_REPEATS + boards)])


def _pairs(stems: np.ndarray) -> np.ndarray:
    return stems[:-1] * PAIR_MULTIPLIER + stems[1:]
