"""The `khan:` source: a Kolibri channel or the site's GraphQL, joined with the TSV export."""

import re

from tasks.crawl.context import Crawl
from tasks.sources.khan_export import join_export, read_export
from tasks.sources.khan_graphql import list_course
from tasks.sources.khan_ids import channel_id
from tasks.sources.kolibri import NO_MEDIA, list_channel
from tasks.sources.languages import primary_language
from tasks.sources.records import Listing


def list_khan(source: str, path: str, crawl: Crawl) -> Listing:
    settings = crawl.settings
    language = (settings.language or "en").replace("_", "-")
    if primary_language(language) == "en":
        language = "en"
    if settings.khan_route == "graphql":
        return list_course(source, path, language.lower(), crawl)
    # A leaf's address has /v/ or /e/ before its slug. The channel regroups the site's top levels.
    path = re.sub(r"/[ve]/(?=[^/]+$)", "/", path)
    listing = list_channel(source, settings.khan_channel or channel_id(language), path, crawl, may_skip_levels=True)
    join_export(listing, read_export(language.lower(), crawl), crawl)
    _take_missing_videos_from_youtube(listing, crawl)
    return listing


def _take_missing_videos_from_youtube(listing: Listing, crawl: Crawl) -> None:
    without_file = {failure.item_id for failure in listing.failures if NO_MEDIA in failure.reason}
    videos = {each.video_id: each for each in listing.videos if each.video_id in without_file and each.youtube_id}
    if videos:
        from tasks.sources.ytdlp_videos import YtdlpVideos  # slow to import

        youtube = YtdlpVideos(crawl)
        for video in videos.values():
            video.complete = youtube.complete_from_youtube
        listing.failures = [
            each for each in listing.failures if not (each.item_id in videos and NO_MEDIA in each.reason)
        ]
