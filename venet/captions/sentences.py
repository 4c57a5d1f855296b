"""Captions as whole sentences with their times."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from more_itertools import split_after

from venet.captions.cues import Cue, spoken_lengths
from venet.text.words import sentence_ends, split_words

# Captions without punctuation are one long sentence. That is cut into parts of about the usual length.
LONGEST_WORDS = 60
USUAL_WORDS = 22
SHORTEST_PART_WORDS = 8
# What a cut in a long sentence is worth, in words by which the part may miss the usual length.
COMMA_WORTH = 10
CUE_END_WORTH = 7
PAUSE_WORTH_PER_SECOND = 10
LONGEST_PAUSE_SECONDS = 2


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
    """The sentences of cues that are in order of time. Each word is in one of them."""
    sentences = split_after(_pieces(cues, language), lambda piece: piece.ends_sentence)
    return [part for pieces in sentences for part in _in_parts(pieces)]


def sentence_rows(cue_rows: Sequence[Mapping[str, Any]], language: str | None) -> list[dict[str, Any]]:
    """The sentences of one video as rows of a table, from the rows of its cues."""
    cues = [Cue(row["start_seconds"], row["end_seconds"], row["text"]) for row in cue_rows]
    return [sentence._asdict() for sentence in sentences_of(cues, language)]


def _pieces(cues: Sequence[Cue], language: str | None) -> Iterator[_Piece]:
    """The cues, divided where sentences end. A cue's characters share its time evenly."""
    ends = sentence_ends("".join(f"{cue.text} " for cue in cues), language)
    offset = 0
    for cue, seconds in zip(cues, spoken_lengths(cues), strict=True):
        length = len(cue.text)
        next_offset = offset + length + 1
        ends_within = ends[bisect_right(ends, offset) : bisect_right(ends, next_offset)]
        own_ends = {min(end - offset, length) for end in ends_within}
        for first, last in pairwise(sorted({0, length, *own_ends})):
            text = cue.text[first:last] + (" " if last == length else "")
            start, end = (cue.start_seconds + seconds * position / length for position in (first, last))
            if words := split_words(text):
                yield _Piece(start, end, words, ends_sentence=last in own_ends)
        offset = next_offset


def _in_parts(pieces: list[_Piece]) -> Iterator[Sentence]:
    if sum(len(piece.words) for piece in pieces) <= LONGEST_WORDS:
        yield _joined(pieces)
        return
    words, worths = _single_words(pieces)
    first = 0
    while len(words) - first > LONGEST_WORDS:
        lengths = range(SHORTEST_PART_WORDS, LONGEST_WORDS - SHORTEST_PART_WORDS)
        totals = {length: worths[first + length - 1] - abs(length - USUAL_WORDS) for length in lengths}
        end = first + max(totals, key=totals.__getitem__)
        yield _joined(words[first:end])
        first = end
    yield _joined(words[first:])


def _single_words(pieces: list[_Piece]) -> tuple[list[_Piece], list[float]]:
    """A piece for each word, and the worth of a cut after it."""
    words, worths = [], []
    for piece, following in zip(pieces, [*pieces[1:], pieces[-1]], strict=True):
        step = (piece.end_seconds - piece.start_seconds) / len(piece.words)
        for position, word in enumerate(piece.words):
            start = piece.start_seconds + position * step
            words.append(_Piece(start, start + step, [word], ends_sentence=False))
            worths.append(float(COMMA_WORTH if word.rstrip().endswith((",", ";", "，", "、")) else 0))
        pause = min(max(following.start_seconds - piece.end_seconds, 0), LONGEST_PAUSE_SECONDS)
        worths[-1] += CUE_END_WORTH + PAUSE_WORTH_PER_SECOND * pause
    return words, worths


def _joined(pieces: list[_Piece]) -> Sentence:
    words = [word for piece in pieces for word in piece.words]
    start, end = round(pieces[0].start_seconds, 3), round(pieces[-1].end_seconds, 3)
    return Sentence(start, end, "".join(words).strip(), len(words))
