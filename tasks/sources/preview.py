"""What a refresh of a source would fetch, from its listing alone."""

from collections.abc import Iterable
from typing import NamedTuple

from tasks.sources.files import SourceFile
from tasks.sources.http.downloads import Download
from tasks.sources.records import Listing


class Files(NamedTuple):
    """How many files there are, and how large."""

    file_count: int
    known_bytes: int
    unsized_count: int


class Preview(NamedTuple):
    """What `--dry-run` shows of one source."""

    counts: dict[str, int]
    listed: dict[str, Files]
    """Remote files, by kind."""
    to_download: Files
    unasked_count: int
    """Items whose files are known only after a request of their own."""


def preview(listing: Listing) -> Preview:
    videos = listing.videos
    skills = listing.skills
    remote = {
        "media": _remote(video.media for video in videos),
        "captions": _remote(video.caption_files[0] for video in videos if video.caption_files),
        "thumbnails": _remote(video.thumbnail for video in videos if not video.media),
        "archives": _remote(skill.archive for skill in skills),
    }
    counts = {
        "topics": len(listing.topics),
        "videos": len(videos),
        "skills": len(skills) + len({each.skill_id or each.exercise_id for each in listing.exercises}),
        "links": len(listing.links),
        "failures": len(listing.failures),
    }
    return Preview(
        counts,
        {kind: _total(files) for kind, files in remote.items() if files},
        _total({file for files in remote.values() for file in files if not file.was_fetched}),
        sum(bool(video.complete) for video in videos) + sum(not skill.archive for skill in skills),
    )


def _remote(files: Iterable[SourceFile | None]) -> set[Download]:
    return {file for file in files if isinstance(file, Download)}


def _total(files: set[Download]) -> Files:
    return Files(len(files), sum(file.size or 0 for file in files), sum(file.size is None for file in files))
