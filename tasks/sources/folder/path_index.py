"""Finding a file by a name that is not quite its own."""

import posixpath
from collections import defaultdict

from tasks.sources.folder.file_names import Words, composed, subject_of


class PathIndex:
    """Values by path. Case, Unicode form and folders such as `videos` may differ, as long as one path alone fits."""

    def __init__(self) -> None:
        self._values: dict[str, str] = {}
        self._like_paths: dict[tuple[Words, str], list[str]] = defaultdict(list)

    def add(self, path: str, value: str) -> None:
        """The first value of a path is kept."""
        if path not in self._values:
            self._values[path] = value
            self._like_paths[_key(path)].append(path)

    def find(self, path: str) -> str | None:
        if path in self._values:
            return self._values[path]
        like_paths = self._like_paths.get(_key(path), []) if self._values else []
        return self._values[like_paths[0]] if len(like_paths) == 1 else None


def _key(path: str) -> tuple[Words, str]:
    folder, name = posixpath.split(path)
    return subject_of(folder), composed(name).casefold()
