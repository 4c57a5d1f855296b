"""Where a Kolibri channel's database and files lie: on a server, or in a content folder on disk."""

import re
from pathlib import Path

from storage.cache import cache_key
from tasks.runtime.failures import FetchError, SourceError
from tasks.runtime.stage_cache import StageCache
from tasks.sources.files import LocalFile, SourceFile
from tasks.sources.http.crawl import Crawl
from tasks.sources.http.downloads import Remote, md5_of
from tasks.sources.http.errors import StatusError
from tasks.sources.kolibri.database import ChannelFile, read_channel
from tasks.sources.tree import Node
from venet.errors import InputError

MAX_DATABASE_BYTES = 2_000_000_000


class ChannelServer:
    """Kolibri Studio, or any Kolibri server."""

    def __init__(self, url: str, crawl: Crawl) -> None:
        self._content_url = f"{url.rstrip('/')}/content"
        self._crawl = crawl

    def read_tree(self, channel_id: str) -> Node:
        url = f"{self._content_url}/databases/{channel_id}.sqlite3"
        with self._crawl.step("channel database", url):
            database = self._crawl.downloads.of(Remote(url, MAX_DATABASE_BYTES), ".sqlite3", can_change=True)
            try:
                return read_channel(database.path())
            except InputError as error:
                database.reject()
                raise SourceError.at(url, error) from None
            except StatusError as error:
                if error.status != 404:
                    raise
                raise SourceError(
                    f"{url}: the server has no such channel (HTTP 404). Check the channel's id and VENET_KOLIBRI_URL."
                ) from None

    def has(self, file: ChannelFile) -> bool:
        return True

    def file(self, file: ChannelFile, max_bytes: int) -> SourceFile:
        remote = Remote(f"{self._content_url}/{_storage_name(file)}", max_bytes, file.md5)
        return self._crawl.downloads.of(remote, f".{file.extension}", file.size)

    def url(self, file: ChannelFile) -> str | None:
        return f"{self._content_url}/{_storage_name(file)}"


class ChannelFolder:
    """A content folder on disk. Its files are read where they lie, and never deleted."""

    def __init__(self, content: Path, crawl: Crawl) -> None:
        self._content = content
        self._crawl = crawl

    def read_tree(self, channel_id: str) -> Node:
        path = self._content / "databases" / f"{channel_id}.sqlite3"
        with self._crawl.step("channel database", str(path)):
            if not path.is_file():
                held = ", ".join(channel_ids_in(self._content))
                raise SourceError(f"{self._content} has no channel {channel_id}. It has: {held}.")
            if not (self._content / "storage").is_dir():
                raise SourceError(f"{self._content} has no storage folder. Mount it, or import the channel's files.")
            try:
                return read_channel(path)
            except InputError as error:
                raise SourceError.at(str(path), error) from None

    def has(self, file: ChannelFile) -> bool:
        return (self._content / _storage_name(file)).is_file()

    def file(self, file: ChannelFile, max_bytes: int) -> SourceFile:
        return _CheckedFile(self._content, file, self._crawl.cache)

    def url(self, file: ChannelFile) -> str | None:
        return None


class _CheckedFile(LocalFile):
    """A file in a content folder, which has to match the MD5 in its name."""

    def __init__(self, content: Path, file: ChannelFile, cache: StageCache) -> None:
        super().__init__(content, _storage_name(file), cache)
        self._md5 = file.md5

    def digest(self) -> str:
        if not self.path().exists():
            raise FetchError("it is not in the content folder. Import it in Kolibri")
        digest = super().digest()
        if (found := self._cache.get("md5", cache_key(digest))) is None:
            found = md5_of(self.path())
            self._cache.put("md5", cache_key(digest), found)
        if found != self._md5:
            raise FetchError(f"its MD5 is {found}, so it is damaged. Delete it, and import it again in Kolibri")
        return digest


Storage = ChannelServer | ChannelFolder


def open_storage(crawl: Crawl) -> Storage:
    location = crawl.settings.kolibri_url
    if location.lower().startswith(("http:", "https:")):
        return ChannelServer(location, crawl)
    if content := content_folder_in(Path(location)):
        return ChannelFolder(content, crawl)
    raise SourceError(
        f"VENET_KOLIBRI_URL is {location!r}, which is neither an http or https address nor a Kolibri content folder. "
        "Correct it, or mount the folder."
    )


def content_folder_in(folder: Path) -> Path | None:
    """The content folder, given Kolibri's home, a drive that it exported to, or that folder itself."""
    candidates = (folder, folder / "content", folder / "KOLIBRI_DATA" / "content")
    return next((each for each in candidates if channel_ids_in(each)), None)


def channel_ids_in(content: Path) -> list[str]:
    names = (file.stem for file in (content / "databases").glob("*.sqlite3"))
    return sorted(name for name in names if re.fullmatch(r"[0-9a-f]{32}", name))


def has_valid_name(file: ChannelFile) -> bool:
    """Whether the file's MD5 and extension are safe to put into a path and an address."""
    return bool(re.fullmatch(r"[0-9a-f]{32}", file.md5) and re.fullmatch(r"[A-Za-z0-9]{1,8}", file.extension))


def _storage_name(file: ChannelFile) -> str:
    return f"storage/{file.md5[0]}/{file.md5[1]}/{file.md5}.{file.extension}"
