"""Which snapshots an analyst still has open.

DuckDB locks the file that it reads. A second name for each catalog lets us see that lock after the file is replaced.
"""

import fcntl
import uuid
from contextlib import suppress
from pathlib import Path

from storage.lake import Lake

FOLDER = ".catalogs"


def watch_catalog(lake: Lake, catalog: Path, snapshot_id: str) -> None:
    snapshots_in_use(lake)
    with suppress(OSError):  # not every file system has hard links
        (lake.root / FOLDER).mkdir(exist_ok=True)
        (lake.root / FOLDER / f"{snapshot_id}.{uuid.uuid4().hex}").hardlink_to(catalog)


def snapshots_in_use(lake: Lake) -> set[str]:
    """Those of the current catalog and of open ones. The others are no longer watched. The caller holds the lock."""
    in_use = set()
    for link in (lake.root / FOLDER).glob("*"):
        if (lake.catalog_path.exists() and link.samefile(lake.catalog_path)) or _is_open(link):
            in_use.add(link.stem)
        else:
            link.unlink()
    return in_use


def _is_open(catalog: Path) -> bool:
    try:
        with catalog.open("r+b") as file:
            fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return True
    return False
