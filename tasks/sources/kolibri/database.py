"""Reading a Kolibri channel database of any schema age into a tree."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple
from uuid import NAMESPACE_DNS, uuid5

from tasks.sources.json_values import as_line
from tasks.sources.tree import LEAF_KINDS, OTHER, SKILL, VIDEO, Node
from venet.errors import InputError
from venet.text.decoding import clean_text

KINDS = {"topic": "topic", "video": VIDEO, "audio": VIDEO, "exercise": SKILL}
_KHAN_NAMESPACE = uuid5(NAMESPACE_DNS, "khanacademy.org")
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
    """The root of the channel's tree. Each node has `Details`."""
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable=1", uri=True)) as connection:
            connection.execute("PRAGMA trusted_schema = OFF")
            connection.text_factory = lambda text: text.decode(errors="replace")
            return _read_tree(_Tables(connection))
    except sqlite3.DatabaseError as error:
        raise InputError(f"it is not a sound channel database ({error}). Check the channel's id and server") from None


@lru_cache(maxsize=64)  # a path is compared with every node of a channel
def content_id(slug_or_youtube_id: str) -> str:
    """The id that Khan Academy's channels make from a name. They hold no slug or YouTube id itself."""
    return uuid5(_KHAN_NAMESPACE, slug_or_youtube_id.encode(errors="replace").decode()).hex


def has_slug(node: Node, slug: str) -> bool:
    return node.content_id in (slug, content_id(slug), content_id(slug.lower()))


class _Tables:
    """A channel's SQLite database."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        # Not views: the file comes from elsewhere, and a view can compute without end.
        self.names = {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def rows(self, table: str, *columns: str) -> Iterator[dict[str, Any]]:
        """The table's rows. A column or a table that this schema lacks reads as nulls or as empty."""
        if f"content_{table}" in self.names:
            present = {row[1] for row in self._connection.execute(f"PRAGMA table_info(content_{table})")}
            chosen = ", ".join(name if name in present else "NULL" for name in columns)
            for row in self._connection.execute(f"SELECT {chosen} FROM content_{table}"):
                yield dict(zip(columns, row, strict=True))


def _read_tree(tables: _Tables) -> Node:
    for name in ("content_channelmetadata", "content_contentnode", "content_file"):
        if name not in tables.names:
            raise sqlite3.DatabaseError(f"it has no table {name}")
    nodes: dict[str, Node] = {}
    in_order = []
    for row, node in _nodes(tables):
        if node.node_id and node.node_id not in nodes:
            nodes[node.node_id] = node
            in_order.append((_number(row["lft"]), _number(row["sort_order"]), node.node_id, as_line(row["parent_id"])))

    channel = next(tables.rows("channelmetadata", "name", "root_id", "root_pk"), None)
    root = channel and nodes.get(as_line(channel["root_id"] or channel["root_pk"]))
    if not channel or not root:
        raise sqlite3.DatabaseError("it has no root topic")
    for *_, node_id, parent_id in sorted(in_order):
        if parent_id in nodes and node_id != root.node_id:
            nodes[parent_id].children.append(nodes[node_id])
    for node in nodes.values():
        if node.kind == "topic" and any(child.kind in LEAF_KINDS for child in node.children):
            node.kind = "lesson"
    root.kind = "channel"
    root.title = as_line(channel["name"]) or root.title
    return root


def _nodes(tables: _Tables) -> Iterator[tuple[dict[str, Any], Node]]:
    """Each row of the table of nodes, with its node, which has no children yet."""
    files = _files(tables)
    licences = {row["id"]: row for row in tables.rows("license", "id", "license_name", "license_description")}
    assessments = tables.rows("assessmentmetadata", "contentnode_id", "number_of_assessments")
    counts = {row["contentnode_id"]: row["number_of_assessments"] for row in assessments}
    for row in tables.rows("contentnode", *NODE_COLUMNS):
        details = Details(
            description=clean_text(str(row["description"] or "")),
            language=as_line(row["lang_id"]) or None,
            duration_seconds=_number(row["duration"]) or None,
            author=as_line(row["author"]),
            license=_licence(licences.get(row["license_id"], row)),
            owner=as_line(row["license_owner"]),
            question_count=int(_number(counts.get(row["id"]))),
            files=files.get(row["id"], []),
        )
        node_id = as_line(row["id"])
        kind = KINDS.get(row["kind"], OTHER)
        yield row, Node(node_id, as_line(row["content_id"]) or node_id, kind, as_line(row["title"]), details)


def _files(tables: _Tables) -> dict[str, list[ChannelFile]]:
    """Each node's files. The oldest schemas have no table of local files, and keep its columns in each file's row."""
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
    """The licence's name, with its terms if they are special. Kolibri gives a standard one only boilerplate."""
    name = as_line(row["license_name"])
    terms = as_line(row["license_description"])
    return (f"{name}: {terms}" if name == "Special Permissions" and terms else name or terms) or None


def _number(value: Any) -> float:
    return value if isinstance(value, int | float) and 0 <= value < 1e15 else 0
