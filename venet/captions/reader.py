"""One way in for every caption format, and the steps from a file's cues to what is said."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from venet.captions import youtube
from venet.captions.cues import Cue, text_lines
from venet.captions.documents import document_text
from venet.captions.formats import NO_KNOWN_FORMAT, Parsed, parse
from venet.captions.repeats import without_carried_words, without_copies, without_highlights
from venet.captions.speakers import without_speakers
from venet.captions.times import check_against_each_other
from venet.captions.transcript import without_tools_lines
from venet.errors import InputError
from venet.text.decoding import read
from venet.text.encodings import UTF_8, WESTERN, Decoded

MAX_CAPTION_BYTES = 16_000_000
_MAX_CHARACTERS = 2_000_000
"""Of what is said. That is more than 24 hours of quick speech, which is the limit for media."""
MAX_CUES = 250_000
"""That is a cue for each word of those 24 hours."""
MAX_SECONDS = 100 * 3600
SHARED_SUFFIXES = (".sub", ".xml", ".json", ".tsv", ".csv", ".docx", ".txt")
"""Files of other kinds have these too. `holds_captions` tells them apart."""
CAPTION_SUFFIXES = (
    *(".vtt", ".webvtt", ".srt", ".sbv", ".ttml", ".dfxp", ".itt", ".json3", ".srv3", ".srv2", ".srv1", ".sjson"),
    *(".ass", ".ssa", ".smi", ".sami", ".scc", ".mpl", ".lrc", *SHARED_SUFFIXES),
)
"""In order of preference, when a video has several files."""
_TELLING_CHARACTERS = 100_000
_TRANSCRIPT_SUFFIXES = (".txt", ".md", ".docx")


class Captions(NamedTuple):
    """What a caption file holds: cues or, in a plain transcript, text without times."""

    cues: Sequence[Cue] = ()
    untimed_text: str = ""
    """With cues as well, their times are only estimates, because the file gave the time of day."""
    damage: str | None = None
    """What had to be left out or guessed in a file that was otherwise read."""


def read_captions(path: Path, encoding: str = WESTERN) -> Captions:
    """`encoding` is what to expect if the file is not UTF-8."""
    captions, _ = decoded_captions(path, encoding)
    return captions


def holds_captions(path: Path) -> bool:
    """Whether the file has words with times. Plain prose has none, though it may serve as a transcript."""
    try:
        text = _decoded(path, WESTERN).text
        must_be_whole = text.lstrip().startswith(("{", "[", "<"))
        parsed = parse(text if must_be_whole else text[:_TELLING_CHARACTERS])
    except InputError:
        return False
    return bool(parsed and parsed.cues)


def parse_captions(text: str, may_be_untimed: bool = False) -> Captions:
    if not text.strip():
        raise InputError("it is empty. Export it again, or remove it")
    _require_at_most(MAX_CUES, text.count("-->"), "cues")  # sooner than by reading them
    if parsed := parse(text):
        return captions_of(parsed)
    if not may_be_untimed:
        raise InputError(f"{NO_KNOWN_FORMAT}. Export it again, or name it .txt if it is a transcript")
    _require_at_most(_MAX_CHARACTERS, len(text), "characters of speech")
    lines = without_speakers([[line] for line in text_lines(without_tools_lines(text))])
    return Captions(untimed_text=" ".join(line for spoken in lines for line in spoken))


def decoded_captions(path: Path, encoding: str) -> tuple[Captions, str]:
    """The captions, and the encoding in which they were read."""
    text, used = _decoded(path, encoding)
    return parse_captions(text, may_be_untimed=path.suffix.lower() in _TRANSCRIPT_SUFFIXES), used


def _decoded(path: Path, encoding: str) -> Decoded:
    if path.suffix.lower() == ".docx":
        return Decoded(document_text(path), UTF_8)
    return read(path, MAX_CAPTION_BYTES, encoding)


def captions_of(parsed: Parsed) -> Captions:
    _require_at_most(MAX_CUES, len(parsed.cues), "cues")
    timed, skipped = [], parsed.skipped[:]
    for number, cue in enumerate(parsed.cues, 1):
        if math.isfinite(cue.start_seconds + cue.end_seconds) and abs(cue.start_seconds) <= MAX_SECONDS:
            timed.append(cue._replace(end_seconds=min(cue.end_seconds, MAX_SECONDS)))
        else:
            skipped.append(f"cue {number}, whose time is not a number or is past {MAX_SECONDS // 3600} hours")
    left_out = (
        f"{len(skipped)} cue(s) without readable times were left out, the first at {skipped[0]}" if skipped else ""
    )
    if not (cues := _spoken(timed)):
        raise InputError(f"it has no cue that can be read{left_out and ': '}{left_out}. Export it again, or remove it")
    _require_at_most(_MAX_CHARACTERS, sum(len(cue.text) for cue in cues), "characters of speech")
    checked = check_against_each_other(cues)
    damage = "; ".join(filter(None, [left_out and f"{left_out}. Correct them", checked.problem])) or None
    if checked.are_useless or parsed.are_times_of_day:
        words = " ".join(cue.text for cue in checked.cues)
        return Captions(() if checked.are_useless else checked.cues, words, damage)
    return Captions(checked.cues, damage=damage)


def _spoken(marked_up: list[Cue]) -> list[Cue]:
    """Without markup, speakers' names, and words that are only shown again."""
    marked_up = [*without_copies(marked_up)]
    marked_up, lines = without_highlights(marked_up, [text_lines(cue.text) for cue in marked_up])
    lines = youtube.unroll(marked_up, without_speakers(lines))
    cues = [cue._replace(text=" ".join(shown)) for cue, shown in zip(marked_up, lines, strict=True) if shown]
    return without_carried_words(cues)


def _require_at_most(limit: int, count: int, unit: str) -> None:
    if count > limit:
        raise InputError(f"it has {count:,} {unit}, and the limit for one video is {limit:,}. Split it")
