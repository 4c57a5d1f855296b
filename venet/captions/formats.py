"""Which format a text is in. The content decides, since extensions are often wrong."""

import csv
import re
from typing import Any, NamedTuple
from xml.etree import ElementTree

from venet.captions import subtitles, youtube
from venet.captions.cues import Cue
from venet.captions.library_formats import library_format, parse_scenarist, parse_with_library
from venet.captions.records import parse_json_records, parse_table
from venet.captions.transcript import gives_times_of_day, parse_stamped_lines
from venet.captions.ttml import parse_ttml
from venet.errors import InputError
from venet.text.decoding import parse_json

NO_KNOWN_FORMAT = "it does not hold captions in a format that venet reads, such as WebVTT or SRT"
_JSON_OPENING = re.compile(r'(?:\[\s*)?\{\s*"')
_XML_OPENING = re.compile(r"<(\?xml|!--|(\w+:)?tt\b|transcript|timedtext)")
# Zoom saves a meeting's chat beside its transcript, and in much the same layout.
_CHAT_OPENING = re.compile(r"(?:[\d-]{10} )?\d\d:\d\d:\d\d(?:\s+From .{1,200}:|\t[^\t\n]{1,80}:\t)")


class Parsed(NamedTuple):
    """A file's cues as it has them: with their markup, and with times that nobody has checked."""

    cues: list[Cue]
    skipped: list[str]
    """The place of each cue that could not be read, such as `line 7`."""
    are_times_of_day: bool = False


def parse(text: str) -> Parsed | None:
    """None for a text without times."""
    skipped: list[str] = []
    try:
        if (cues := _parse_caption_format(text, skipped)) is not None:
            return Parsed(cues, skipped)
        cues = parse_stamped_lines(text, skipped)
    except (ElementTree.ParseError, csv.Error) as error:
        raise InputError(f"it is damaged ({error}). Export it again") from None
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError) as error:
        raise InputError(f"{NO_KNOWN_FORMAT} ({error!r}). Export it again") from None
    return None if cues is None else Parsed(cues, skipped, gives_times_of_day(text))


def _parse_caption_format(text: str, skipped: list[str]) -> list[Cue] | None:
    opening = text.lstrip()[:2000]
    if opening[:6].upper() == "WEBVTT":
        return subtitles.parse_vtt(text, skipped)
    if _JSON_OPENING.match(opening):
        return _parse_json(text, skipped)
    if format_name := library_format(opening):
        return parse_with_library(text, format_name, skipped)
    if opening.startswith("Scenarist_SCC"):
        return parse_scenarist(text, skipped)
    if _XML_OPENING.match(opening):
        return _parse_xml(text.lstrip(), skipped)
    if _CHAT_OPENING.match(opening):
        raise InputError("it is a meeting's chat, and not what was said. Supply the meeting's transcript")
    if (cues := parse_table(text, skipped)) is not None:
        return cues
    if any(map(_is_unmistakable, subtitles.ARROW_TIMING.finditer(text))):
        return subtitles.parse_srt(text, skipped)
    if any(map(_is_unmistakable, subtitles.SBV_TIMING.finditer(text))):
        return subtitles.parse_sbv(text, skipped)
    return None


def _is_unmistakable(timing: re.Match[str]) -> bool:
    """`3:4 -> 6:8` may be a line of a transcript."""
    return len(re.findall(r"\d+", timing["start"])) > 2 or ("-->" in timing[0] and not timing["rest"].strip())


def _parse_json(text: str, skipped: list[str]) -> list[Cue]:
    is_json_lines = re.match(r"\s*\{[^\n]*\}[ \t]*\n\s*\{", text)
    document: Any = (
        [parse_json(line) for line in text.split("\n") if line.strip()] if is_json_lines else parse_json(text)
    )
    if isinstance(document, dict) and "events" in document:
        return youtube.parse_json3(document)
    if (cues := parse_json_records(document, skipped)) is None:
        raise InputError(f"{NO_KNOWN_FORMAT}. Export it again")
    return cues


def _parse_xml(text: str, skipped: list[str]) -> list[Cue]:
    if "<!ENTITY" in text:
        raise InputError("it declares XML entities, which captions do not need. Export it again without them")
    root = ElementTree.fromstring(text)
    kind = root.tag.rpartition("}")[2]
    if kind == "tt":
        return parse_ttml(root, skipped)
    if kind in ("transcript", "timedtext"):
        return youtube.parse_srv(root)
    raise InputError(f"{NO_KNOWN_FORMAT}. Export it again")
