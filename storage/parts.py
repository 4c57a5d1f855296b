"""A table in several files, so that a night stores only the rows that changed.

A *patch* is a large table's earlier files and a small new one. A *union* is the tables of several courses.
"""

import json
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple, Self

from storage.errors import LakeError, machine_fault

SUFFIX = ".parts"
POSITION = "place"
"""The column of a row's position, by the name that it has in stored lakes."""
NO_DIGEST = ""
REMAKE = "`venet refresh` makes it again from the sources. If those are gone, `venet repair` names a whole snapshot."


class Parts(NamedTuple):
    """The rows of some Parquet files, less those that were dropped since. It is stored as JSON."""

    files: list[str]
    """Those of a union may be in parts themselves."""
    row_counts: list[int]
    dropped: str | None
    """A Parquet file of the dropped rows' positions, counted through all the files from 0."""
    key: list[str]
    whole_digest: str | None
    """The SHA-256 that a patched table would have as one file. It tells at once that the table has not changed.

    It is `NO_DIGEST` if only the changes were ever written, and None for a union.
    """

    @classmethod
    def read(cls, path: Path) -> Self:
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise damaged_table(path, error) from error

    def encoded(self) -> bytes:
        return json.dumps(self._asdict(), indent=2).encode()

    @property
    def is_union(self) -> bool:
        return self.whole_digest is None

    def all_files(self) -> list[str]:
        return [*self.files, *filter(None, [self.dropped])]

    def rows_with_positions(self, scan: Callable[[str, bool], str]) -> str:
        """SQL for the rows that are kept. `scan` gives the SQL that reads one file, with or without row numbers."""
        first_positions = accumulate(self.row_counts, initial=0)
        every_row = " UNION ALL ".join(
            f"SELECT * EXCLUDE (file_row_number), file_row_number + {first} AS {POSITION} FROM {scan(file, True)}"
            for file, first in zip(self.files, first_positions, strict=False)
        )
        if not self.dropped:
            return every_row
        return f"SELECT * FROM ({every_row}) ANTI JOIN {scan(self.dropped, False)} USING ({POSITION})"


def is_in_parts(file: str) -> bool:
    return file.endswith(SUFFIX)


def files_behind(root: Path, file: str) -> list[str]:
    """A table's file, followed by all that it names."""
    parts = Parts.read(root / file).all_files() if is_in_parts(file) else []
    return [file, *(each for part in parts for each in files_behind(root, part))]


def damaged_table(path: Path, error: Exception) -> LakeError:
    if isinstance(error, PermissionError):
        return LakeError(f"{path} cannot be read: permission is denied. Let this user read the whole lake.")
    return LakeError(machine_fault(error) or f"{path} is missing or damaged. {REMAKE}")
