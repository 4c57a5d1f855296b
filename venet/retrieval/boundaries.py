"""How teachers talk: what opens an explanation, and what carries one on."""

import re
from itertools import pairwise

import numpy as np

from venet.retrieval.transcript import Transcript, span_sums
from venet.text.words import ends_sentence
from venet.vectors import unit

_LEAD_IN = r"(?:(?:ok(?:ay)?|all right|alright|so|and|but|well)[,.]? )*"
_OPENS = re.compile(
    _LEAD_IN + r"(?:now|next|let's|let us|first|second|third|finally|another|to|if you|once|say|suppose|what if"
    r"|what about|how|there are|one (?:way|thing|of)|we(?:'re| are) (?:asked|told)"
    r"|maintenant|ensuite|voyons|ahora|veamos|agora|jetzt|nun)\b|现在|接下来|首先|让我们",
    re.IGNORECASE,
)
_CARRIES_ON = re.compile(
    r"(?:and|or|then|because|which|that|this|these|those|it|they|as you|notice|therefore|for example|otherwise|also"
    r"|so (?:that|it|this)|et|puis|cela|y|entonces|esto|und|dann)\b|然后|所以|因为|这",
    re.IGNORECASE,
)

# In log odds that an explanation starts at a line. The pause and the turn count by their standard deviation.
OPENER_WEIGHT, CARRYING_ON_WEIGHT, PAUSE_WEIGHT, TURN_WEIGHT, NEW_BOARD_WEIGHT = 1.0, 1.0, 0.4, 0.5, 2.5
MID_SENTENCE_WEIGHT = 2.0
VIDEO_EDGE_ODDS = 1.0
TURN_WORDS = 35
"""The subject's turn is measured between this many words before a line and as many from it on."""
SHORTEST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.3, 3.0
LEAST_SPREAD = 0.1


def boundary_odds(transcript: Transcript, vectors: np.ndarray | None) -> np.ndarray:
    """For the gap before each line and for the video's end, the log odds that one explanation gives way to another."""
    odds = np.full(len(transcript) + 1, VIDEO_EDGE_ODDS)
    if len(transcript) == 1:
        return odds
    pauses = np.subtract(transcript.starts[1:], transcript.ends[:-1])
    odds[1:-1] = PAUSE_WEIGHT * _standardised(np.log(SHORTEST_PAUSE_SECONDS + pauses.clip(0, LONGEST_PAUSE_SECONDS)))
    is_new_board = np.array([before != after for before, after in pairwise(transcript.boards)])
    odds[1:-1] += np.array([*map(_wording_odds, transcript.texts[1:])]) + NEW_BOARD_WEIGHT * is_new_board
    odds[1:-1] -= [MID_SENTENCE_WEIGHT * (not ends_sentence(text)) for text in transcript.texts[:-1]]
    if vectors is not None:
        odds[1:-1] += TURN_WEIGHT * _standardised(_turns(transcript, vectors))
    return odds


def _wording_odds(text: str) -> float:
    text = text.replace("’", "'")
    if _OPENS.match(text):
        return OPENER_WEIGHT
    return -CARRYING_ON_WEIGHT if _CARRIES_ON.match(text) else 0.0


def _turns(transcript: Transcript, vectors: np.ndarray) -> np.ndarray:
    """How unlike the two sides of each gap are, once the video's own subject is taken from both."""
    before = transcript.words_before
    weighted = unit(vectors - vectors.mean(axis=0)) * np.sqrt(np.diff(before), dtype=np.float32)[:, None]
    gaps = np.arange(1, len(transcript))
    firsts = np.searchsorted(before, before[gaps] - TURN_WORDS).clip(max=gaps - 1)
    ends = np.searchsorted(before, before[gaps] + TURN_WORDS).clip(max=len(transcript))
    earlier, later = unit(span_sums(weighted, firsts, gaps)), unit(span_sums(weighted, gaps, ends))
    return -(earlier * later).sum(axis=1)


def _standardised(values: np.ndarray) -> np.ndarray:
    return (values - values.mean()) / max(values.std(), LEAST_SPREAD)
