"""What either engine hears, and whether to believe it."""

from typing import NamedTuple

from venet.captions.cues import has_speech
from venet.speech.voice import Span

# Whisper's own limits for "probably not speech" and "stuck in a loop".
NO_SPEECH_PROBABILITY = 0.6
LOOP_COMPRESSION_RATIO = 2.4
# Whisper is sure of real words even where it doubts that there is speech, and unsure of the ones that it invents.
SURE_LOG_PROBABILITY = -0.5
GUESS_LOG_PROBABILITY = -1.5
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
    def is_garbled(self) -> bool:
        return self.compression_ratio > LOOP_COMPRESSION_RATIO or self.log_probability < GUESS_LOG_PROBABILITY

    @property
    def is_really_spoken(self) -> bool:
        is_doubted = self.no_speech_probability > NO_SPEECH_PROBABILITY and self.log_probability < SURE_LOG_PROBABILITY
        return has_speech([self.text]) and not is_doubted and not self.is_garbled


def _unheard_rest(window: Span, phrases: list[Phrase]) -> Span | None:
    """When Whisper stops well before a window's end, it has left a sentence for the next window."""
    if phrases and window.start_seconds + 1 < phrases[-1].end_seconds < window.end_seconds - UNHEARD_SECONDS:
        return Span(phrases[-1].end_seconds, window.end_seconds)
    return None
