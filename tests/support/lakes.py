"""Quicker lakes, for tests that refresh many times."""

import shutil

import pytest

from storage import patching, publication
from storage.lake import Lake
from storage.parquet import read_rows
from tasks.runtime import fingerprints
from tests.support.courses import run_directly


class FirstNight:
    """A course and its lake, which are made once. A lake knows its source by its path, so the course stays there."""

    def __init__(self, folder, make_course, refresh):
        self.course = make_course(folder / "course")
        self._course_as_made = shutil.copytree(self.course, folder / "as-made")
        self._lake = folder / "lake"
        refresh(self._lake, self.course)

    def copy_to(self, lake):
        """Returns the course, as it was on that night."""
        shutil.copytree(self._lake, lake)
        shutil.rmtree(self.course, ignore_errors=True)
        return shutil.copytree(self._course_as_made, self.course)


def night(lake, *sources, **settings):
    """A refresh that writes no catalog, which would be much of its work. Look into the lake with `stored`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publication, "write_catalog", lambda path, root, views: path.touch())
        patch.setattr(publication, "query_every_view", lambda *_, **__: None)
        return run_directly(lake, *sources, **settings)


def count_as_large(monkeypatch):
    """Has a course of any size keep the rows of its unchanged items, and patch its tables."""
    monkeypatch.setattr(fingerprints, "LEAST_ITEMS", 1)
    monkeypatch.setattr(patching, "LEAST_BYTES", 0)


def stored(lake, table, *columns):
    """A table's rows in order, straight from its files. With one column, its values."""
    lake = Lake(lake)
    rows = read_rows(lake, lake.manifest().tables[table], columns or None)
    return sorted((row[columns[0]] if len(columns) == 1 else tuple(row.values()) for row in rows), key=repr)
