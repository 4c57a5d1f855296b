"""Where an export goes: a folder, or an object store. In both, a file appears whole or not at all."""

import os
import re
import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pyarrow import fs

from storage.errors import LakeError, machine_fault
from storage.files import move_durably
from storage.lake import Lake
from tasks.publishing.settings import PUBLIC_URL_OPTIONS
from venet.errors import CallError, VenetError

ARROW_SCHEMES = ("s3", "gs", "gcs", "abfs", "abfss")
"""These go through Arrow's own clients, and any other through fsspec."""
CHUNK_BYTES = 8_000_000
_CREDENTIALS = "the credentials, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and what they may do"
_REFUSAL = re.compile(r"denied|signature|access.?key|forbidden|credential|\b40[13]\b", re.IGNORECASE)
_SECRET_VARIABLE = re.compile(r"(AWS|AZURE|FSSPEC)_.*(KEY|SECRET|TOKEN|PASSWORD)")


class ExportError(VenetError):
    """The destination cannot be written. The message holds no credentials."""


class Destination(ABC):
    """A tree of files, named by relative paths with slashes."""

    name: str
    """How messages show it."""

    @abstractmethod
    def put(self, file: Path, name: str) -> None: ...

    @abstractmethod
    def read(self, name: str) -> bytes | None: ...

    @abstractmethod
    def sizes(self, folder: str) -> dict[str, int | None]:
        """What lies in a folder, by name. A folder has no size."""

    @abstractmethod
    def mirror(self, folder: str, names: Sequence[str], other: str) -> None:
        """Makes these files of `folder` appear in `other` as well."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """Removes a file or a folder."""

    @abstractmethod
    def explaining_errors(self) -> AbstractContextManager[None]:
        """Turns a fault into an ExportError."""


def open_destination(given: str, lake: Lake) -> Destination:
    scheme, separator, _ = given.partition("://")
    if separator and scheme.lower() != "file":
        return _Store(given)
    folder = Path(unquote(urlsplit(given).path) if separator else given).expanduser().resolve()
    if not given.strip() or folder.is_file() or folder.is_relative_to(lake.root):
        raise CallError(f"{given!r} is no folder, or lies in the lake. Give the export a folder of its own.")
    return _Folder(folder)


class _Folder(Destination):
    """A folder on a disk."""

    def __init__(self, root: Path) -> None:
        self.name = str(root)
        self._root = root

    def put(self, file: Path, name: str) -> None:
        partial = (self._root / name).with_name(f".{Path(name).name}.partial")
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            shutil.copyfile(file, partial)
            move_durably(partial, self._root / name)
        finally:
            partial.unlink(missing_ok=True)

    def read(self, name: str) -> bytes | None:
        return (self._root / name).read_bytes() if (self._root / name).is_file() else None

    def sizes(self, folder: str) -> dict[str, int | None]:
        return {path.name: None if path.is_dir() else path.stat().st_size for path in (self._root / folder).glob("*")}

    def mirror(self, folder: str, names: Sequence[str], other: str) -> None:
        """A symbolic link changes all files at once. Where there can be none, they are copied one by one."""
        target = self._root / other
        link = self._root / f".{uuid.uuid4().hex}.link"
        if target.is_symlink() or not target.exists():
            try:
                link.symlink_to(folder, target_is_directory=True)
            except OSError:
                if target.is_symlink():  # so the disk does have links, and copying would change an earlier snapshot
                    raise
            else:
                link.replace(target)
                return
        for name in names:
            self.put(self._root / folder / name, f"{other}/{name}")

    def remove(self, name: str) -> None:
        path = self._root / name
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            cause = machine_fault(error) or f"{error}. Check the folder and its permissions."
            raise ExportError(f"Cannot export to {self.name}. {cause}") from error


class _Store(Destination):
    """A folder in an object store, or in any file system that fsspec knows."""

    def __init__(self, url: str) -> None:
        scheme, _, address = url.partition("://")
        sign_in, _, location = address.partition("?")[0].rpartition("@")
        self.name = f"{scheme}://{location}"
        self._is_object_store = scheme.lower() in ARROW_SCHEMES
        self._secrets = _secrets(sign_in, address.partition("?")[2])
        try:
            self._files, root = fs.FileSystem.from_uri(url) if self._is_object_store else _through_fsspec(url)
        except Exception as error:  # fsspec passes on whatever a client raises
            raise CallError(f"Cannot export to {self.name}: {self._without_secrets(error)}. Check the URL.") from None
        self._root = root.rstrip("/")

    def put(self, file: Path, name: str) -> None:
        path = self._path(name)
        written = path if self._is_object_store else f"{path}.partial"  # an object appears only when it is complete
        self._make_folder(path.rpartition("/")[0])
        with file.open("rb") as source, self._files.open_output_stream(written, compression=None) as target:
            shutil.copyfileobj(source, target, CHUNK_BYTES)
        if written != path:
            self._files.move(written, path)

    def read(self, name: str) -> bytes | None:
        if not self._files.get_file_info(self._path(name)).is_file:
            return None
        with self._files.open_input_stream(self._path(name)) as stream:
            return stream.read()

    def sizes(self, folder: str) -> dict[str, int | None]:
        found = self._files.get_file_info(fs.FileSelector(self._path(folder), allow_not_found=True))
        return {each.base_name: each.size for each in found}

    def mirror(self, folder: str, names: Sequence[str], other: str) -> None:
        self._make_folder(self._path(other))
        for name in names:
            self._files.copy_file(self._path(f"{folder}/{name}"), self._path(f"{other}/{name}"))

    def remove(self, name: str) -> None:
        path = self._path(name)
        delete = self._files.delete_file if self._files.get_file_info(path).is_file else self._files.delete_dir
        with suppress(FileNotFoundError):
            delete(path)

    @contextmanager
    def explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except (VenetError, LakeError):
            raise
        except Exception as error:
            message = self._without_secrets(error)
            what = _CREDENTIALS if _REFUSAL.search(message) else "the address, the bucket and the network"
            raise ExportError(f"Cannot export to {self.name}: {message}. Check {what}, and export again.") from None

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}"

    def _make_folder(self, path: str) -> None:
        if not self._is_object_store:
            self._files.create_dir(path)

    def _without_secrets(self, error: Exception) -> str:
        message = str(error).strip().rstrip(".") or type(error).__name__
        for secret in self._secrets:
            message = message.replace(secret, "***")
        return message


def _through_fsspec(url: str) -> tuple[fs.FileSystem, str]:
    from fsspec.core import url_to_fs

    if url.lower().startswith(("http:", "https:")):
        raise ValueError("a web address cannot be written. For S3, write s3://BUCKET/PATH and set AWS_ENDPOINT_URL")
    files, root = url_to_fs(url)
    return fs.PyFileSystem(fs.FSSpecHandler(files)), root


def _secrets(sign_in: str, query: str) -> list[str]:
    """All that a client's error might quote, longest first."""
    options = (option.partition("=") for option in query.split("&"))
    in_query = (value for name, _, value in options if name not in PUBLIC_URL_OPTIONS)
    in_environment = (value for name, value in os.environ.items() if _SECRET_VARIABLE.match(name))
    given = [*sign_in.split(":", 1), *in_query, *in_environment]
    return sorted({form for each in given for form in (each, unquote(each)) if len(form) > 3}, key=len, reverse=True)
