"""The `khan:` source: a Kolibri channel or the site's GraphQL, joined with the TSV export."""

from functools import cache, partial

from tasks.sources.http.crawl import Crawl
from tasks.sources.khan.addresses import find_address
from tasks.sources.khan.editions import edition_for, language_of_site
from tasks.sources.khan.export import join_export, read_export
from tasks.sources.khan.graphql import list_course
from tasks.sources.kolibri.database import content_id
from tasks.sources.kolibri.listing import list_trail
from tasks.sources.kolibri.storage import open_storage
from tasks.sources.records import Listing


def list_khan(source: str, path: str, crawl: Crawl) -> Listing:
    settings = crawl.settings
    language = language_of_site(source) or settings.language
    edition = edition_for(language)
    if settings.khan_route == "graphql":
        return list_course(source, path, edition.site, crawl)
    export = cache(partial(read_export, edition.site, crawl))  # a wrong path is refused without that long download

    def videos_named(slug: str) -> set[str]:
        return {entry.content_id for entry in export().values() if entry.video_slug == slug}

    storage = open_storage(crawl)
    root = storage.read_tree(settings.khan_channel or channel_id(edition.channel))
    with crawl.step("path", path or root.title):
        trail = find_address(root, path, videos_named, crawl.notices)
    caption_language = language if edition.site == edition.channel else edition.channel
    listing = list_trail(source, trail, storage, crawl, caption_language)
    join_export(listing, export(), crawl)
    _take_missing_videos_from_youtube(listing, crawl)
    return listing


def channel_id(language: str) -> str:
    """The id of Khan Academy's Kolibri channel in a language."""
    code = edition_for(language).channel
    return content_id("KA (en/us-cc)" if code == "en" else f"KA ({code})")


def _take_missing_videos_from_youtube(listing: Listing, crawl: Crawl) -> None:
    missing = [
        (video, video.youtube_id)
        for video in listing.videos
        if video.video_id in listing.without_media and video.youtube_id
    ]
    if not missing:
        return
    from tasks.sources.web.ytdlp_videos import YtdlpVideos  # slow to import

    youtube = YtdlpVideos(crawl)
    for video, youtube_id in missing:
        video.complete = youtube.on_youtube(youtube_id)
    mended = {listing.without_media[video.video_id] for video, _ in missing}
    listing.failures = [failure for failure in listing.failures if failure not in mended]
