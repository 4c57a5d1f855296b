"""The manifest: which files make a snapshot. Every path in it is relative to the lake."""

import json
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, JsonValue

from storage.errors import LakeError, NewerFormatError

FORMAT_VERSION = 1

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
        fields = json.loads(path.read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise NewerFormatError(
                f"{path} has lake format {fields['format_version']}, and this venet reads up to "
                f"{FORMAT_VERSION}. Upgrade venet."
            )
        return Manifest.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise LakeError(
            f"{path} is damaged or is not a venet manifest. Restore a snapshot with `venet rollback`, or choose "
            "another folder with --lake."
        ) from error
