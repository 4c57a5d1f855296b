"""The media files of a folder, and the captions and details that lie beside them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from tasks.report import REPORT_MARKER
from tasks.runtime.failures import Failure
from tasks.sources.folder.caption_pairs import CaptionPairs
from tasks.sources.folder.path_index import PathIndex
from tasks.sources.folder.tables import STAGE, VIDEO_COLUMNS, parse_fields, value_failures
from venet.captions.reader import CAPTION_SUFFIXES
from venet.errors import InputError
from venet.text.decoding import parse_json, read_text
from venet.text.encodings import WESTERN

VIDEO_SUFFIXES = (".mp4", ".webm", ".mkv", ".mov", ".m4v", ".avi", ".ogv", ".flv", ".wmv", ".mpg", ".mpeg", ".3gp")
AUDIO_SUFFIXES = (".mp3", ".m4a", ".wav", ".flac", ".ogg", ".oga", ".opus", ".aac", ".wma")
MEDIA_SUFFIXES = (*VIDEO_SUFFIXES, ".mts", ".m2ts", *AUDIO_SUFFIXES)
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")
MAX_INFO_BYTES = 50_000_000
LANGUAGE_TAG = re.compile(r"[a-z]{2,3}([-_][a-z0-9]+)*")
_EXTENSION = re.compile(r"\.(?!\d+$)[A-Za-z0-9]{1,5}")
"""The end of `Lecture 1.2` is none."""
# yt-dlp's names for our columns, best first.
INFO_NAMES = {
    "title": ("title",),
    "description": ("description",),
    "url": ("webpage_url", "url"),
    "duration_seconds": ("duration", "duration_seconds"),
    "language": ("language",),
    "published": ("upload_date", "published"),
    "authors": ("creators", "uploader", "channel", "authors"),
    "views": ("view_count", "views"),
    "license": ("license",),
    "attribution": ("attribution", "channel", "uploader"),
}


def walk_files(folder: Path, lake_root: Path, failures: list[Failure]) -> Iterator[PurePosixPath]:
    """Every file but hidden ones, the lake's and a report's. Links to folders are followed once."""

    def record(error: OSError) -> None:
        name = os.path.relpath(error.filename, folder)
        failures.append(Failure.of(name, STAGE, name, error))

    visited = {lake_root, folder.resolve()}
    for parent, subfolders, names in os.walk(folder, onerror=record, followlinks=True):
        wanted = []
        for name in sorted(subfolders, key=lambda name: (Path(parent, name).is_symlink(), name)):
            is_hidden = name.startswith(".") or os.path.exists(Path(parent, name, REPORT_MARKER))  # noqa: PTH110
            if not is_hidden and (real := Path(parent, name).resolve()) not in visited:
                visited.add(real)
                wanted.append(name)
        subfolders[:] = wanted
        relative = PurePosixPath(Path(parent).relative_to(folder).as_posix())
        yield from (relative / name for name in sorted(names) if not name.startswith("."))


def stem_of(file: PurePosixPath | str) -> str:
    return os.path.splitext(file)[0]  # noqa: PTH122 - the folders stay, and any text is accepted


def info_fields(info: Mapping[str, Any]) -> dict[str, Any]:
    """Our columns, unchecked, from yt-dlp's description of a video."""
    return {
        column: next((info[key] for key in keys if info.get(key) is not None), None)
        for column, keys in INFO_NAMES.items()
    }


class MediaFiles:
    """A folder's media, with the captions, pictures and details that belong to each."""

    def __init__(self, folder: Path, files: Iterable[PurePosixPath], other_media: Iterable[PurePosixPath] = ()) -> None:
        """`other_media` are recordings whose extension does not say so."""
        self._folder = folder
        self.media: dict[str, list[str]] = defaultdict(list)
        """The files of each stem, video before audio."""
        self._pictures, self._details = PathIndex(), PathIndex()
        self._caption_files: list[PurePosixPath] = []
        files = list(files)
        media = (file for file in files if file.suffix.lower() in MEDIA_SUFFIXES)
        for file in sorted(media, key=lambda file: MEDIA_SUFFIXES.index(file.suffix.lower())):
            self.media[stem_of(file)].append(str(file))
        for file in other_media:
            self.media[stem_of(file) if _EXTENSION.fullmatch(file.suffix) else str(file)].append(str(file))
        for file in files:
            self._index_companion(file)
        self._stems = dict.fromkeys(self.media)
        self._pairs: CaptionPairs | None = None

    def pair_captions(self, stems: Iterable[str]) -> CaptionPairs:
        """With the media files, and with these videos, which may have no file."""
        new_stems = {stem: None for stem in stems if stem not in self._stems}
        if new_stems or self._pairs is None:
            self._stems |= new_stems
            self._pairs = CaptionPairs(self._folder, self._stems, self._caption_files)
        return self._pairs

    def captions_for(self, stem: str, language: str | None) -> list[str]:
        """Best first."""
        return [file.name for file in self.pair_captions([stem]).files_for(stem, language)]

    def picture_for(self, stem: str) -> str | None:
        return self._pictures.find(stem)

    def details_file_for(self, stem: str) -> str | None:
        return self._details.find(stem)

    def details_for(self, stem: str, video_id: str, failures: list[Failure], encoding: str = WESTERN) -> dict[str, Any]:
        """The video's columns from `name.info.json`."""
        if (name := self.details_file_for(stem)) is None:
            return {}
        try:
            info = parse_json(read_text(self._folder / name, MAX_INFO_BYTES, encoding))
            if not isinstance(info, dict):
                raise InputError("it is not a JSON object. Correct or remove it")
        except (InputError, OSError) as error:
            failures.append(Failure.of(video_id, STAGE, name, error))
            return {}
        fields, faults = parse_fields(info_fields(info), VIDEO_COLUMNS)
        failures += value_failures(video_id, name, faults)
        return fields

    def _index_companion(self, file: PurePosixPath) -> None:
        stem, suffix = stem_of(file), file.suffix.lower()
        if suffix in PICTURE_SUFFIXES:
            self._pictures.add(stem, str(file))
        elif file.name.lower().endswith(".info.json"):
            self._details.add(stem_of(stem), str(file))
        elif suffix in CAPTION_SUFFIXES:
            self._caption_files.append(file)
