"""Captions as whole sentences with their times."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from more_itertools import split_after

from venet.captions.cues import Cue
from venet.text.words import split_words

LONGEST_WORDS, USUAL_WORDS, SHORTEST_PART_WORDS = 60, 22, 8
"""Captions without punctuation are one long sentence. That is cut into parts of the usual length."""
# What a place to cut a long sentence is worth, in words by which the part may miss the usual length.
COMMA_WORTH, CUE_END_WORTH, PAUSE_WORTH_PER_SECOND, LONGEST_PAUSE_SECONDS = 10, 7, 10, 2

_SENTENCE_END = re.compile(
    r"""(?:(?<!\b(?:Mr|Ms|Dr|St|vs))(?<!\b(?:Mrs|e\.g|i\.e))[.?!؟।]["'”’)\]]*(?:\s+|$)|[。！？]["'”’）]*\s*)"""
)


class Sentence(NamedTuple):
    """One sentence of a video, and when it is said."""

    start_seconds: float
    end_seconds: float
    text: str
    word_count: int


class _Piece(NamedTuple):
    """The words that one cue and one sentence have in common. Each word keeps the space after it."""

    start_seconds: float
    end_seconds: float
    words: list[str]
    ends_sentence: bool


def sentences_of(cues: Sequence[Cue], language: str | None = None) -> list[Sentence]:
    """Each word is in one sentence. The cues are in order of time."""
    sentences = split_after(_pieces(cues), lambda piece: piece.ends_sentence)
    return [part for pieces in sentences for part in _in_parts(pieces)]


def sentence_rows(cue_rows: Sequence[Mapping[str, Any]], language: str | None) -> list[dict[str, Any]]:
    """The same for the rows of a table."""
    cues = [Cue(row["start_seconds"], row["end_seconds"], row["text"]) for row in cue_rows]
    return [sentence._asdict() for sentence in sentences_of(cues, language)]


def _pieces(cues: Sequence[Cue]) -> Iterator[_Piece]:
    """A cue's characters share its time evenly. Its speech is over when the next cue starts."""
    next_starts = [*(cue.start_seconds for cue in cues[1:]), float("inf")]
    for cue, next_start in zip(cues, next_starts, strict=False):
        seconds = min(cue.end_seconds, next_start) - cue.start_seconds
        sentence_ends = {match.end() for match in _SENTENCE_END.finditer(cue.text)}
        for first, last in pairwise(sorted({0, len(cue.text), *sentence_ends})):
            text = cue.text[first:last] + (" " if last == len(cue.text) else "")
            start, end = (cue.start_seconds + seconds * place / len(cue.text) for place in (first, last))
            if words := split_words(text):
                yield _Piece(start, end, words, ends_sentence=last in sentence_ends)


def _in_parts(pieces: list[_Piece]) -> Iterator[Sentence]:
    if sum(len(piece.words) for piece in pieces) <= LONGEST_WORDS:
        yield _joined(pieces)
        return
    words, worths = _single_words(pieces)
    first = 0
    while len(words) - first > LONGEST_WORDS:
        lengths = range(SHORTEST_PART_WORDS, LONGEST_WORDS - SHORTEST_PART_WORDS)
        merits = {length: worths[first + length - 1] - abs(length - USUAL_WORDS) for length in lengths}
        end = first + max(merits, key=merits.__getitem__)
        yield _joined(words[first:end])
        first = end
    yield _joined(words[first:])


def _single_words(pieces: list[_Piece]) -> tuple[list[_Piece], list[float]]:
    """A piece for each word, and the worth of a cut after it."""
    words, worths = [], []
    for piece, following in zip(pieces, [*pieces[1:], pieces[-1]], strict=True):
        step = (piece.end_seconds - piece.start_seconds) / len(piece.words)
        for place, word in enumerate(piece.words):
            start = piece.start_seconds + place * step
            words.append(_Piece(start, start + step, [word], ends_sentence=False))
            worths.append(float(COMMA_WORTH if word.rstrip().endswith((",", ";", "，", "、")) else 0))
        pause = min(max(following.start_seconds - piece.end_seconds, 0), LONGEST_PAUSE_SECONDS)
        worths[-1] += CUE_END_WORTH + PAUSE_WORTH_PER_SECOND * pause
    return words, worths


def _joined(pieces: list[_Piece]) -> Sentence:
    words = [word for piece in pieces for word in piece.words]
    start, end = round(pieces[0].start_seconds, 3), round(pieces[-1].end_seconds, 3)
    return Sentence(start, end, "".join(words).strip(), len(words))
