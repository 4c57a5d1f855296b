"""The lake's `downloads` folder. A receipt in the work cache outlives each file, so deleting one costs no download."""

import re
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from storage.cache import cache_key
from storage.files import file_digest
from storage.machine import using_folder
from tasks.runtime.stage_cache import StageCache, log
from tasks.sources.files import SourceFile
from tasks.sources.http.client import HttpClient
from tasks.sources.http.errors import DOWNLOAD_STAGE, FetchError
from tasks.sources.http.transfer import Remote, Version, transfer
from venet.text.encodings import code_page

Fetch = Callable[[Path, Version | None], Version | None]
"""Fills the path and returns the version, or returns None when the known version is still the current one."""


class _Receipt(NamedTuple):
    """What is known of a file that was fetched."""

    digest: str
    version: Version


class Downloads:
    """The remote files of one crawl."""

    def __init__(self, cache: StageCache, client: HttpClient) -> None:
        self.cache, self.keeps_media = cache, client.settings.keep_media
        self.slots = threading.BoundedSemaphore(client.settings.downloads)
        self.encoding = client.settings.encoding or code_page(client.settings.language)
        self._client = client
        self._by_identity: dict[str, Download] = {}
        self._lock = threading.Lock()

    def of(self, remote: Remote, suffix: str, size: int | None = None, can_change: bool = False) -> "Download":
        """Items that name one file share it. One that can change is asked for again, conditionally, in each run."""
        identity = remote.md5 or remote.url
        with self._lock:
            if (file := self._by_identity.get(identity)) is None:
                fetch = partial(transfer, self._client, remote)
                file = self._by_identity[identity] = Download(self, remote.url, identity, suffix, fetch)
                file.size, file.can_change, file.has_checksum = size, can_change, bool(remote.md5)
            else:
                file.users += 1
            return file


class Download(SourceFile):
    """A remote file. Its path is made from a hash, so no remote name ever reaches the file system."""

    def __init__(self, store: Downloads, name: str, identity: Any, suffix: str, fetch: Fetch) -> None:
        self.name, self.encoding = name, store.encoding
        self.suffix = suffix.lower() if re.fullmatch(r"\.[A-Za-z0-9]{1,8}", suffix) else ""
        self.can_change = self.has_checksum = False
        self.users = 1
        self._store, self._fetch, self._key = store, fetch, cache_key(identity)
        self._lock = threading.Lock()
        self._is_current = False
        self._error: FetchError | None = None

    @property
    def was_fetched(self) -> bool:
        return self._receipt() is not None

    def digest(self) -> str:
        return self._settle(needs_file=False)

    def known_digest(self) -> str | None:
        receipt = self._receipt()
        if self._error or receipt is None or (self.can_change and not self._is_current):
            return None
        self.encoding = receipt.version.charset or self.encoding
        return receipt.digest

    def path(self) -> Path:
        self._settle(needs_file=True)
        return self._path

    def last_copy(self) -> Path | None:
        return self._path if self._path.is_file() else None

    def reject(self) -> None:
        """What came was not the file, so the next run must not be told that it is unchanged."""
        self._path.unlink(missing_ok=True)

    def release(self) -> None:
        with self._lock:
            self.users -= 1
            if self.users <= 0 and not self._store.keeps_media:
                self._path.unlink(missing_ok=True)

    @property
    def _path(self) -> Path:
        return self._store.cache.lake.downloads_path / self._key[:2] / f"{self._key}{self.suffix}"

    def _receipt(self) -> _Receipt | None:
        match self._store.cache.get(DOWNLOAD_STAGE, self._key):
            case [digest, version]:
                return _Receipt(digest, Version(*version))
        return None

    def _settle(self, needs_file: bool) -> str:
        cache = self._store.cache
        with self._lock:
            if self._error:
                raise self._error
            receipt = self._receipt()
            if receipt and needs_file and not (self.last_copy() and cache.digest_of(self._path) == receipt.digest):
                receipt = None
            if receipt is None or (self.can_change and not self._is_current):
                try:
                    with self._store.slots, cache.timed(DOWNLOAD_STAGE), using_folder(cache.lake.downloads_path):
                        receipt = self._download(receipt)
                except FetchError as error:
                    self._error = error
                    raise
            elif not self._is_current:
                cache.count(DOWNLOAD_STAGE, reused=1)
            self._is_current = True
            self.encoding = receipt.version.charset or self.encoding
            return receipt.digest

    def _download(self, receipt: _Receipt | None) -> _Receipt:
        cache, unfinished = self._store.cache, self._path.with_name(f"{self._key}.partial")
        unfinished.parent.mkdir(parents=True, exist_ok=True)
        if self.has_checksum and self.last_copy():  # the cache was cleared: the checksum will tell if it is sound
            self._path.replace(unfinished)
        version = self._fetch(unfinished, receipt.version if receipt else None)
        if version is None:
            assert receipt is not None
            cache.count(DOWNLOAD_STAGE, reused=1)
            return receipt
        receipt = _Receipt(file_digest(unfinished), version)
        unfinished.replace(self._path)
        cache.put(DOWNLOAD_STAGE, self._key, receipt)
        cache.count(DOWNLOAD_STAGE, processed=1)
        log.info(f"Downloaded {self.name}: {self._path.stat().st_size:,} bytes.")
        return receipt
