"""A course tree, as Kolibri and Khan Academy both have: finding a path in it, and listing what lies below."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from tasks.runtime.failures import SourceError
from tasks.sources.outline import MAX_DEPTH, Outline, OutlineWalker, Topic
from tasks.sources.records import Listing, SkillRecord, VideoRecord
from venet.errors import CallError

VIDEO = "video"
SKILL = "exercise"
OTHER = "other"
LEAF_KINDS = (VIDEO, SKILL, OTHER)
CHOICES_SHOWN = 60


@dataclass(slots=True)
class Node:
    """A topic, a video or a skill in the tree of a course."""

    node_id: str
    content_id: str
    """The same wherever the content is placed."""
    kind: str
    title: str
    details: Any = None
    children: list["Node"] = field(default_factory=list)


Trail = list[Node]
"""The nodes from the root down to one node."""
IsNamed = Callable[[Node, str], bool]
"""Whether a part of a path is the node's slug or id."""


def find_path(root: Node, path: str, is_named: IsNamed, may_skip_levels: bool = False) -> Trail:
    """The nodes from the root to the path's end. A part is a slug, an id, or a title in any case and punctuation."""
    trail = [root]
    parts = [part for part in path.split("/") if part]
    while parts:
        level = [[child] for child in trail[-1].children]
        # A title may hold slashes, so several parts may name one node.
        names = ["/".join(parts[:count]) for count in range(1, len(parts) + 1)]
        for _ in range(MAX_DEPTH if may_skip_levels else 1):
            if found := next(((name, ways) for name in names if (ways := _matches(level, name, is_named))), None):
                break
            level = [[*way, child] for way in level for child in way[-1].children]
        else:
            raise CallError(f"{shown_path(trail)} has no {parts[0]!r}. {_choices(trail[-1].children)}")
        name, ways = found
        if len({way[-1].content_id for way in ways}) > 1:
            ids = ", ".join(f"{way[-1].node_id} ({shown_path(way)})" for way in ways[:CHOICES_SHOWN])
            raise CallError(
                f"{shown_path(trail)} has more than one {name!r}. Write one of these ids in its place: {ids}."
            )
        trail += ways[0]
        parts = parts[names.index(name) + 1 :]
    return trail


def _matches(ways: Sequence[Trail], name: str, is_named: IsNamed) -> list[Trail]:
    """Those that end in a node of that name, by the strictest test that any of them passes."""
    plain = _letters(name)
    tests: Sequence[Callable[[Node], bool]] = (
        lambda node: name.lower() == node.node_id or is_named(node, name),
        lambda node: node.title.casefold() == name.casefold(),
        lambda node: bool(plain) and _letters(node.title) == plain,
        lambda node: bool(plain) and _letters(node.title.replace("&", "and")) == plain,
    )
    return next((found for test in tests if (found := [way for way in ways if test(way[-1])])), [])


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


def shown_path(trail: Trail) -> str:
    return " > ".join(node.title for node in trail)


def _choices(nodes: Sequence[Node]) -> str:
    titles = list(dict.fromkeys(node.title for node in nodes if node.kind != OTHER))
    more = f"\n  and {len(titles) - CHOICES_SHOWN:,} more" if len(titles) > CHOICES_SHOWN else ""
    shown = "".join(f"\n  {title}" for title in titles[:CHOICES_SHOWN])
    return f"Choose from:{shown}{more}" if titles else "Nothing lies below it, so end the path there."


class TreeLister:
    """Lists parts of a tree. Content that stands in several lessons gets one record."""

    def __init__(
        self,
        listing: Listing,
        make_video: Callable[[Node], VideoRecord | None],
        make_skill: Callable[[Node], SkillRecord | None],
    ) -> None:
        self._listing = listing
        self._walker = OutlineWalker(listing)
        self._makers = {VIDEO: make_video, SKILL: make_skill}
        self._records: dict[tuple[str, str], VideoRecord | SkillRecord | None] = {}
        self.other_count = 0
        """How many nodes were neither topics, videos nor skills."""
        listing.is_crawled = True

    def add(self, trail: Trail) -> None:
        """Lists the trail's end with all below it, and the topics above it."""
        *above, end = trail
        outline = self._outline([end], depth=0)
        for node in reversed(above):
            outline = [Topic(node.node_id, node.title, node.kind, outline)]
        self._walker.add(outline)

    def _outline(self, nodes: Sequence[Node], depth: int) -> Outline:
        if depth > MAX_DEPTH:
            raise SourceError(f"{self._listing.source} is nested more than {MAX_DEPTH} deep, which is the limit.")
        outline: Outline = []
        for node in nodes:
            if node.kind == OTHER:
                self.other_count += 1
            elif node.kind not in LEAF_KINDS:
                children = self._outline(node.children, depth + 1)
                outline.append(Topic(node.node_id, node.title, node.kind, children, link_kind="same_lesson"))
            elif record := self._record(node):
                outline.append(record)
        return outline

    def _record(self, node: Node) -> VideoRecord | SkillRecord | None:
        key = (node.kind, node.content_id)
        if key not in self._records:
            self._records[key] = self._makers[node.kind](node)
        return self._records[key]
