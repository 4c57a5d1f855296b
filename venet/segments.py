"""Cutting a video's captions at its scene changes, and cutting long scenes by their text."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from venet.captions.cues import Cue
from venet.text.words import ends_sentence, split_words
from venet.video.scenes import Scene

# A cut may move by this share of a segment to reach the end of a sentence or of a cue.
CUT_LEEWAY = 0.3


class Segment(NamedTuple):
    start_seconds: float
    end_seconds: float
    boundary: str
    text: str
    keyframe_path: str | None


class _Word(NamedTuple):
    start_seconds: float
    middle_seconds: float
    text: str
    ends_cue: bool


def build_segments(
    cues: Sequence[Cue], scenes: Sequence[Scene], duration_seconds: float, words_per_segment: int
) -> list[Segment]:
    """Segments that cover the video without gaps and hold each word once. The first scene starts at 0."""
    words = _timed_words(cues)
    middles = [word.middle_seconds for word in words]
    firsts = [0, *(bisect_left(middles, scene.start_seconds) for scene in scenes[1:]), len(words)]
    ends = [*(scene.start_seconds for scene in scenes[1:]), duration_seconds]
    segments: list[Segment] = []
    for scene, end, (first, last) in zip(scenes, ends, pairwise(firsts), strict=True):
        spoken = words[first:last]
        edges, times = [0], [scene.start_seconds]
        for cut in _text_cuts(spoken, words_per_segment):
            if times[-1] < (time := round(spoken[cut].start_seconds, 3)) < end:
                edges.append(cut)
                times.append(time)
        for (low, high), span in zip(pairwise([*edges, len(spoken)]), pairwise([*times, end]), strict=True):
            boundary = "topic" if low else "visual" if segments else "start"
            text = "".join(word.text for word in spoken[low:high]).strip()
            segments.append(Segment(*span, boundary, text, scene.keyframe_path))
    return segments


def _timed_words(cues: Sequence[Cue]) -> list[_Word]:
    """A cue's words share its time evenly. Its speech is over when the next cue starts, even if it stays on screen."""
    words = []
    for index, cue in enumerate(cues):
        end = min(cue.end_seconds, cues[index + 1].start_seconds) if index + 1 < len(cues) else cue.end_seconds
        texts = split_words(cue.text + " ")
        step = (end - cue.start_seconds) / max(1, len(texts))
        for position, text in enumerate(texts):
            start = cue.start_seconds + position * step
            words.append(_Word(start, start + step / 2, text, position == len(texts) - 1))
    return words


def _text_cuts(words: Sequence[_Word], words_per_segment: int) -> list[int]:
    """Indexes of the words that start a new segment."""
    count = round(len(words) / words_per_segment)
    leeway = int(CUT_LEEWAY * words_per_segment)
    cuts = []
    for part in range(1, count):
        even = round(part * len(words) / count)
        near = range(max(1, even - leeway), min(len(words), even + leeway + 1))
        cuts.append(min(near, key=lambda cut: (_abruptness(words[cut - 1]), abs(cut - even))))
    return cuts


def _abruptness(word_before_cut: _Word) -> int:
    return 0 if ends_sentence(word_before_cut.text) else 1 if word_before_cut.ends_cue else 2
