"""What either engine hears, and whether to believe it."""

from typing import NamedTuple

from venet.captions.cues import has_speech

# Whisper's own limits for "probably not speech" and "stuck in a loop".
NO_SPEECH_PROBABILITY = 0.6
LOOP_COMPRESSION_RATIO = 2.4
# Whisper is sure of real words even where it doubts that there is speech, and unsure of the ones that it invents.
SURE_LOG_PROBABILITY = -0.5
GUESS_LOG_PROBABILITY = -1.5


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
