"""From a source's name to its listing."""

from pathlib import Path

from tasks.crawl.context import Crawl
from tasks.crawl.errors import SourceError
from tasks.failures import is_full_disk
from tasks.sources.folder import check_readable, list_folder
from tasks.sources.khan import list_khan
from tasks.sources.kolibri import list_channel, list_content_folder
from tasks.sources.kolibri_storage import content_folder_in
from tasks.sources.limit import apply_limit
from tasks.sources.names import is_crawled, normal_name
from tasks.sources.records import Listing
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
    """Raises SourceError when the source itself cannot be read, and CallError when it lacks the path."""
    try:
        listing = _list(name, crawl)
    except OSError as error:
        if is_full_disk(error):
            raise
        raise SourceError(f"{error.filename or name}: {error.strerror}. Check its path and permissions.") from error
    if crawl.settings.limit:
        apply_limit(listing, crawl.settings.limit)
    return listing


def _list(name: str, crawl: Crawl) -> Listing:
    kind, _, rest = name.partition(":")
    if kind == "khan":
        return list_khan(name, rest, crawl)
    if kind == "kolibri":
        channel_id, _, path = rest.partition("/")
        return list_channel(name, channel_id, path, crawl)
    if is_crawled(name):
        from tasks.sources.web import list_url  # yt-dlp is slow to import

        return list_url(name, crawl)
    if content := content_folder_in(Path(name)):
        return list_content_folder(name, content, crawl)
    return list_folder(Path(name), crawl.work.lake, crawl.settings.language)
