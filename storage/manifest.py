"""The manifest: which files make a snapshot. Every path in it is relative to the lake."""

import json
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel, JsonValue

from storage.errors import LakeError

FORMAT_VERSION = 1

TableFiles = dict[str, str]
"""A Parquet file for each table name."""


class StoredModel(BaseModel):
    name: str
    path: str


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    snapshot_id: str = ""
    published_at: datetime | None = None
    code_version: str = ""
    sources: dict[str, TableFiles] = {}
    """Each source's own rows, oldest source first. `tables` is merged from them."""
    crawl_settings: dict[str, dict[str, JsonValue]] = {}
    """For each crawled source, the settings that later runs keep."""
    tables: TableFiles = {}
    model: StoredModel | None = None
    chosen_model: str | None = None
    """The last model that a user named. Later runs keep it."""


def read_manifest(path: Path) -> Manifest:
    try:
        fields = json.loads(path.read_bytes())
        if fields["format_version"] > FORMAT_VERSION:
            raise LakeError(
                f"{path.parent} has lake format {fields['format_version']}, and this venet reads up to "
                f"{FORMAT_VERSION}. Upgrade venet."
            )
        return Manifest.model_validate(fields)
    except (ValueError, KeyError, TypeError) as error:
        raise LakeError(
            f"{path} is damaged or is not a venet manifest. Copy the newest file of {path.parent / 'snapshots'} "
            "over it, or choose another folder with --lake."
        ) from error
