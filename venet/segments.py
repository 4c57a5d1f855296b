"""Cutting a video's captions at its scene changes, and cutting long scenes where the subject changes."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from venet.captions.cues import Cue
from venet.captions.sentences import Sentence
from venet.text.words import ends_sentence, split_words
from venet.topics import topic_cuts
from venet.video.scenes import Scene

TextSplitter = Callable[[Sequence[str], Sequence[int], int], list[int]]


class Segment(NamedTuple):
    """A part of a video with one scene and one subject. `boundary` says why it starts where it does."""

    start_seconds: float
    end_seconds: float
    boundary: str
    text: str
    keyframe_path: str | None


class _Word(NamedTuple):
    """One word of the captions, and about when it is said."""

    start_seconds: float
    middle_seconds: float
    text: str
    ends_cue: bool


def build_segments(
    cues: Sequence[Cue],
    sentences: Sequence[Sentence],
    scenes: Sequence[Scene],
    duration_seconds: float,
    words_per_segment: int,
    split: TextSplitter = topic_cuts,
) -> list[Segment]:
    """Segments that cover the video without gaps and hold each word once. The first scene starts at 0."""
    words = _timed_words(cues)
    middles = [word.middle_seconds for word in words]
    firsts = [0, *(bisect_left(middles, scene.start_seconds) for scene in scenes[1:]), len(words)]
    ends = [*(scene.start_seconds for scene in scenes[1:]), duration_seconds]
    segments: list[Segment] = []
    for scene, end, (first, last) in zip(scenes, ends, pairwise(firsts), strict=True):
        spoken = words[first:last]
        cuts = split([word.text for word in spoken], [*map(_abruptness, spoken)], words_per_segment)
        boundary = "visual" if segments else "start"
        for start_seconds, end_seconds, part in _parts(spoken, cuts, scene.start_seconds, end):
            text = "".join(word.text for word in part).strip()
            segments.append(Segment(start_seconds, end_seconds, boundary, text, scene.keyframe_path))
            boundary = "topic"
    return segments


def _parts(words: list[_Word], cuts: list[int], start: float, end: float) -> Iterator[tuple[float, float, list[_Word]]]:
    """The start, end and words of each part of a scene. A cut that would leave a part no time is not made."""
    first = 0
    for cut in cuts:
        seconds = round(words[cut].start_seconds, 3)
        if start < seconds < end:
            yield start, seconds, words[first:cut]
            start, first = seconds, cut
    yield start, end, words[first:]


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


def _abruptness(word_before_cut: _Word) -> int:
    return 0 if ends_sentence(word_before_cut.text) else 1 if word_before_cut.ends_cue else 2
