"""Plain transcripts: untimed, or with a time before each turn."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest

from venet.captions.cues import Cue, tidy_cues
from venet.captions.stamps import find_stamps
from venet.text.words import ends_sentence, split_words

WORDS_PER_SECOND = 2.5
MAX_CUE_WORDS = 30
# What meeting tools add to a transcript, and the tags at the top of an LRC file.
_TOOLS_OWN_LINES = re.compile(
    r"^(?:.{1,80} (?:started|stopped) transcription|[#* ]*(?:Transcription|Meeting) ended after [\d:]+.{0,9}"
    r"|\*?This editable transcript was computer generated.*|Transcribed by https://otter\.ai|\[[a-z]{2,6}:.*\]) *$",
    re.MULTILINE,
)
_BROKEN_RANGE = re.compile(r"^\[[^\]\n]{0,20}->.*", re.MULTILINE)
_OPENING_SECONDS = 30
"""When the first time is later than this, the text above it is speech and not a title."""
_LONGEST_TITLE_WORDS, _LONGEST_HEADING_WORDS = 20, 100


def parse_stamped_lines(text: str, skipped: list[str] | None = None) -> list[Cue] | None:
    """A transcript with times. None when the text is not one."""
    text, skipped = without_tools_lines(text), [] if skipped is None else skipped
    if not (stamps := find_stamps(text)):
        return None
    marks, cues = stamps.marks, []
    heading = text[: marks[0].position]
    heading_words = len(split_words(heading))
    if marks[0].start_seconds > _OPENING_SECONDS and heading_words > _LONGEST_TITLE_WORDS:
        cues.append(Cue(0.0, marks[0].start_seconds, heading))
    elif heading_words > _LONGEST_HEADING_WORDS:
        skipped.append("line 1")
    for mark, following in zip_longest(marks, marks[1:]):
        said = text[mark.end_position : following and following.position]
        if mark.end_seconds is not None:
            end = mark.end_seconds
            if broken := _BROKEN_RANGE.search(said):
                skipped += [f"the line {line.strip()[:40]!r}" for line in _BROKEN_RANGE.findall(said)]
                said = said[: broken.start()]
        elif following:
            end = max(mark.start_seconds, following.start_seconds)
        else:
            end = mark.start_seconds + len(split_words(said)) / WORDS_PER_SECOND
        cues.append(Cue(mark.start_seconds, end, said))
    return cues


def gives_times_of_day(text: str) -> bool:
    stamps = find_stamps(without_tools_lines(text))
    return bool(stamps and stamps.are_times_of_day)


def without_tools_lines(text: str) -> str:
    return _TOOLS_OWN_LINES.sub("", text)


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
