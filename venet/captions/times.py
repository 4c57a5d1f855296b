"""Holding cues' times against each other and against the video's length. What is plain is mended, the rest is said."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from more_itertools import triplewise

from venet.captions.cues import Cue, tidy_cues
from venet.captions.transcript import WORDS_PER_SECOND
from venet.text.values import clock
from venet.text.words import split_words

_HOUR = 3600
_FAR_SECONDS = 30
"""No caption stays this long while others come and go, or stands this far from its place in the file."""
_NEAR_THE_HOUR_SECONDS = 300
_FASTEST_WORDS_PER_SECOND = 100
_LEAST_WORDS_FOR_A_PACE = 8
_SLACK_SECONDS = 2.0
_SLACK_SHARE = 0.01
_LONGEST_WORDLESS_END_SECONDS = 120


class Checked(NamedTuple):
    """Cues after a check of their times."""

    cues: list[Cue]
    problem: str | None = None
    """What could not be mended for sure, with its remedy."""
    are_useless: bool = False
    """The times say nothing about this video, so only the words can serve."""


def check_against_each_other(cues: list[Cue]) -> Checked:
    """Takes the cues in the order of their file, and gives them in order of time."""
    cues = _turned_forwards(_with_hours(cues))
    backwards = [cue for cue in cues if cue.end_seconds < cue.start_seconds]
    tidy = tidy_cues(cues)
    if _have_no_room(tidy):
        problem = "its times leave no room for its words, so it was read as a transcript without times. Export it again"
        return Checked(cues, problem, are_useless=True)
    problems = []
    if backwards:
        problems.append(
            f"{len(backwards)} cue(s) end before they start, the first at {clock(max(0, backwards[0].start_seconds))}, "
            "and fit no place between their neighbours. Correct them"
        )
    if stray := _stray_cue(cues) or _second_start(cues, tidy):
        problems.append(
            f"its times are out of order at {clock(max(0, stray.start_seconds))}, so its cues were sorted by time. "
            "Correct the times, or split the file if it is for two videos"
        )
    return Checked(_with_ends(tidy), "; ".join(problems) or None)


def check_against_video(cues: Sequence[Cue], duration_seconds: float, is_measured: bool) -> Checked:
    """The cues fitted to the video's length. `is_measured` says that the media gave that length, and no typist."""
    latest = duration_seconds + max(_SLACK_SECONDS, _SLACK_SHARE * duration_seconds)
    first, last = cues[0].start_seconds, cues[-1].start_seconds
    whole_hours = first // _HOUR * _HOUR
    if last > latest >= last - whole_hours:  # an editor's timeline starts at 01:00:00, and a broadcaster's at 10:00:00
        cues = tidy_cues(Cue(start - whole_hours, end - whole_hours, text) for start, end, text in cues)
    if late_count := sum(cue.start_seconds > latest for cue in cues):
        are_useless = is_measured and late_count == len(cues)
        problem = (
            f"its times do not fit the video, which ends at {clock(duration_seconds)}: {late_count} of {len(cues)} "
            f"cue(s) start after that, the last at {clock(last)}"
            f"{', so it was read as a transcript without times' if are_useless else ''}. "
            "Check that the two belong together, and correct the times"
        )
        return Checked([*cues], problem, are_useless)
    cues = [_ending_by(cue, duration_seconds) if cue.end_seconds > latest else cue for cue in cues]
    end = max(cue.end_seconds for cue in cues)
    if is_measured and duration_seconds - end > max(end, _LONGEST_WORDLESS_END_SECONDS):
        problem = (
            f"its times end at {clock(end)}, and the video goes on until {clock(duration_seconds)}. "
            "Check that the file is whole, and that the two belong together"
        )
        return Checked(cues, problem)
    return Checked(cues)


def _ending_by(cue: Cue, seconds: float) -> Cue:
    return cue._replace(end_seconds=max(cue.start_seconds, seconds))


