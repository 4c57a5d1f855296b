"""The formats that libraries read: SubStation, SAMI, MicroDVD, MPL2 and TMP by pysubs2, and Scenarist by ttconv."""

import re
import warnings
from itertools import pairwise

from venet.captions.cues import Cue, substation_text
from venet.errors import InputError

# By pysubs2's name of each format. Its own guess is easily misled by what is said.
_OPENINGS = {
    "ass": re.compile(r"\[(?:Script Info|Events)\]", re.IGNORECASE),
    "sami": re.compile(r"(?:<[!?][^>]*>\s*)*<SAMI\b", re.IGNORECASE),
    "microdvd": re.compile(r"\{\d+\} ?\{\d*\}"),
    "mpl2": re.compile(r"\[\d+\]\[\d+\]"),
    "tmp": re.compile(r"\d{1,2}:\d\d:\d\d:(?!\d\d\b)"),
}
# The library passes over a line that it cannot read, or gives up the whole file. So it gets only lines like these.
_SOUND_LINES = {
    "ass": re.compile(r"Dialogue:[^,]*(?:, *-?\d\d?:\d\d:\d\d(?:\.\d+)? *){2}(?:,[^,]*){6},"),
    "microdvd": re.compile(r"\{\d+\} ?\{\d+\}"),
    "mpl2": _OPENINGS["mpl2"],
    "tmp": _OPENINGS["tmp"],
}
_SAMI_START = re.compile(r"""<sync\b(?:\s+start\s*=\s*["']?(\d+))?[^<>]*>""", re.IGNORECASE)
_SAMI_CLASS = re.compile(r"""<p\s[^<>]*?class\s*=\s*["']?([\w-]+)""", re.IGNORECASE)
_SCENARIST_LINE = re.compile(r"\d\d:\d\d:\d\d[:;]\d\d\t(?:[0-9a-fA-F]{4}\s*)+$")


def library_format(opening: str) -> str | None:
    """pysubs2's name for the format of a text that opens so, if it reads that format."""
    return next((name for name, pattern in _OPENINGS.items() if pattern.match(opening)), None)


def parse_with_library(text: str, format_name: str, skipped: list[str]) -> list[Cue]:
    if format_name == "sami":
        return _parse_sami(text, skipped)
    lines = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if _SOUND_LINES[format_name].match(line):
            lines.append(line)
        elif line and (format_name != "ass" or line.startswith("Dialogue")):
            skipped.append(f"line {number}")
    return _library_cues("\n".join(lines), format_name)


def parse_scenarist(text: str, skipped: list[str]) -> list[Cue]:
    from ttconv.model import Br, P, Text
    from ttconv.scc.reader import to_model

    lines = []
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        if _SCENARIST_LINE.match(line):
            lines.append(line)
        elif line and not line.startswith("Scenarist"):
            skipped.append(f"line {number}")
    cues = []
    for paragraph in to_model("\n".join(lines)).get_body().dfs_iterator():
        if isinstance(paragraph, P):
            leaves = (leaf for leaf in paragraph.dfs_iterator() if isinstance(leaf, Text | Br))
            shown = "".join(leaf.get_text() if isinstance(leaf, Text) else "\n" for leaf in leaves)
            start = float(paragraph.get_begin() or 0)
            cues.append(Cue(start, float(paragraph.get_end() or start), shown))
    return cues


def _parse_sami(text: str, skipped: list[str]) -> list[Cue]:
    """The cues of the first language, which is the one that players show. Each lasts until the next."""
    if first_class := _SAMI_CLASS.search(text):
        paragraphs = re.split(r"(?i)(?=<p\b|</?sync\b)", text)
        classes = ((_SAMI_CLASS.match(paragraph) or first_class)[1].lower() for paragraph in paragraphs)
        text = "".join(each for each, name in zip(paragraphs, classes, strict=True) if name == first_class[1].lower())
    _, *starts_and_contents = _SAMI_START.split(text)
    sound = []
    for number, (start, content) in enumerate(zip(starts_and_contents[::2], starts_and_contents[1::2], strict=True), 1):
        if start is None:
            skipped.append(f"cue {number}")
        elif not first_class or _SAMI_CLASS.search(content):
            sound.append(f"<sync start={start}>{content}</sync>")
    cues = _library_cues("".join(sound), "sami")
    return [*(cue._replace(end_seconds=following.start_seconds) for cue, following in pairwise(cues)), *cues[-1:]]


def _library_cues(text: str, format_name: str) -> list[Cue]:
    import pysubs2

    try:
        with warnings.catch_warnings(action="ignore"):  # about margins and layers, which are not read
            events = pysubs2.SSAFile.from_string(text, format_name)
    except pysubs2.UnknownFPSError:
        raise InputError(
            "it counts frames, and does not say how many make a second. Add a first line such as {1}{1}25"
        ) from None
    return [Cue(event.start / 1000, event.end / 1000, substation_text(event.text)) for event in events]
