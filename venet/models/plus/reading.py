"""Reading an item: which texts stand for a video or an exercise, their vectors from the encoder, and their terms."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from more_itertools import sliced
from scipy import sparse

from venet.exercises.tokens import without_tex
from venet.models.content import ExerciseContent, VideoContent
from venet.models.texts import (
    QuestionTexts,
    any_sentences,
    board_words,
    for_encoder,
    for_matching_words,
    lines_by_segment,
)
from venet.neural.encoder import TextEncoder
from venet.progress import Progress, ignore_progress
from venet.text.analyser import stems_of
from venet.text.words import split_words
from venet.vectors import unit, unit_rows

VIDEOS_PER_STEP = 50
"""Only this many videos' sentence vectors are in memory at once."""

MAX_TERMS = 60_000
PAIR_WEIGHT = 0.6
MIN_DOCUMENTS, DOCUMENTS_PER_STEP = 5, 400
"""A rarer term tells one item from the rest and no more. A small course cannot ask for as many."""

MAX_REMEMBERED_TEXTS = 50_000
_stems_of = lru_cache(MAX_REMEMBERED_TEXTS)(stems_of)
"""A text is read to choose the terms, to learn from, to calibrate, and to be embedded."""


class Item(NamedTuple):
    """A title and the parts of a body. A video's segments come first among its parts."""

    title: str
    parts: list[str]
    title_vector: np.ndarray
    part_vectors: np.ndarray
    language: str

    @property
    def body_vector(self) -> np.ndarray:
        return unit(self.part_vectors.sum(axis=0))


class Terms:
    """A course's commonest terms, each with its weight. A term is a word's stem, or a pair of stems."""

    def __init__(self, terms: list[str], inverse_frequencies: np.ndarray) -> None:
        self.terms = terms
        self.inverse_frequencies = inverse_frequencies
        self._columns = {term: column for column, term in enumerate(terms)}

    @classmethod
    def commonest_in(cls, items: Iterable[Item]) -> Self:
        from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer  # a search does without it

        documents = (_terms([item.title, *item.parts], item.language) for item in items)
        counter = CountVectorizer(analyzer=lambda terms: ["", *terms], binary=True)  # never no term at all
        is_used = counter.fit_transform(documents)  # (documents, terms)
        frequencies = is_used.getnnz(axis=0)
        least = min(MIN_DOCUMENTS, 1 + is_used.shape[0] // DOCUMENTS_PER_STEP)
        commonest = np.argsort(-frequencies, kind="stable")[:MAX_TERMS]
        kept = commonest[frequencies[commonest] >= least]
        terms = counter.get_feature_names_out()[kept].tolist()
        inverse_frequencies = TfidfTransformer().fit(is_used).idf_[kept]
        weights = np.where([" " in term for term in terms], PAIR_WEIGHT, 1)
        return cls(terms, (weights * inverse_frequencies).astype(np.float32))

    def counts(self, texts: Iterable[str], languages: Iterable[str]) -> sparse.csr_matrix:
        columns: list[int] = []
        row_starts = [0]
        for terms in self._analysed(texts, languages):
            columns += [column for column in map(self._columns.get, terms) if column is not None]
            row_starts.append(len(columns))
        cells = np.ones(len(columns), np.float32), columns, row_starts
        counts = sparse.csr_matrix(cells, (len(row_starts) - 1, len(self.terms)))
        counts.sum_duplicates()
        return counts

    def weighted(self, counts: sparse.csr_matrix) -> sparse.csr_matrix:
        """TF-IDF rows of length 1."""
        weights = counts.astype(np.float32)
        weights.data = (np.log(weights.data) + 1) * self.inverse_frequencies[weights.indices]
        return unit_rows(weights)

    @staticmethod
    def _analysed(texts: Iterable[str], languages: Iterable[str]) -> Iterator[list[str]]:
        return (_terms([text], language) for text, language in zip(texts, languages, strict=True))


def read_videos(
    encoder: TextEncoder, videos: Sequence[VideoContent], progress: Progress = ignore_progress
) -> list[Item]:
    items: list[Item] = []
    for some in sliced(videos, VIDEOS_PER_STEP):
        vectors = iter(encoder.item_vectors([texts for video in some for texts in encoded_texts(video)]))
        for video in some:
            title, *parts = _video_texts(video)
            if any_sentences(video):
                rows = _from_sentences(video, line_vectors=next(vectors), other_vectors=next(vectors))
                title = title or parts[0]  # a lesson's opening says what it is about
            else:
                rows = next(vectors)
            items.append(Item(title, parts, rows[0], rows[1:], video.language))
        progress("reading videos", len(items), len(videos))
    return items


def read_exercises(
    encoder: TextEncoder, exercises: Sequence[ExerciseContent], speaks_tex: bool, progress: Progress = ignore_progress
) -> list[Item]:
    encoded = [for_encoder(each) if speaks_tex else _without_tex(each) for each in exercises]
    items = []
    for exercise, rows in zip(exercises, encoder.item_vectors(encoded, progress, "reading exercises"), strict=True):
        texts, language = for_matching_words(exercise)
        items.append(Item(texts.title, [texts.text, texts.hints], rows[0], rows[1:], language))
    return items


def encoded_texts(video: VideoContent) -> list[list[str]]:
    """What the encoder reads of a video. Its sentences are a list apart, since the matcher needs just those."""
    if not any_sentences(video):
        return [_video_texts(video)]
    lines = [line for lines in lines_by_segment(video) for line in lines]
    return [lines, [video.heading, *_description(video), *_boards(video)]]


def _without_tex(exercise: ExerciseContent) -> QuestionTexts:
    return QuestionTexts(exercise.title, exercise.plain.written, " ".join(map(without_tex, exercise.hints)))


def _video_texts(video: VideoContent) -> list[str]:
    """Its heading, each segment with its board, and its description."""
    texts = [f"{segment.text} {board_words(segment.board_text)}".strip() for segment in video.segments]
    return [video.heading, *(texts if any(texts) else video.segment_texts), *_description(video)]


def _description(video: VideoContent) -> list[str]:
    return [video.description] if video.title and video.description else []


def _boards(video: VideoContent) -> list[str]:
    return list(dict.fromkeys(board_words(each.board_text) for each in video.segments if each.board_text))


def _from_sentences(video: VideoContent, line_vectors: np.ndarray, other_vectors: np.ndarray) -> np.ndarray:
    """A vector for each of `_video_texts`. A segment's is the mean of its sentences' and its board's, by length."""
    heading, description, boards = np.split(other_vectors, [1, 1 + len(_description(video))])
    board_vectors = dict(zip(_boards(video), boards, strict=True))
    waiting = iter(line_vectors)
    segments = np.zeros((len(video.segments), line_vectors.shape[1]), np.float32)
    for total, segment, lines in zip(segments, video.segments, lines_by_segment(video), strict=True):
        vectors = [(line, next(waiting)) for line in lines]
        if segment.text and (board := board_words(segment.board_text)):
            vectors.append((board, board_vectors[board]))
        for text, vector in vectors:
            total += len(split_words(text)) * vector
    return np.vstack([heading, unit(segments), description])


def _terms(texts: Iterable[str], language: str) -> list[str]:
    stems = [stem for text in texts for stem in _stems_of(text, language)]
    return [*stems, *map(" ".join, pairwise(stems))]
