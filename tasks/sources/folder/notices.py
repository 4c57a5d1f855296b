"""What the user should know about a folder although nothing failed, such as why a file is not used."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from html import unescape
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from urllib.parse import unquote

from more_itertools import chunked

from tasks.runtime.failures import storable
from tasks.sources.file_names import composed
from tasks.sources.files import MEDIA_SUFFIXES, PICTURE_SUFFIXES
from tasks.sources.folder.media_files import WORKING_SUFFIXES
from tasks.sources.folder.table_files import TABLE_SUFFIXES, UNREAD_TABLE_SUFFIXES
from tasks.sources.folder.tables import SOURCE_TABLES, is_named_as_unused, table_of
from tasks.sources.records import Listing
from venet.captions.reader import CAPTION_SUFFIXES
from venet.text.decoding import UTF_8, decode

MOST_NAMES = 30
"""In one notice. A run goes to a log and a chat, so only `venet check` gives the rest."""


class Remark(NamedTuple):
    """What was found about some files or columns, and what the user can do."""

    finding: str
    remedy: str


_NOT_THE_COURSES = ("thumbs.db", "desktop.ini", "icon\r", "venet.toml", "latest.json")
_SHOWN_SUFFIXES = (*PICTURE_SUFFIXES, ".gif", ".svg")
# Both kinds start with a sign, which lets a search skip all other characters.
_PICTURE_ADDRESS = re.compile(r"""=(?<=\b(?i:src)=)(?:"([^"]*)"|'([^']*)'|([^\s>]+))|\]\(<?([^"<>)]*[^"<>)\s])""")
_TABLE_NAMES = ", ".join(SOURCE_TABLES)

_TABLE_BELOW = Remark(
    "these tables are not used, since they are not at the top of the folder",
    "Move each there, or give its own folder as a source",
)
_UNREAD_FORMAT = Remark(
    "these tables are not used, since their format is not read",
    f"Save each as .xlsx or .csv, named for one of: {_TABLE_NAMES}",
)
_UNNAMED_TABLE = Remark(
    "these files are not used, since their names say neither a table nor a video",
    f"Name a table for one of: {_TABLE_NAMES}. Give timed captions the name of their video",
)
_SET_ASIDE = Remark(
    "these tables are not used, since a word in their names sets them aside, such as old, backup or template",
    "To use one, take that word out of its name",
)
_LONE_CAPTIONS = Remark(
    "these files are not used, since they are not the captions or transcript of any video",
    "Give a transcript the name of its video, as in name.en.srt or name.transcript.txt, or name it in the column "
    "captions of the table videos",
)
_LONE_PICTURE = Remark(
    "these pictures are not used, since no question shows them and each video has one thumbnail at most",
    "To make one a thumbnail, name it in the column thumbnail of the table videos",
)
_LONE_DETAILS = Remark("these details are not used, since no video has their name", "Put each beside its video")
_SECOND_MEDIA = Remark(
    "these recordings are not used, since the table videos names another file of the same name",
    "Rename each that is a video of its own",
)
_WORKING_FILE = Remark(
    "these files are not used, since they are unfinished downloads, backups or pieces",
    "Give a whole recording the extension of its format",
)
_OTHER = Remark(
    "these files are not used, since they are not recordings, captions, tables or course packages",
    "Put questions in exercises.csv, and a transcript in a .txt file with the name of its video",
)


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
        """Adds one notice to the listing for each remark."""
        for remark, names in self._names.items():
            first, *further = chunked(dict.fromkeys(names), MOST_NAMES)
            if further:
                first.append(f"and {sum(map(len, further)):,} more, which `venet check` lists")
            listing.notices.append(_notice(listing.source, remark, first))
            listing.further_notices += [_notice(listing.source, remark, some) for some in further]


def shown_pictures(listing: Listing, files: Iterable[PurePosixPath]) -> set[str]:
    """The pictures among these files that a question or a hint shows."""
    pictures = {composed(str(file)): str(file) for file in files if file.suffix.lower() in _SHOWN_SUFFIXES}
    texts = (str(text) for each in listing.exercises for text in (each.text, *each.hints, each.perseus or ""))
    addresses = ("".join(found) for text in (texts if pictures else ()) for found in _PICTURE_ADDRESS.findall(text))
    paths = (unquote(re.split("[?#]", unescape(address))[0]).replace("\\", "/") for address in addresses)
    return {pictures[name] for path in paths if (name := composed(posixpath.normpath(path).lstrip("/"))) in pictures}


def why_unused(file: PurePosixPath) -> Remark | None:
    """Why a file is not used. None for what an operating system or an open spreadsheet leaves in a folder."""
    name = file.name.lower()
    suffix = file.suffix.lower()
    if name in _NOT_THE_COURSES or name.startswith("~$"):
        return None
    if name.endswith(".info.json"):
        return _LONE_DETAILS
    if suffix in TABLE_SUFFIXES:
        if is_named_as_unused(file):
            return _SET_ASIDE
        return _TABLE_BELOW if table_of(file) and len(file.parts) > 1 else _UNNAMED_TABLE
    for suffixes, remark in (
        (UNREAD_TABLE_SUFFIXES, _UNREAD_FORMAT),
        (CAPTION_SUFFIXES, _LONE_CAPTIONS),
        (PICTURE_SUFFIXES, _LONE_PICTURE),
        (MEDIA_SUFFIXES, _SECOND_MEDIA),
        (WORKING_SUFFIXES, _WORKING_FILE),
    ):
        if suffix in suffixes:
            return remark
    return _OTHER


def _read_as(encoding: str) -> Remark:
    finding = f"these files are not UTF-8, and are read as {encoding}"
    if encoding.startswith(("utf-16", "utf-32")):
        return Remark(finding, "Their byte-order mark says so")
    return Remark(finding, "If their letters come out wrong, save them as UTF-8, or set `encoding` or `language`")


def _notice(source: str, remark: Remark, names: list[str]) -> str:
    return storable(f"In {source}, {remark.finding}: {', '.join(names)}. {remark.remedy}.")
