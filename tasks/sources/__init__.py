"""Sources: where courses come from. Each kind gives a `Listing`."""

import re
from pathlib import Path

from tasks.sources.folder import check_readable, list_folder
from tasks.sources.records import Listing
from venet.errors import CallError


def source_name(given: str) -> str:
    """The name under which the lake remembers a source."""
    path = Path(given).expanduser().resolve()
    if not path.exists() and re.match(r"(khan|kolibri|https?):", given):
        raise CallError(
            f"{given} is a remote source, and this version reads only folders and files. Download it first."
        )
    if not given.strip() or not path.exists():
        raise CallError(f"There is no folder or file {given!r}. Check the path.")
    check_readable(path)
    return str(path)


def list_source(name: str, lake_root: Path, language: str | None) -> Listing:
    return list_folder(Path(name), lake_root, language)
