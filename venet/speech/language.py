"""The language in which to transcribe."""

from collections import Counter
from collections.abc import Mapping, Sequence

from venet.speech.voice import Span

WINDOWS_TO_FIND_LANGUAGE = 8
_SURE_SHARE, _RULED_OUT_SHARE = 0.8, 0.02


def spoken_language(windows: Sequence[Span], chances: Sequence[Mapping[str, float]], expected: str | None) -> str:
    """Each window votes, by its length. Whisper confuses related languages, so the expected one wins when in doubt."""
    votes: Counter[str] = Counter()
    for window, its_chances in zip(windows, chances, strict=True):
        seconds = window.end_seconds - window.start_seconds
        votes.update({language: chance * seconds for language, chance in its_chances.items()})
    winner = max(votes, key=votes.__getitem__)
    if expected is None:
        return winner
    is_sure = votes[winner] >= _SURE_SHARE * votes.total() and votes[expected] <= _RULED_OUT_SHARE * votes.total()
    return winner if is_sure else expected
