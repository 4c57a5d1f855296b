"""Telling a drill from a loop of the recogniser. Both read alike, but only one is in the sound."""

from collections.abc import Callable, Iterator

import numpy as np

from venet.speech.phrases import Phrase
from venet.speech.voice import Span, voiced_phrases, voiced_spans
from venet.text.words import split_words

PIECE_SECONDS = 3.5
"""With pieces of 8 seconds, Whisper still loses about half of the repeats."""
LONG_PHRASE_SECONDS = 8
FEWEST_WORDS_PER_VOICED_SECOND = 0.7


def may_be_repeated(phrase: Phrase, samples: np.ndarray) -> bool:
    """Whisper miscounts repeats in both ways: it goes on after they end, or it writes a long run of them once."""
    if phrase.is_repetitive:
        return True
    span = Span(phrase.start_seconds, phrase.end_seconds)
    slowest_seconds = max(len(split_words(phrase.text)) / FEWEST_WORDS_PER_VOICED_SECOND, LONG_PHRASE_SECONDS)
    if span.end_seconds - span.start_seconds <= slowest_seconds:
        return False
    return sum(end - start for start, end in voiced_phrases(span.of(samples))) > slowest_seconds


def hear_in_pieces(
    samples: np.ndarray,
    span: Span,
    hear: Callable[[Span], list[Phrase]],
    last_try: Callable[[Span], list[Phrase]],
) -> Iterator[Phrase]:
    """Each short piece is heard by itself, so words come back only as often as they are said.

    `last_try` discourages repeats. It would lose those of a drill, so it gets only the pieces that still loop.
    """
    for start, end in voiced_spans(span.of(samples), PIECE_SECONDS):
        piece = Span(span.start_seconds + start, span.start_seconds + end)
        phrases = hear(piece)
        yield from last_try(piece) if any(phrase.is_garbled for phrase in phrases) else phrases
