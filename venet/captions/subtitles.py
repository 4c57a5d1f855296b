"""WebVTT, SRT and SBV, through webvtt-py."""

import io
import re

import webvtt

from venet.captions.cues import Cue

_TIME = r"(?:\d+:)?\d{1,2}:\d{1,2}[.,]\d+"
ARROW_TIMING = re.compile(rf"^ *{_TIME} *--> *{_TIME}.*$", re.MULTILINE)
SBV_TIMING = re.compile(rf"^{_TIME},{_TIME}$", re.MULTILINE)
_LOOKS_LIKE_TIMING = re.compile(r"^ *(?:\w+:\w+:[\w.,]+ *-+>|[\w:.,]*:[\w:.,]* *--> *\d+:|\d+:\d+:[\d.]+,\d+:).*", re.M)


def parse_vtt(text: str) -> list[Cue]:
    # YouTube opens a cue with a line of one space. Anywhere else such a line is meant as an empty one.
    text = re.sub(r"^((?=.*-->).*\n)[ \t]+\n", r"\1", text, flags=re.MULTILINE)
    text = ARROW_TIMING.sub(lambda timing: timing[0].replace(",", "."), text)
    return _parse(text.lstrip(), "vtt")


def parse_srt(text: str) -> list[Cue]:
    """The library skips a cue without a number or without hours, so every cue is given both."""

    def numbered(timing: re.Match[str]) -> str:
        start, end = (time if time.count(":") == 2 else f"0:{time}" for time in timing.groups())
        return f"\n\n0\n{start} --> {end}"

    text = re.sub(rf"^(?: *\d+ *\n\n?)? *({_TIME}) *--> *({_TIME}).*$", numbered, text, flags=re.MULTILINE)
    return _parse(text[text.index("\n\n0\n") + 2 :] + "\n\n", "srt")


def parse_sbv(text: str) -> list[Cue]:
    first_spoken = re.search(rf"^{_TIME},{_TIME}\s*?\n *\S", text, re.MULTILINE)
    return _parse(text[first_spoken.start() :], "sbv") if first_spoken else []


def unreadable_timing_lines(text: str) -> list[int]:
    """The numbers of the lines whose cues the library would drop without a word."""
    return [
        number
        for number, line in enumerate(text.split("\n"), 1)
        if _LOOKS_LIKE_TIMING.match(line[:200]) and not (ARROW_TIMING.match(line) or SBV_TIMING.match(line.strip()))
    ]


def _parse(text: str, format_name: str) -> list[Cue]:
    trimmed = "\n".join(line.rstrip() for line in text.split("\n"))
    return [
        Cue(caption.start_time.in_milliseconds() / 1000, caption.end_time.in_milliseconds() / 1000, caption.raw_text)
        for caption in webvtt.from_buffer(io.StringIO(trimmed), format=format_name).captions
    ]
