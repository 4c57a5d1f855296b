"""What the user should know about a folder although nothing failed, with like findings gathered in one notice."""

from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from more_itertools import chunked

from tasks.runtime.failures import storable
from tasks.sources.records import Listing
from venet.text.encodings import UTF_8, decode

MOST_NAMES = 30
"""In one notice. A run goes to a log and a chat, so only `venet check` gives the rest."""


class Remark(NamedTuple):
    """What was found about some files or columns, and what the user can do."""

    finding: str
    remedy: str


class Notices:
    """The remarks on one folder, each with the names that it concerns."""

    def __init__(self) -> None:
        self._names: dict[Remark, list[str]] = defaultdict(list)

    def add(self, remark: Remark, *names: str) -> None:
        for name in names:
            self._names[remark].append(name)

    def add_if_not_utf8(self, folder: Path, name: str, expected: str, max_bytes: int) -> None:
        with suppress(OSError, ValueError):  # reading the file for its content reports these
            path = folder / name
            if path.is_file() and path.stat().st_size <= max_bytes:
                content = path.read_bytes()
                used = UTF_8 if content.isascii() else decode(content, expected).encoding
                if used != UTF_8:
                    self.add(_read_as(used), name)

    def write_to(self, listing: Listing) -> None:
        for remark, names in self._names.items():
            first, *further = chunked(dict.fromkeys(names), MOST_NAMES)
            if further:
                first.append(f"and {sum(map(len, further)):,} more, which `venet check` lists")
            listing.notices.append(_notice(listing.source, remark, first))
            listing.further_notices += [_notice(listing.source, remark, some) for some in further]


def _read_as(encoding: str) -> Remark:
    finding = f"these files are not UTF-8, and are read as {encoding}"
    if encoding.startswith(("utf-16", "utf-32")):
        return Remark(finding, "Their byte-order mark says so")
    return Remark(finding, "If their letters come out wrong, save them as UTF-8, or set `encoding` or `language`")


def _notice(source: str, remark: Remark, names: list[str]) -> str:
    return storable(f"In {source}, {remark.finding}: {', '.join(names)}. {remark.remedy}.")
