"""Cues as records in JSON or in a table, as speech recognisers, editors and Open edX save them."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from statistics import median
from typing import Any

from more_itertools import first

from venet.captions.cues import Cue, seconds_of
from venet.text.rows import SEPARATORS, column_name
from venet.text.words import split_words

Record = Mapping[str, Any]

_TEXT_NAMES = ("text", "transcript", "content", "caption", "sentence", "body", "word")
_START_NAMES = ("start", "start_time", "start_seconds", "start_ms", "start_offset", "begin", "from", "timestamp")
_END_NAMES = ("end", "end_time", "end_seconds", "end_ms", "end_offset", "stop", "to")
_LENGTH_NAMES = ("duration", "dur", "duration_ms")
_MAX_DEPTH = 3
_MAX_LINES_ABOVE_HEADER = 10
_SLOWEST_SECONDS_PER_WORD = 30
"""Nobody speaks so slowly, so numbers that say so are milliseconds."""


def parse_json_records(document: Any, skipped: list[str]) -> list[Cue] | None:
    """The cues of the first list of timed texts in a document. None if it has none."""
    if isinstance(document, dict) and all(isinstance(document.get(name), list) for name in ("start", "end", "text")):
        columns = zip_longest(document["start"], document["end"], document["text"])  # Open edX's .sjson
        records = [{"start_ms": start, "end_ms": end, "text": text} for start, end, text in columns]
    else:
        lists = sorted(_lists_of_cues(document, ""), key=lambda named: named[0] == "words")
        if not lists:
            return None
        _, items = lists[0]
        records = [*map(_flat_record, items)]
    return _cues([(f"cue {number}", record) for number, record in enumerate(records, 1)], skipped)


def parse_table(text: str, skipped: list[str]) -> list[Cue] | None:
    """The cues of a table whose header names a start and a text. None for any other text."""
    lines = io.StringIO(text)
    for header_number in range(1, _MAX_LINES_ABOVE_HEADER + 2):
        header = lines.readline(1000)
        separator = max(SEPARATORS, key=header.count)
        names = [*map(column_name, header.split(separator))]
        if _is_cue(dict.fromkeys(names)):
            return _cues([*_rows(lines, names, separator, header_number)], skipped)
    return None


def _rows(lines: io.StringIO, names: list[str], separator: str, header_number: int) -> Iterator[tuple[str, Record]]:
    """Each row with its place. Whisper's TSV has no quoting, so there an opening quotation mark is part of a text."""
    has_tabs = separator == "\t"
    rows = csv.reader(
        lines, delimiter=separator, quoting=csv.QUOTE_NONE if has_tabs else csv.QUOTE_MINIMAL, skipinitialspace=True
    )
    for cells in rows:
        if has_tabs:
            cells = [*map(_unquoted, cells)]
        if not any(map(str.strip, cells)) or [*map(column_name, cells[:1])] == names[:1] != [""]:
            continue
        own, surplus = cells[: len(names)], [cell for cell in cells[len(names) :] if cell.strip()]
        own[-1] = f"{separator} ".join([own[-1], *surplus])  # a text whose commas were not quoted
        yield f"line {header_number + rows.line_num}", dict(zip(names, own, strict=False))


def _unquoted(cell: str) -> str:
    is_quoted = re.fullmatch(r'"(?:[^"]|"")*+"', cell)
    return cell[1:-1].replace('""', '"') if is_quoted else cell


def _lists_of_cues(value: Any, name: str, depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    if isinstance(value, list) and any(_is_cue(_flat_record(item)) for item in value[:3]):
        yield name, value
    elif isinstance(value, dict) and depth < _MAX_DEPTH:
        for key, child in value.items():
            if key != "comments":  # viewers' comments in yt-dlp's details have a text and a timestamp too
                yield from _lists_of_cues(child, key, depth + 1)


def _flat_record(item: Any) -> dict[str, Any]:
    record = {column_name(name): value for name, value in item.items()} if isinstance(item, dict) else {}
    match record:
        case {"timestamp": [start, end]} | {"timestamps": {"from": start, "to": end}}:  # transformers, whisper.cpp
            record.update(start=start, end=end)
    return record


def _is_cue(record: Record) -> bool:
    return any(name in record for name in _TEXT_NAMES) and any(name in record for name in _START_NAMES)


def _cues(placed: Sequence[tuple[str, Record]], skipped: list[str]) -> list[Cue]:
    cues = []
    for place, record in placed:
        try:
            cues.append(_cue(record))
        except ValueError:
            skipped.append(place)
    is_stated = any("start_ms" in record for _, record in placed[:1])
    if is_stated or _is_too_slow_for_seconds(cues):
        return [Cue(start / 1000, end / 1000, text) for start, end, text in cues]
    return cues


def _cue(record: Record) -> Cue:
    """The cue of one record. Without an end it has no length, which is mended later."""
    text, start, end, length = (
        first((record[name] for name in names if record.get(name) not in (None, "")), None)
        for names in (_TEXT_NAMES, _START_NAMES, _END_NAMES, _LENGTH_NAMES)
    )
    if isinstance(text, dict | list):
        raise ValueError("the text is not text")
    start_seconds = _number(start)
    end_seconds = start_seconds + _number(length or 0) if end is None else _number(end)
    return Cue(start_seconds, end_seconds, "" if text is None else str(text))


def _number(value: Any) -> float:
    return float(value) if isinstance(value, int | float) else seconds_of(str(value).strip())


def _is_too_slow_for_seconds(cues: Sequence[Cue]) -> bool:
    ends = [cue.end_seconds for cue in cues]
    if all(cue.end_seconds == cue.start_seconds for cue in cues):
        ends = [cue.start_seconds for cue in cues[1:]]
    paces = [
        (end - cue.start_seconds) / len(words)
        for cue, end in zip(cues[:100], ends, strict=False)
        if (words := split_words(cue.text))
    ]
    return bool(paces) and median(paces) > _SLOWEST_SECONDS_PER_WORD
