"""What either engine hears, and whether to believe it."""

from typing import NamedTuple

from venet.captions.cues import has_speech
from venet.speech.voice import Span
from venet.text.words import split_words

# Whisper's own limits for "probably not speech" and "stuck in a loop".
NO_SPEECH_PROBABILITY = 0.6
LOOP_COMPRESSION_RATIO = 2.4
# Whisper is sure of real words even where it doubts that there is speech, and unsure of the ones that it invents.
SURE_LOG_PROBABILITY = -0.5
GUESS_LOG_PROBABILITY = -1.5
MOST_WORDS_PER_SECOND, MOST_CHARACTERS_PER_SECOND = 5, 22
UNHEARD_SECONDS = 2.5


class Phrase(NamedTuple):
    """A few words that Whisper heard, with its own measures of doubt."""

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
        """A drill is repetitive too, but a loop has more words than there was time to say."""
        seconds = max(self.end_seconds - self.start_seconds, 0.01)
        words_per_second, characters_per_second = len(split_words(self.text)) / seconds, len(self.text) / seconds
        is_too_fast = words_per_second > MOST_WORDS_PER_SECOND or characters_per_second > MOST_CHARACTERS_PER_SECOND
        return (self.is_repetitive and is_too_fast) or self.log_probability < GUESS_LOG_PROBABILITY

    @property
    def is_really_spoken(self) -> bool:
        is_doubted = self.no_speech_probability > NO_SPEECH_PROBABILITY and self.log_probability < SURE_LOG_PROBABILITY
        return has_speech([self.text]) and not is_doubted and not self.is_garbled


def unheard_rest(window: Span, phrases: list[Phrase]) -> Span | None:
    """When Whisper stops well before a window's end, it has left a sentence for the next window."""
    if phrases and window.start_seconds + 1 < phrases[-1].end_seconds < window.end_seconds - UNHEARD_SECONDS:
        return Span(phrases[-1].end_seconds, window.end_seconds)
    return None
