"""The Kolibri source: a channel's videos, subtitles and exercise archives."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from tasks.runtime.failures import DOWNLOAD_STAGE, Failure
from tasks.sources.captions import fitting_tracks
from tasks.sources.files import SourceFile
from tasks.sources.http.crawl import Crawl
from tasks.sources.kolibri.database import ChannelFile, Details, has_slug
from tasks.sources.kolibri.storage import ChannelFolder, Storage, channel_ids_in, has_valid_name, open_storage
from tasks.sources.packages.perseus import read_archive_once
from tasks.sources.records import SOURCE_STAGE, ExerciseRecord, Listing, SkillRecord, VideoRecord
from tasks.sources.tree import Node, Trail, TreeLister, find_path
from venet.captions.reader import MAX_CAPTION_BYTES

MAX_ARCHIVE_BYTES = 1_000_000_000
MAX_PICTURE_BYTES = 50_000_000
MEDIA_PRESETS = {
    "low": ("low_res_video", "high_res_video", "audio"),
    "high": ("high_res_video", "low_res_video", "audio"),
    "none": ("low_res_video", "high_res_video", "audio"),
}
ARCHIVE_PRESETS = ("exercise", "qti")
NO_MEDIA = "the channel has no video file for it. Tell its publisher"


def list_channel(source: str, channel_id: str, path: str, crawl: Crawl) -> Listing:
    storage = open_storage(crawl)
    root = storage.read_tree(channel_id)
    with crawl.step("path", path or root.title):
        trail = find_path(root, path, has_slug)
    return list_trail(source, trail, storage, crawl, crawl.settings.language)


def list_trail(source: str, trail: Trail, storage: Storage, crawl: Crawl, language: str | None) -> Listing:
    listing = Listing(source)
    _Channel(listing, storage, crawl, language).add([trail])
    return listing


def list_content_folder(source: str, content: Path, crawl: Crawl) -> Listing:
    listing = Listing(source)
    storage = ChannelFolder(content, crawl)
    trails = [[storage.read_tree(each)] for each in channel_ids_in(content)]
    _Channel(listing, storage, crawl, crawl.settings.language).add(trails)
    return listing


class _Channel:
    """Turns a channel's nodes into the records of a listing."""

    def __init__(self, listing: Listing, storage: Storage, crawl: Crawl, caption_language: str | None) -> None:
        self._listing = listing
        self._storage = storage
        self._crawl = crawl
        self._caption_language = caption_language

    def add(self, trails: Sequence[Trail]) -> None:
        lister = TreeLister(self._listing, self._video, self._skill)
        for trail in trails:
            lister.add(trail)
        if lister.other_count:
            self._crawl.notices.append(
                f"{self._listing.source} also has {lister.other_count:,} documents or apps, which venet does not read."
            )

    def _video(self, node: Node) -> VideoRecord | None:
        details: Details = node.details
        settings = self._crawl.settings
        files = self._valid_files(node)
        if files and not any(map(self._storage.has, files)):
            self._fail(node, "none of its files is in the content folder. Import it in Kolibri", DOWNLOAD_STAGE)
            return None
        video = VideoRecord(
            node.content_id,
            node.title,
            details.description,
            duration_seconds=details.duration_seconds,
            language=details.language,
            authors=[details.author] if details.author else [],
            license=details.license,
            attribution=details.owner or details.author or None,
        )
        if media := self._best(files, MEDIA_PRESETS[settings.video_quality]):
            video.url = self._storage.url(media)
            if settings.video_quality != "none":
                video.media = self._storage.file(media, settings.max_media_bytes)
        elif len(files) == len(details.files):
            self._listing.without_media[node.content_id] = self._fail(node, NO_MEDIA)
        subtitles = ((file.language, file) for file in files if file.preset == "video_subtitle")
        fitting = fitting_tracks(subtitles, self._caption_language or details.language)
        video.caption_files = [self._storage.file(file, MAX_CAPTION_BYTES) for file in fitting]
        if picture := self._best(files, ("video_thumbnail", "audio_thumbnail")):
            video.thumbnail = self._storage.file(picture, MAX_PICTURE_BYTES)
        return video

    def _skill(self, node: Node) -> SkillRecord | None:
        details: Details = node.details
        files = self._valid_files(node)
        if (found := self._best(files, ARCHIVE_PRESETS)) is None:
            if len(files) == len(details.files):
                self._fail(node, "the channel has no questions for it. Tell its publisher")
            return None
        archive = self._storage.file(found, MAX_ARCHIVE_BYTES)
        expected = details.question_count if found.preset == "qti" else 0
        return SkillRecord(
            node.content_id,
            archive.name,
            partial(self._questions, archive, node.content_id, expected),
            node.title,
            license=details.license,
            attribution=details.owner or details.author or None,
            archive=archive,
        )

    def _questions(
        self, archive: SourceFile, skill_id: str, expected: int, failures: list[Failure]
    ) -> list[ExerciseRecord]:
        questions = read_archive_once(self._crawl.cache, archive, skill_id, failures)
        if 0 < len(questions) < expected:
            reason = (
                f"{archive.name}: {expected - len(questions)} of its {expected} questions are QTI, and venet reads "
                "only Perseus. Add them through a folder source."
            )
            failures.append(Failure(skill_id, SOURCE_STAGE, reason))
        return questions

    def _valid_files(self, node: Node) -> list[ChannelFile]:
        files = []
        for file in node.details.files:
            if has_valid_name(file):
                files.append(file)
            else:
                name = f"{file.md5}.{file.extension}"[:80]
                self._fail(node, f"its file {name!r} is not named by an MD5, and was left out. Tell its publisher")
        return files

    def _best(self, files: Sequence[ChannelFile], presets: Sequence[str]) -> ChannelFile | None:
        fitting = (file for file in files if file.preset in presets)
        return min(fitting, key=lambda file: (not self._storage.has(file), presets.index(file.preset)), default=None)

    def _fail(self, node: Node, cause: str, stage: str = SOURCE_STAGE) -> Failure:
        failure = Failure(node.content_id, stage, f"{node.title}: {cause}.", is_retryable=stage == DOWNLOAD_STAGE)
        self._listing.failures.append(failure)
        return failure
