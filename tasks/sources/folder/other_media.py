"""The recordings of a folder whose extension does not say what they are."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from tasks.runtime.failures import Failure
from tasks.sources.folder.media_files import MEDIA_SUFFIXES, PICTURE_SUFFIXES
from tasks.sources.folder.table_files import TABLE_SUFFIXES
from tasks.sources.folder.tables import STAGE
from venet.captions.reader import CAPTION_SUFFIXES

WORKING_SUFFIXES = (".part", ".partial", ".crdownload", ".download", ".tmp", ".bak", ".lrv", ".lrf", ".m4s")
"""Unfinished downloads, backups, a camera's previews and the pieces of a stream. They decode, and are no lessons."""
_KNOWN_SUFFIXES = {*MEDIA_SUFFIXES, *PICTURE_SUFFIXES, *CAPTION_SUFFIXES, *TABLE_SUFFIXES, *WORKING_SUFFIXES}
_KNOWN_SUFFIXES |= {".pdf", ".pptx", ".html", ".md", ".py", ".ipynb", ".svg", ".gif", ".zip", ".perseus"}


def other_media(folder: Path, files: Sequence[PurePosixPath], failures: list[Failure]) -> list[PurePosixPath]:
    """The demuxer is asked about each file of an unknown kind."""
    stream_folders = {file.parent for file in files if file.suffix.lower() == ".m3u8"}
    found = []
    for file in files:
        suffix = file.suffix.lower()
        if suffix in _KNOWN_SUFFIXES or (suffix == ".ts" and file.parent in stream_folders):
            continue
        from venet.video.container import is_media  # PyAV is slow to import, and most folders have no such file

        try:
            if is_media(folder / file):
                found.append(file)
        except OSError as error:
            failures.append(Failure.of(str(file), STAGE, str(file), error))
    return found
