"""Telling which items still have the rows that an earlier night wrote, so that a stage need not make them again."""

from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from storage.cache import cache_key
from storage.manifest import TableFiles
from storage.parquet import KeptRows
from tasks.runtime.draft import code_version
from tasks.runtime.stage_cache import StageCache

Item = TypeVar("Item")
CACHE_FOLDER = "fingerprints"
LEAST_ITEMS = 200
"""The rows of fewer are quicker to make again."""


class _Written(BaseModel):
    """Some files, and the fingerprints of the items whose rows they have."""

    code_version: str
    files: TableFiles
    fingerprints: dict[str, str]


class Fingerprints:
    """Those of a source's or a course's items. A *fingerprint* is a key of all that an item's rows depend on."""

    def __init__(self, cache: StageCache, owner: str, id_column: str) -> None:
        self._cache, self._id_column = cache, id_column
        self._key = cache_key(owner, id_column)
        self._tonight: dict[str, str] = {}

    def kept_rows(self, by_id: Mapping[str, Item], fingerprint: Callable[[Item], str]) -> KeptRows | None:
        """The rows of those of tonight's items that are as they were. None if that is few, or if a file is damaged."""
        if len(by_id) < LEAST_ITEMS:
            return None
        self._tonight = {item_id: fingerprint(item) for item_id, item in by_id.items()}
        try:
            last = _Written.model_validate(self._cache.get(CACHE_FOLDER, self._key))
        except ValidationError:
            return None
        ids = {item_id for item_id, _ in self._tonight.items() & last.fingerprints.items()}
        may_serve = len(ids) >= LEAST_ITEMS and last.code_version == code_version()
        if may_serve and all(map(self._cache.lake.is_intact, last.files.values())):
            return KeptRows(last.files, self._id_column, ids)
        return None

    def remember(self, files: TableFiles, failed_ids: Collection[str] = ()) -> None:
        """Notes the files that have the items' rows now. An item that has failed is to be tried again."""
        fingerprints = {item_id: own for item_id, own in self._tonight.items() if item_id not in failed_ids}
        if fingerprints:
            written = _Written(code_version=code_version(), files=files, fingerprints=fingerprints)
            self._cache.put(CACHE_FOLDER, self._key, written.model_dump())
