"""Captions that show the same words in several cues: a highlight that moves, or text that rolls, grows or slides."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from more_itertools import split_when

from venet.captions.cues import MARKUP, Cue

_LONGEST_GAP_SECONDS = 2.0
_LEAST_SLIDING_WORDS = 3
_MOST_SHOWN_WORDS = 60
_LEAST_REPEATING_CUES = 3
# Marks of YouTube's automatic captions: a cue that holds the lines for an instant, and a time on each word.
_HOLD_CUE_SECONDS = 0.02
_WORD_TIME = re.compile(r"<[\d:.,]+><c>")


def without_copies(cues: Sequence[Cue]) -> Iterator[Cue]:
    """Each cue once. A stream that comes in pieces has a cue in each piece that the cue touches."""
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
    first = run[0]
    has_moved = False
    for before, cue in pairwise(run):
        if has_moved and cue.text == markings[0]:
            yield first, before
            first = cue
            has_moved = False
        has_moved = has_moved or (cue.text != markings[0] and bool(MARKUP.search(cue.text)))
    yield first, run[-1]


def without_rolled_lines(cues: Sequence[Cue], lines: list[list[str]]) -> list[list[str]]:
    """Each cue's new lines. Rolling captions show a line again in the next cues, as it moves up the screen.

    Other captions are left alone, because people do say the same thing twice.
    """
    carried = [0, *(_carried_lines(before, after) for before, after in pairwise(lines))][: len(lines)]
    has_hold_cues = any(
        count and 0 < cue.end_seconds - cue.start_seconds <= _HOLD_CUE_SECONDS
        for cue, count in zip(cues, carried, strict=True)
    )
    scrolled = sum(0 < count < len(shown) for shown, count in zip(lines, carried, strict=True))
    could_scroll = sum(len(shown) > 1 for shown in lines)
    is_automatic = any(_WORD_TIME.search(cue.text) for cue in cues)
    if is_automatic or scrolled >= max(1 if has_hold_cues else 2, could_scroll // 2):
        return [shown[count:] for shown, count in zip(lines, carried, strict=True)]
    return lines


def _carried_lines(before: list[str], after: list[str]) -> int:
    most = min(len(before), len(after), 4)  # no player shows more lines
    return next((count for count in range(most, 0, -1) if before[-count:] == after[:count]), 0)


def without_carried_words(cues: list[Cue]) -> list[Cue]:
    """The cues with only their new words, if most open with the end of the one before.

    Live captions send the line again with each new word, and drop words from its start when it is full.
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
