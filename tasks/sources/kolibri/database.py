"""Reading a Kolibri channel database of any schema age into a tree."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

from tasks.sources.tree import LEAF_KINDS, OTHER, SKILL, VIDEO, Node
from venet.errors import InputError
from venet.text.decoding import clean_text, one_line

KINDS = {"topic": "topic", "video": VIDEO, "audio": VIDEO, "exercise": SKILL}
NODE_COLUMNS = (
    *("id", "parent_id", "content_id", "kind", "title", "description", "lang_id", "duration", "author"),
    *("license_name", "license_description", "license_owner", "license_id", "lft", "sort_order"),
)


class ChannelFile(NamedTuple):
    """A file that a node of the channel names."""

    preset: str
    language: str
    md5: str
    extension: str
    size: int | None


class Details(NamedTuple):
    """What the channel says of a video or a skill."""

    description: str
    language: str | None
    duration_seconds: float | None
    author: str
    license: str | None
    owner: str
    question_count: int
    files: list[ChannelFile]


def read_channel(path: Path) -> Node:
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as connection:
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.text_factory = lambda text: text.decode(errors="replace")
            return _read_tree(_Tables(connection))
    except sqlite3.DatabaseError as error:
        raise InputError(f"it is not a sound channel database ({error}). Check the channel's id and server") from None


class _Tables:
    """A channel's SQLite database."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        # Not views: the file comes from elsewhere, and a view can compute without end.
        self.names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def rows(self, table: str, *columns: str) -> Iterator[dict[str, Any]]:
        """A column or a table that this schema lacks reads as nulls or as empty."""
        if f"content_{table}" in self.names:
            present = {row[1] for row in self._connection.execute(f"PRAGMA table_info(content_{table})")}
            chosen = ", ".join(name if name in present else "NULL" for name in columns)
            for row in self._connection.execute(f"SELECT {chosen} FROM content_{table}"):
                yield dict(zip(columns, row, strict=True))


def _read_tree(tables: _Tables) -> Node:
    for name in ("content_channelmetadata", "content_contentnode", "content_file"):
        if name not in tables.names:
            raise sqlite3.DatabaseError(f"it has no table {name}")
    files = _files(tables)
    licences = {row["id"]: row for row in tables.rows("license", "id", "license_name", "license_description")}
    assessments = tables.rows("assessmentmetadata", "contentnode_id", "number_of_assessments")
    counts = {row["contentnode_id"]: row["number_of_assessments"] for row in assessments}
    nodes: dict[str, Node] = {}
    placed = []
    for row in tables.rows("contentnode", *NODE_COLUMNS):
        details = Details(
            clean_text(str(row["description"] or "")),
            _line(row["lang_id"]) or None,
            _number(row["duration"]) or None,
            _line(row["author"]),
            _licence(licences.get(row["license_id"], row)),
            _line(row["license_owner"]),
            int(_number(counts.get(row["id"]))),
            files.get(row["id"], []),
        )
        node_id, kind = _line(row["id"]), KINDS.get(row["kind"], OTHER)
        if node_id and node_id not in nodes:
            nodes[node_id] = Node(node_id, _line(row["content_id"]) or node_id, kind, _line(row["title"]), details)
            placed.append((_number(row["lft"]), _number(row["sort_order"]), node_id, _line(row["parent_id"])))

    channel = next(tables.rows("channelmetadata", "name", "root_id", "root_pk"), None)
    root = channel and nodes.get(_line(channel["root_id"] or channel["root_pk"]))
    if not channel or not root:
        raise sqlite3.DatabaseError("it has no root topic")
    for *_, node_id, parent_id in sorted(placed):
        if parent_id in nodes and node_id != root.node_id:
            nodes[parent_id].children.append(nodes[node_id])
    for node in nodes.values():
        if node.kind == "topic" and any(child.kind in LEAF_KINDS for child in node.children):
            node.kind = "lesson"
    root.kind, root.title = "channel", _line(channel["name"]) or root.title
    return root


def _files(tables: _Tables) -> dict[str, list[ChannelFile]]:
    """The oldest schemas have no table of local files, and keep those columns in each file's own row."""
    stored = ("extension", "file_size", "file_size_bigint")
    local = {row["id"]: row for row in tables.rows("localfile", "id", *stored)}
    files = defaultdict(list)
    for row in tables.rows("file", "contentnode_id", "preset", "lang_id", "local_file_id", "checksum", *stored):
        md5 = row["local_file_id"] or row["checksum"]
        facts = local.get(md5, row)
        size = int(_number(facts["file_size_bigint"]) or _number(facts["file_size"])) or None
        files[row["contentnode_id"]].append(
            ChannelFile(str(row["preset"]), str(row["lang_id"] or ""), str(md5), str(facts["extension"]), size)
        )
    return files


def _licence(row: dict[str, Any]) -> str | None:
    """Kolibri fills the description of a standard licence with its boilerplate. Only special terms are the item's."""
    name, terms = _line(row["license_name"]), _line(row["license_description"])
    return (f"{name}: {terms}" if name == "Special Permissions" and terms else name or terms) or None


def _line(value: Any) -> str:
    return "" if value is None else one_line(str(value))


def _number(value: Any) -> float:
    return value if isinstance(value, int | float) and 0 <= value < 1e15 else 0
