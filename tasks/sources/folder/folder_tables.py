"""Finding the files of each table in a folder, and reading them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from tasks.sources.folder.columns import TableFile
from tasks.sources.folder.notices import Notices, Remark
from tasks.sources.folder.table_files import UNREAD_TABLE_SUFFIXES, WORKBOOK_SUFFIXES, read_table_file
from tasks.sources.folder.table_names import table_of_own_name
from tasks.sources.folder.tables import SOURCE_TABLES, read_source_table, table_name
from tasks.sources.records import Listing
from venet.captions.reader import SHARED_SUFFIXES, holds_captions
from venet.errors import InputError
from venet.text.rows import MAX_TABLE_BYTES, MissingHeaderError, Row

PlacedRows = Iterable[tuple[str, dict[str, Any]]]


class FolderTables:
    """The tables of one folder."""

    def __init__(
        self, listing: Listing, folder: Path, files: Iterable[PurePosixPath], encoding: str, notices: Notices
    ) -> None:
        self._listing, self._folder, self._encoding, self._notices = listing, folder, encoding, notices
        self._files: dict[str, list[Path]] = {name: [] for name in SOURCE_TABLES}
        self.tried: set[str] = set()
        """The files that gave rows or a failure."""
        self.refused: dict[str, Remark] = {}
        """The files whose name suggests a table, and whose columns do not."""
        for file in sorted(files, key=lambda file: (_is_unread(file), not _has_own_name(file))):
            self._file_under_its_table(file)

    def rows(self, table: str) -> PlacedRows:
        rows_in, failures = partial(self._rows_in, table), self._listing.failures
        for place, fields in read_source_table(
            self._files[table], SOURCE_TABLES[table], failures, rows_in, self._folder
        ):
            self._note_place(table, fields, place)
            yield place, fields

    def _file_under_its_table(self, file: PurePosixPath) -> None:
        """A file in a format that is not read counts only when the table is in no other, and then gets a failure."""
        table, path = table_name(file), self._folder / file
        if table == "reviews":  # each reviewer saves a file, and no file stands in for another
            self._files[table].append(path)
        elif not table or len(file.parts) > 1 or (_is_unread(file) and self._files[table]):
            return
        elif _has_own_name(file) or not _is_captions(path):
            self._files["clicks" if table == "coviews" and _is_click_log(path) else table].append(path)

    def _rows_in(self, table: str, path: Path) -> Iterator[Row]:
        name = path.relative_to(self._folder).as_posix()
        is_sure = _has_own_name(path) or str(path) == self._listing.source
        self.tried.add(name)
        try:
            if path.exists() and not path.is_file():  # reading a pipe would wait for ever
                raise InputError("it is not a file. Remove it")
            yield from TableFile(path, name, table, self._encoding, self._notices).rows(is_sure)
        except InputError as error:
            if is_sure or not (isinstance(error, MissingHeaderError) or path.suffix.lower() == ".txt"):
                raise
            self.tried.remove(name)
            self.refused[name] = Remark(f"this file is not used as a table of {table}", _sentence(str(error)))
            return
        if path.suffix.lower() not in (*WORKBOOK_SUFFIXES, ".parquet"):
            self._notices.add_if_not_utf8(self._folder, name, self._encoding, MAX_TABLE_BYTES)

    def _note_place(self, table: str, fields: dict[str, Any], place: str) -> None:
        ids = [fields[name] for name in SOURCE_TABLES[table].required if name.endswith("_id")]
        if table in ("links", "reviews"):
            ids.append(fields.get("exercise_id") or fields.get("skill_id", ""))
        if table == "clicks":  # a log is long, and its pairs have no one line
            self._listing._places.setdefault(("coviews", ""), place)
        else:
            self._listing._places.setdefault((table, "/".join(ids)), place)


def _has_own_name(file: PurePosixPath | Path) -> bool:
    return file.suffix.lower() != ".txt" and bool(table_of_own_name(file))


def _is_unread(file: PurePosixPath) -> bool:
    return file.suffix.lower() in UNREAD_TABLE_SUFFIXES


def _is_captions(file: Path) -> bool:
    """Whisper's `word problems.json` has a name and columns like those of a table of questions."""
    with suppress(OSError):
        return file.suffix.lower() in SHARED_SUFFIXES and file.is_file() and holds_captions(file)
    return False


def _is_click_log(file: Path) -> bool:
    with suppress(InputError, OSError, StopIteration):
        return "session_id" in next(read_table_file(file, ["video_id"])).fields
    return False


def _sentence(cause: str) -> str:
    return cause[0].upper() + cause[1:]
