"""Captions that show the same words in several cues: a highlight that moves, or text that grows or slides."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from more_itertools import split_when

from venet.captions.cues import MARKUP, Cue

_LONGEST_GAP_SECONDS = 2.0
_LEAST_SLIDING_WORDS, _MOST_SHOWN_WORDS = 3, 60
_LEAST_REPEATING_CUES = 3


def without_copies(cues: Sequence[Cue]) -> Iterator[Cue]:
    """A stream that comes in pieces has a cue in each piece that the cue touches."""
    seen = set()
    for cue in cues:
        if cue not in seen or cue.start_seconds == cue.end_seconds:
            seen.add(cue)
            yield cue


def without_highlights(cues: Sequence[Cue], lines: Sequence[list[str]]) -> tuple[list[Cue], list[list[str]]]:
    """One cue for each sentence that is shown again with every word in turn marked. `cues` still have their markup."""

    def is_new(earlier: int, later: int) -> bool:
        gap = cues[later].start_seconds - cues[earlier].end_seconds
        return lines[earlier] != lines[later] or gap > _LONGEST_GAP_SECONDS

    kept_cues, kept_lines = [], []
    for run in split_when(range(len(cues)), is_new):
        for first, last in _sayings([cues[index] for index in run]):
            kept_cues.append(first._replace(end_seconds=last.end_seconds))
            kept_lines.append(lines[run[0]])
    return kept_cues, kept_lines


def _sayings(run: list[Cue]) -> Iterator[tuple[Cue, Cue]]:
    """The first and last cue of each time that the words are said. The highlight starts over when they are repeated."""
    markings = [cue.text for cue in run if MARKUP.search(cue.text)]
    if len(set(markings)) < 2:
        yield from ((cue, cue) for cue in run)
        return
    first, has_moved = run[0], False
    for before, cue in pairwise(run):
        if has_moved and cue.text == markings[0]:
            yield first, before
            first, has_moved = cue, False
        has_moved = has_moved or (cue.text != markings[0] and bool(MARKUP.search(cue.text)))
    yield first, run[-1]


def without_carried_words(cues: list[Cue]) -> list[Cue]:
    """Live captions send the line again with each new word, and drop words from its start when it is full.

    Most cues of such a file open with the end of the one before. Other files are left alone.
    """
    carried = [0, *(_carried_length(before, cue) for before, cue in pairwise(cues))][: len(cues)]
    repeating_count = sum(0 < length < len(cue.text) for cue, length in zip(cues, carried, strict=True))
    if repeating_count < max(_LEAST_REPEATING_CUES, len(cues) / 2):
        return cues
    kept: list[Cue] = []
    for index, (cue, length) in enumerate(zip(cues, carried, strict=True)):
        new_text = cue.text[length:]
        has_grown = length and length == len(cues[index - 1].text)
        if has_grown:
            kept[-1] = Cue(kept[-1].start_seconds, cue.end_seconds, kept[-1].text + new_text)
        else:
            kept.append(cue._replace(text=new_text.strip()))
    return kept


def _carried_length(before: Cue, cue: Cue) -> int:
    """How many characters at the start of the cue were the end of the one before."""
    if cue.start_seconds - before.end_seconds > _LONGEST_GAP_SECONDS:
        return 0
    if cue.text.startswith(before.text):
        return len(before.text)
    words = before.text.rsplit(" ", _MOST_SHOWN_WORDS)
    first_word = cue.text.partition(" ")[0]
    for start in range(1, len(words) - _LEAST_SLIDING_WORDS + 1):
        if words[start] == first_word and cue.text.startswith(ending := " ".join(words[start:]) + " "):
            return len(ending)
    return 0
