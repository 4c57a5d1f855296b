"""Plain transcripts: untimed, or with a clock time at the start of lines."""

import re
from collections.abc import Sequence
from itertools import pairwise

from venet.captions.cues import Cue, tidy_cues
from venet.text.values import parse_seconds
from venet.text.words import ends_sentence, split_words

WORDS_PER_SECOND = 2.5
MAX_CUE_WORDS = 30
LINE_TIME = re.compile(r"^[ \t]*[\[(]?(\d{1,3}(?::[0-5]\d){1,2})[\])]?(?=\s)", re.MULTILINE)


def parse_stamped_lines(text: str) -> list[Cue] | None:
    """A transcript copied from a player's side panel. None when the text is not one."""
    stamps = list(LINE_TIME.finditer(text))
    starts = [parse_seconds(stamp[1]) or 0.0 for stamp in stamps]
    line_count = sum(bool(line.strip()) for line in text.split("\n"))
    if len(stamps) < max(2, line_count / 4) or starts != sorted(starts):
        return None
    texts = [text[stamp.end() : after.start()] for stamp, after in pairwise(stamps)] + [text[stamps[-1].end() :]]
    ends = [*starts[1:], starts[-1] + len(split_words(texts[-1])) / WORDS_PER_SECOND]
    return [Cue(*cue) for cue in zip(starts, ends, texts, strict=True)]


def spread(transcript: str, duration_seconds: float | None) -> list[Cue]:
    """One cue a sentence, at an even pace over the duration, or at a usual pace when that is unknown."""
    words = split_words(transcript)
    if not words:
        return []
    seconds_per_word = duration_seconds / len(words) if duration_seconds else 1 / WORDS_PER_SECOND
    return tidy_cues(
        Cue(first * seconds_per_word, end * seconds_per_word, "".join(words[first:end]).strip())
        for first, end in pairwise(_cue_edges(words))
    )


def _cue_edges(words: Sequence[str]) -> list[int]:
    edges = [0]
    for count, word in enumerate(words, 1):
        if ends_sentence(word) or count - edges[-1] == MAX_CUE_WORDS or count == len(words):
            edges.append(count)
    return edges
