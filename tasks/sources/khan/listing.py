"""The `khan:` source: a Kolibri channel or the site's GraphQL, joined with the TSV export."""

import re

from tasks.sources.crawl.context import Crawl
from tasks.sources.khan.export import join_export, read_export
from tasks.sources.khan.graphql import list_course
from tasks.sources.khan.ids import channel_id
from tasks.sources.kolibri.listing import list_channel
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
    videos = [video for video in listing.videos if video.video_id in listing.without_media and video.youtube_id]
    if not videos:
        return
    from tasks.sources.web.ytdlp_videos import YtdlpVideos  # slow to import

    youtube = YtdlpVideos(crawl)
    for video in videos:
        video.complete = youtube.complete_from_youtube
    mended = {listing.without_media[video.video_id] for video in videos}
    listing.failures = [failure for failure in listing.failures if failure not in mended]
