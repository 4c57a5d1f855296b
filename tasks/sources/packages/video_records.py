"""A package's videos as records. One whose recording lies in the source's folder is that recording."""

import posixpath
import re
from collections import defaultdict
from pathlib import Path

from tasks.runtime.stage_cache import StageCache
from tasks.sources.files import LocalFile
from tasks.sources.languages import fitting_tracks
from tasks.sources.packages.archive import KeptFile
from tasks.sources.packages.outline import Package, Video
from tasks.sources.packages.videos import YOUTUBE_ID, is_video_name
from tasks.sources.records import Listing, VideoRecord
from venet.text.decoding import one_line
from venet.text.encodings import code_page

_ID_IN_BRACKETS = re.compile(rf"\[({YOUTUBE_ID})\]")


class VideoRecorder:
    """Adds each video to a listing once."""

    def __init__(
        self, listing: Listing, folder: Path, cache: StageCache, language: str | None, encoding: str | None
    ) -> None:
        self._listing, self._folder, self._cache = listing, folder, cache
        self._language, self._encoding = language, encoding
        self._by_id = {record.video_id: record for record in listing.videos}
        self._recordings: dict[str, dict[str, VideoRecord]] = defaultdict(dict)
        """The folder's own videos, by each name that a package may know them by."""
        for record in listing.videos:
            own_name = posixpath.basename(record.video_id)
            for name in filter(None, (own_name, record.youtube_id, *_ID_IN_BRACKETS.findall(own_name))):
                self._recordings[name][record.video_id] = record

    def record(self, video_id: str, video: Video, package: Package) -> VideoRecord:
        if video_id not in self._by_id:
            if not (record := self._recording_of(video)):
                record = VideoRecord(video_id)
                self._listing.videos.append(record)
                self._listing._places.setdefault(("videos", video_id), video.place)
            self._by_id[video_id] = record
        record = self._by_id[video_id]
        self._complete(record, video, package)
        return record

    def _recording_of(self, video: Video) -> VideoRecord | None:
        stems = [posixpath.splitext(name)[0] if is_video_name(name) else name for name in video.file_names]
        for name in (video.youtube_id, *([] if video.media else stems)):
            if name and len(found := self._recordings.get(name, {})) == 1:
                return next(iter(found.values()))
        return None

    def _complete(self, record: VideoRecord, video: Video, package: Package) -> None:
        """What the folder says of a video counts first."""
        record.title = record.title or one_line(video.title)
        record.url, record.youtube_id = record.url or video.url, record.youtube_id or video.youtube_id
        record.duration_seconds = record.duration_seconds or video.duration_seconds
        record.license, record.attribution = (
            record.license or package.license,
            record.attribution or package.attribution,
        )
        if video.media and not record.media:
            record.media = self._media(video.media)
        if not record.caption_files:
            tracks = [(language, self._transcript(file, language, package)) for language, file in video.captions]
            wanted = self._language or package.language
            record.caption_files = [*(fitting_tracks(tracks, wanted) or fitting_tracks(tracks, None))]

    def _media(self, file: KeptFile) -> LocalFile:
        """A copy in the lake is named by its whole path, so that a player can open it."""
        path = Path(file.path)
        name = path.relative_to(self._folder) if path.is_relative_to(self._listing.source) else path
        return LocalFile(self._folder, name.as_posix(), self._cache)

    def _transcript(self, file: KeptFile, language: str, package: Package) -> LocalFile:
        encoding = self._encoding or code_page(language, package.language, self._language)
        return _PackedFile(Path(file.path), f"{package.file_name}/{file.name}", self._cache, encoding)


class _PackedFile(LocalFile):
    """A file that messages name by its place in the package, wherever its copy lies."""

    def __init__(self, path: Path, name: str, cache: StageCache, encoding: str) -> None:
        super().__init__(path.parent, name, cache, encoding)
        self._path = path

    def path(self) -> Path:
        return self._path
