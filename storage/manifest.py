"""The manifest: which files make a snapshot. Every path in it is relative to the lake."""

from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, JsonValue

from storage.format import FORMAT_VERSION, damaged_manifest, manifest_fields

TableFiles = dict[str, str]
"""A Parquet file for each table name."""


class StoredModel(BaseModel):
    name: str
    path: str
    record: str | None = None
    """A file that says what the model was trained on."""


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    snapshot_id: str = ""
    previous_id: str | None = None
    """The last snapshot before this one with other content. `venet rollback` goes there."""
    published_at: datetime | None = None
    code_version: str = ""
    settings: dict[str, JsonValue] = {}
    """Every setting of the run that made the tables."""
    sources: dict[str, TableFiles] = {}
    """Each source's own rows, oldest source first. `tables` is merged from them."""
    read_at: dict[str, datetime] = {}
    """When each source's rows were last replaced."""
    crawl_settings: dict[str, dict[str, JsonValue]] = {}
    """For each crawled source, the settings that later runs keep."""
    tables: TableFiles = {}
    model: StoredModel | None = None
    chosen_model: str | None = None
    """The last model that a user named. Later runs keep it."""
    rejected_record: str | None = None
    """The record of the last training, if it lost to `model`. It is not repeated until the links change again."""

    def files(self) -> set[str]:
        """All that it names. Its `segments` tables name the keyframes."""
        tables = (file for files in (self.tables, *self.sources.values()) for file in files.values())
        model = (self.model.path, self.model.record) if self.model else ()
        return {file for file in (*tables, *model, self.rejected_record) if file}


def read_manifest(path: Path) -> Manifest:
    try:
        return Manifest.model_validate(manifest_fields(path))
    except ValueError as error:
        raise damaged_manifest(path) from error