def _with_hours(cues: list[Cue]) -> list[Cue]:
    """The cues with the hours that a program left out, going on from 59:59 with 00:00."""
    if any(cue.start_seconds >= _HOUR for cue in cues):
        return cues
    mended = []
    hours = 0
    previous_start = 0.0
    for start, end, text in cues:
        hours += _starts_over(previous_start, start)
        end_hours = hours + _starts_over(start, end)
        mended.append(Cue(start + hours * _HOUR, end + end_hours * _HOUR, text))
        previous_start = start
    return mended


def _starts_over(earlier: float, later: float) -> bool:
    return earlier - later > _HOUR - _NEAR_THE_HOUR_SECONDS


def _turned_forwards(cues: list[Cue]) -> list[Cue]:
    """The cues with those mended that end before they start. A time is believed if it lies between the neighbours."""
    mended = cues[:]
    for index, (start, end, text) in enumerate(cues):
        if end >= start:
            continue
        before = mended[index - 1] if index else Cue(0.0, 0.0, "")
        latest = cues[index + 1].start_seconds if index + 1 < len(cues) else max(end, before.end_seconds) + _FAR_SECONDS
        start_fits = before.start_seconds <= start <= latest
        end_fits = end > 0 and before.end_seconds <= end <= latest
        if start_fits and end_fits:
            mended[index] = Cue(end, start, text)
        elif end_fits:
            mended[index] = Cue(max(before.end_seconds, end - _speaking_seconds(text)), end, text)
        elif start_fits:
            mended[index] = Cue(start, start, text)
    return mended


def _with_ends(cues: list[Cue]) -> list[Cue]:
    """The cues, with as long as it takes to say them for those that have no length or far outlast the next two."""
    starts = [*(cue.start_seconds for cue in cues), float("inf"), float("inf")]
    mended = []
    for cue, next_start, start_after_next in zip(cues, starts[1:], starts[2:], strict=False):
        if cue.end_seconds == cue.start_seconds or cue.end_seconds > start_after_next + _FAR_SECONDS:
            end = min(next_start, cue.start_seconds + _speaking_seconds(cue.text))
            cue = cue._replace(end_seconds=round(end, 3))
        mended.append(cue)
    return mended


def _speaking_seconds(text: str) -> float:
    return len(split_words(text)) / WORDS_PER_SECOND


def _have_no_room(cues: Sequence[Cue]) -> bool:
    """Whether nobody could speak so fast, as when every time is zero or seconds stand for milliseconds."""
    if len(cues) < 2:
        return False
    seconds = max(cue.end_seconds for cue in cues) - cues[0].start_seconds
    word_count = sum(cue.text.count(" ") + 1 for cue in cues)
    return not seconds or word_count >= max(_LEAST_WORDS_FOR_A_PACE, _FASTEST_WORDS_PER_SECOND * seconds)


def _stray_cue(cues: Sequence[Cue]) -> Cue | None:
    """The first cue that is far from two neighbours which are close to each other."""
    for before, cue, after in triplewise(cues):
        are_close = 0 <= after.start_seconds - before.start_seconds <= _FAR_SECONDS
        is_between = before.start_seconds - _FAR_SECONDS <= cue.start_seconds <= after.start_seconds + _FAR_SECONDS
        if are_close and not is_between:
            return cue
    return None


def _second_start(cues: Sequence[Cue], in_order: Sequence[Cue]) -> Cue | None:
    """Where the times go back and run over the same stretch again, as when two files were joined."""
    before_step_back = next((cue for cue, after in pairwise(cues) if after.start_seconds < cue.start_seconds), None)
    overlap_count = sum(after.start_seconds < cue.end_seconds for cue, after in pairwise(in_order))
    own_overlap_count = sum(cue.start_seconds <= after.start_seconds < cue.end_seconds for cue, after in pairwise(cues))
    return before_step_back if overlap_count - own_overlap_count >= 2 else None
