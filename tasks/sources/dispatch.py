"""From a source's name to its listing."""

from pathlib import Path
from urllib.parse import urlsplit

from tasks.runtime.failures import SourceError, is_machines_fault, log_failures
from tasks.runtime.stage_cache import log
from tasks.sources.folder.listing import check_readable, list_folder
from tasks.sources.http.context import Crawl
from tasks.sources.http.downloads import Downloads
from tasks.sources.khan.editions import language_of_site
from tasks.sources.khan.listing import list_khan
from tasks.sources.kolibri.listing import list_channel, list_content_folder
from tasks.sources.kolibri.storage import content_folder_in
from tasks.sources.names import is_crawled, normal_name
from tasks.sources.records import STAGE, Listing
from venet.errors import CallError


def source_name(given: str) -> str:
    """The name under which the lake remembers a source. A path has to exist."""
    name = normal_name(given)
    if not is_crawled(name):
        if not given.strip() or not Path(name).exists():
            kinds = "flag, folder or file" if given.startswith("--") else "folder or file"
            raise CallError(f"There is no {kinds} {given!r}. Check the spelling.")
        check_readable(Path(name))
    return name


def list_source(name: str, crawl: Crawl) -> Listing:
    """All that a source holds, cut to the setting `limit`.

    Raises SourceError when the source itself cannot be read, and CallError when it lacks the path.
    """
    crawl.downloads = Downloads(crawl.cache, crawl.client)  # an earlier try may have named some files
    try:
        with crawl.cache.timed(STAGE):
            listing = _list(name, crawl)
    except OSError as error:
        if is_machines_fault(error):
            raise
        raise SourceError(f"{error.filename or name}: {error.strerror}. Check its path and permissions.") from error
    if crawl.settings.limit:
        listing.cut_to(crawl.settings.limit)
    log.info(
        f"Listed {len(listing.videos):,} videos, {len(listing.exercises):,} exercises, "
        f"{len(listing.skills):,} pools of questions and {len(listing.links):,} links."
    )
    log_failures(listing.failures)
    crawl.notices += [notice for notice in listing.notices if notice not in crawl.notices]
    return listing


def _list(name: str, crawl: Crawl) -> Listing:
    kind, _, rest = name.partition(":")
    if kind == "khan":
        return list_khan(name, rest, crawl)
    if language_of_site(name):
        return list_khan(name, urlsplit(name).path.strip("/"), crawl)
    if kind == "kolibri":
        channel_id, _, path = rest.partition("/")
        return list_channel(name, channel_id, path, crawl)
    if is_crawled(name):
        from tasks.sources.web.listing import list_url  # yt-dlp is slow to import

        return list_url(name, crawl)
    if content := content_folder_in(Path(name)):
        return list_content_folder(name, content, crawl)
    return list_folder(Path(name), crawl.cache.lake, crawl.settings)
