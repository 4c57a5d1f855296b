"""Downloading one file: conditionally, from where an earlier try stopped, and checked against its MD5."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import requests

from tasks.sources.http.client import HttpClient
from tasks.sources.http.errors import FetchError, StatusError, TransientError
from tasks.sources.http.replies import SNIFFED_BYTES, WEB_PAGE, declared_charset, declared_length, refuse_challenge

# A try that adds this much to a resumed file does not count against the retries.
PROGRESS_BYTES = 4096


class Version(NamedTuple):
    """How a server names the state of a file."""

    etag: str | None = None
    modified: str | None = None
    length: int | None = None
    charset: str | None = None


@dataclass(frozen=True, slots=True)
class Remote:
    """A file on a server, and what it has to be like."""

    url: str
    max_bytes: int
    md5: str | None = None
    is_known_by_length: bool = False
    """For a server that gives neither ETag nor date. A video of the same length is the same video."""


def md5_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def transfer(client: HttpClient, remote: Remote, partial: Path, known: Version | None) -> Version | None:
    """Complete `partial` and return its version, or return None when the server still has the known one."""
    if remote.md5 and partial.is_file() and md5_of(partial) == remote.md5:
        return Version()
    job = _Transfer(client, remote, partial, known)
    for _ in range(2):  # the first try may have resumed a damaged start
        version = client.retrying(remote.url, job.attempt)
        job.tag_path.unlink(missing_ok=True)
        if version is None or remote.md5 is None or (found := md5_of(partial)) == remote.md5:
            return version
        partial.unlink()
    raise FetchError(f"its MD5 is {found}, not {remote.md5}, so the server's copy is damaged. Tell its publisher")


class _Transfer:
    """The tries at one download. Each goes on where the one before it stopped."""

    def __init__(self, client: HttpClient, remote: Remote, partial: Path, known: Version | None) -> None:
        self._client, self._remote, self._partial, self._known = client, remote, partial, known
        self.tag_path = partial.with_name(f"{partial.name}.tag")
        """Which version the partial file is the start of."""

    def attempt(self) -> Version | None:
        tag = self.tag_path.read_text("latin-1") if self.tag_path.is_file() else ""
        have = self._size() if self._remote.md5 or tag else 0
        try:
            with self._client.open(self._remote.url, self._headers(have, tag)) as response:
                headers = response.headers
                charset = declared_charset(headers.get("Content-Type", ""))
                version = Version(headers.get("ETag"), headers.get("Last-Modified"), declared_length(response), charset)
                if response.status_code == 206:
                    return version._replace(length=self._resume(response, have, tag, version))
                if self._known and (response.status_code == 304 or self._is_known(self._known, version)):
                    self._partial.unlink(missing_ok=True)
                    return None
                if response.status_code != 200:
                    raise StatusError(response.status_code)
                self._partial.unlink(missing_ok=True)
                self.tag_path.write_text("" if _is_packed(response) else _range_tag(version), "latin-1")
                self._append(response, 0)
                return version
        except StatusError as error:
            if error.status == 416 and have:
                raise self._restart() from None
            raise
        except FetchError:
            self._partial.unlink(missing_ok=True)
            raise

    def _headers(self, have: int, tag: str) -> dict[str, str]:
        headers: dict[str, str | None] = {"Accept-Encoding": "identity"}  # a range of a packed answer is of no use
        if have:
            headers |= {"Range": f"bytes={have}-", "If-Range": None if self._remote.md5 else tag}
        elif self._known:
            # A date is exact only to the second, so it is not sent beside an ETag.
            etag, modified = self._known.etag, self._known.modified
            headers |= {"If-None-Match": etag} if etag else {"If-Modified-Since": modified}
        return {name: value for name, value in headers.items() if value}

    def _is_known(self, known: Version, version: Version) -> bool:
        """For servers that ignore conditions."""
        can_tell = version.etag or version.modified or (self._remote.is_known_by_length and version.length)
        return bool(can_tell) and version == known

    def _resume(self, response: requests.Response, have: int, tag: str, version: Version) -> int:
        given = re.fullmatch(r"bytes (\d{1,18})-\d+/(\d{1,18}|\*)", response.headers.get("Content-Range", ""))
        is_same_file = self._remote.md5 or not have or _range_tag(version) in (tag, "")
        if not given or int(given[1]) != have or _is_packed(response) or not is_same_file:
            raise self._restart()
        try:
            if not have:
                self._partial.unlink(missing_ok=True)
            self._append(response, have)
            if given[2] != "*" and self._size() < int(given[2]):
                raise TransientError("the server sent only a part")
        except TransientError as error:
            error.made_progress = have > 0 and self._size() - have >= PROGRESS_BYTES
            raise
        return self._size()

    def _append(self, response: requests.Response, before: int) -> None:
        with self._partial.open("ab") as file:
            for chunk in self._client.chunks(response, self._remote.max_bytes, before):
                file.write(chunk)
                file.flush()  # what a killed run has received is resumed
        with self._partial.open("rb") as file:
            start = file.read(SNIFFED_BYTES)
        refuse_challenge(response.headers, start)
        if WEB_PAGE.match(start):
            raise FetchError("the answer was a web page, not the file. Check whether the site needs a sign-in")

    def _size(self) -> int:
        return self._partial.stat().st_size if self._partial.is_file() else 0

    def _restart(self) -> TransientError:
        self._partial.unlink(missing_ok=True)
        return TransientError("the server did not send the range that was asked for")


def _range_tag(version: Version) -> str:
    """If-Range does not take a weak ETag."""
    return version.etag if version.etag and not version.etag.startswith("W/") else version.modified or ""


def _is_packed(response: requests.Response) -> bool:
    return response.headers.get("Content-Encoding", "identity").lower() != "identity"
