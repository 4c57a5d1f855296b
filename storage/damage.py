"""Finding out which of a snapshot's files is damaged, so that an error can name it and a remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import duckdb

from storage.lake import Lake
from storage.machine import machine_fault
from storage.parts import Parts, damaged_table, is_in_parts

if TYPE_CHECKING:  # `venet sql` starts through here, and pydantic is slow to load
    from storage.manifest import Manifest

OFFLINE = {"autoinstall_known_extensions": False}
_QUERY_MISTAKES = (duckdb.ParserException, duckdb.CatalogException, duckdb.ConversionException)


@contextmanager
def explaining_damage(lake: Lake, manifest: "Manifest | None" = None) -> Iterator[None]:
    """Names the damaged table behind an error of DuckDB's, if the snapshot has one. The default is the current one."""
    try:
        yield
    except (duckdb.Error, OSError) as error:  # a stream of Arrow batches passes DuckDB's error on as OSError
        is_mistake = isinstance(error, _QUERY_MISTAKES) or str(error).startswith("Binder Error")
        if is_mistake or machine_fault(error):
            raise
        for file in (manifest or lake.manifest()).tables.values():
            if damaged := _first_damaged(lake, file):
                raise damaged_table(lake.root / damaged, error) from error
        raise


def open_catalog(lake: Lake) -> duckdb.DuckDBPyConnection:
    """Opens the catalog for reading. Raises DuckDB's error also for one that opens, but has lost its views."""
    database = duckdb.connect(lake.catalog_path, read_only=True, config={**OFFLINE})
    try:
        return database.execute("SELECT url_at(NULL, NULL)")
    except duckdb.Error:
        database.close()
        raise


def catalog_damage(lake: Lake) -> str | None:
    """The damage and its remedy. None if the catalog is sound, or only busy."""
    try:
        open_catalog(lake).close()
    except duckdb.Error as error:
        is_busy = isinstance(error, duckdb.ConnectionException) or "Could not set lock" in str(error)
        if not is_busy:
            return f"{lake.catalog_path} is missing or damaged. `venet repair` rebuilds it from its snapshot."
    return None


def _first_damaged(lake: Lake, file: str) -> str | None:
    if lake.is_intact(file):
        return None
    parts = Parts.read(lake.root / file).all_files() if is_in_parts(file) else []
    return next((part for part in parts if not lake.is_intact(part)), file)
