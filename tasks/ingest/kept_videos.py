"""The videos of a large source that keep their rows without going through their stages.

Only a video of local text may. One with media or requests costs far more than asking the cache for its stages.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from more_itertools import partition

from storage.cache import cache_key
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import KeptRows, read_table
from storage.tables import VIDEO_PARTS, VIDEOS
from tasks.ingest.media import THUMBNAIL
from tasks.ingest.origins import VIDEO_FILES
from tasks.ingest.stages import CAPTIONS, SEGMENTS
from tasks.ingest.video import Video
from tasks.runtime.fingerprints import Fingerprints
from tasks.runtime.stage_cache import StageCache
from tasks.sources.records import VideoRecord

TABLES_OF_VIDEOS = (VIDEOS, *VIDEO_PARTS, VIDEO_FILES)


class KeptVideos:
    """Finds those of one source's videos whose records, files and settings are as when their rows were written."""

    def __init__(self, cache: StageCache, source: str, recipe: str) -> None:
        """`recipe` is a key of the stages and their settings."""
        self.rows: KeptRows | None = None
        self._cache, self._recipe = cache, recipe
        self._fingerprints = Fingerprints(cache, source, "video_id")

    def take_from(self, records: Sequence[VideoRecord]) -> list[VideoRecord]:
        """Keeps the rows of those that it can, and returns the others."""
        cache = self._cache
        by_id = {record.video_id: record for record in records}
        rows = self._fingerprints.kept_rows(by_id, partial(_fingerprint, self._recipe))
        if not (rows and has_its_keyframes(cache.lake, rows.files)):
            return list(records)
        self.rows = rows
        others, kept = map(list, partition(lambda record: record.video_id in rows.ids, records))
        cache.count(CAPTIONS.name, reused=sum(bool(record.caption_files) for record in kept))
        cache.count(THUMBNAIL.name, reused=sum(bool(record.thumbnail) for record in kept))
        cache.count(SEGMENTS.name, reused=len(kept))
        return others

    def remember(self, files: TableFiles, others: Sequence[Video]) -> None:
        """`files` have the rows of the kept videos and of the others, which have been through their stages."""
        failed_ids = {video.record.video_id for video in others if video.failures or video.is_dropped}
        self._fingerprints.remember({table.name: files[table.name] for table in TABLES_OF_VIDEOS}, failed_ids)


def has_its_keyframes(lake: Lake, files: TableFiles) -> bool:
    keyframes = read_table(lake, files["segments"], ["keyframe_path"])["keyframe_path"].unique().drop_null()
    return all(map(lake.is_intact, keyframes.to_pylist()))


def _fingerprint(recipe: str, record: VideoRecord) -> str:
    fields = repr(replace(record, sound=None, thumbnail=None, caption_files=[]))
    files = [(file.name, file.known_digest(), file.encoding) for file in record.files]
    return cache_key(recipe, fields, files)
