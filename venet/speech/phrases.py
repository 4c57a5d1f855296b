"""What the engines share: phrases and whether to believe them, the vote on the language, and drills.

A drill reads just like a loop of the recogniser, but only the drill is in the sound.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from venet.captions.cues import has_speech
from venet.speech.voice import Span, voiced_phrases, voiced_spans
from venet.text.words import split_words

# Whisper's own limits for "probably not speech" and "stuck in a loop".
NO_SPEECH_PROBABILITY = 0.6
LOOP_COMPRESSION_RATIO = 2.4
# Whisper is sure of real words even where it doubts that there is speech, and unsure of the ones that it invents.
SURE_LOG_PROBABILITY = -0.5
GUESS_LOG_PROBABILITY = -1.5
MOST_WORDS_PER_SECOND = 5
MOST_CHARACTERS_PER_SECOND = 22
UNTRANSCRIBED_SECONDS = 2.5

PIECE_SECONDS = 3.5
"""With pieces of 8 seconds, Whisper still loses about half of the repeats."""
LONG_PHRASE_SECONDS = 8
FEWEST_WORDS_PER_VOICED_SECOND = 0.7

WINDOWS_TO_FIND_LANGUAGE = 8
_SURE_SHARE = 0.8
_RULED_OUT_SHARE = 0.02


class Phrase(NamedTuple):
    """A few words that Whisper transcribed, with its own measures of doubt."""

    start_seconds: float
    end_seconds: float
    text: str
    language: str
    no_speech_probability: float
    log_probability: float
    compression_ratio: float

    @property
    def is_repetitive(self) -> bool:
        return self.compression_ratio > LOOP_COMPRESSION_RATIO

    @property
    def is_garbled(self) -> bool:
        """Whether it is a guess or a loop. A drill is repetitive too, but has time enough for its words."""
        seconds = max(self.end_seconds - self.start_seconds, 0.01)
        words_per_second, characters_per_second = len(split_words(self.text)) / seconds, len(self.text) / seconds
        is_too_fast = words_per_second > MOST_WORDS_PER_SECOND or characters_per_second > MOST_CHARACTERS_PER_SECOND
        return (self.is_repetitive and is_too_fast) or self.log_probability < GUESS_LOG_PROBABILITY

    @property
    def is_really_spoken(self) -> bool:
        is_doubted = self.no_speech_probability > NO_SPEECH_PROBABILITY and self.log_probability < SURE_LOG_PROBABILITY
        return has_speech([self.text]) and not is_doubted and not self.is_garbled


def untranscribed_rest(window: Span, phrases: list[Phrase]) -> Span | None:
    """What Whisper has left for the next window, when it stops well before the end of this one."""
    if phrases and window.start_seconds + 1 < phrases[-1].end_seconds < window.end_seconds - UNTRANSCRIBED_SECONDS:
        return Span(phrases[-1].end_seconds, window.end_seconds)
    return None


def may_be_repeated(phrase: Phrase, samples: np.ndarray) -> bool:
    """Whether it may hold repeats. Whisper goes on after they end, or it writes a long run of them once."""
    if phrase.is_repetitive:
        return True
    span = Span(phrase.start_seconds, phrase.end_seconds)
    slowest_seconds = max(len(split_words(phrase.text)) / FEWEST_WORDS_PER_VOICED_SECOND, LONG_PHRASE_SECONDS)
    if span.end_seconds - span.start_seconds <= slowest_seconds:
        return False
    return sum(end - start for start, end in voiced_phrases(span.of(samples))) > slowest_seconds


def transcribe_in_pieces(
    samples: np.ndarray,
    span: Span,
    transcribe: Callable[[Span], list[Phrase]],
    last_try: Callable[[Span], list[Phrase]],
) -> Iterator[Phrase]:
    """The phrases of each short piece by itself, so that words come back only as often as they are said.

    `last_try` discourages repeats. It would lose those of a drill, so it gets only the pieces that still loop.
    """
    for start, end in voiced_spans(span.of(samples), PIECE_SECONDS):
        piece = Span(span.start_seconds + start, span.start_seconds + end)
        phrases = transcribe(piece)
        yield from last_try(piece) if any(phrase.is_garbled for phrase in phrases) else phrases


def spoken_language(windows: Sequence[Span], chances: Sequence[Mapping[str, float]], expected: str | None) -> str:
    """The language that the windows vote for, each by its length.

    Whisper confuses related languages, so the expected one wins when in doubt.
    """
    votes: Counter[str] = Counter()
    for window, its_chances in zip(windows, chances, strict=True):
        seconds = window.end_seconds - window.start_seconds
        votes.update({language: chance * seconds for language, chance in its_chances.items()})
    winner = max(votes, key=votes.__getitem__)
    if expected is None:
        return winner
    is_sure = votes[winner] >= _SURE_SHARE * votes.total() and votes[expected] <= _RULED_OUT_SHARE * votes.total()
    return winner if is_sure else expected
