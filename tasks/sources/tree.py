"""A course tree, as Kolibri and Khan Academy both have: finding a path in it, and listing what lies below."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from tasks.runtime.failures import Failure
from tasks.sources.folder.tables import STAGE
from tasks.sources.http.errors import SourceError
from tasks.sources.records import Listing, SkillRecord, VideoRecord
from venet.errors import CallError

VIDEO, SKILL, OTHER = "video", "exercise", "other"
LEAF_KINDS = (VIDEO, SKILL, OTHER)
MAX_DEPTH = 50
MAX_LINKS_PER_LESSON = 10_000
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


IsNamed = Callable[[Node, str], bool]
"""Whether a part of a path is the node's slug or id."""


def find_path(root: Node, path: str, is_named: IsNamed, may_skip_levels: bool = False) -> list[Node]:
    """The nodes from the root to the path's end. A part is a slug, an id, or a title in any case and punctuation."""
    trail, parts = [root], [part for part in path.split("/") if part]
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


def _matches(ways: Sequence[list[Node]], name: str, is_named: IsNamed) -> list[list[Node]]:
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


def shown_path(trail: Sequence[Node]) -> str:
    return " > ".join(node.title for node in trail)


def _choices(nodes: Sequence[Node]) -> str:
    titles = list(dict.fromkeys(node.title for node in nodes if node.kind != OTHER))
    more = f"\n  and {len(titles) - CHOICES_SHOWN:,} more" if len(titles) > CHOICES_SHOWN else ""
    shown = "".join(f"\n  {title}" for title in titles[:CHOICES_SHOWN])
    return f"Choose from:{shown}{more}" if titles else "Nothing lies below it, so end the path there."


class TreeLister:
    """Content that is placed several times becomes one item with several topics. A lesson gives the links."""

    def __init__(
        self,
        listing: Listing,
        make_video: Callable[[Node], VideoRecord | None],
        make_skill: Callable[[Node], SkillRecord | None],
    ) -> None:
        self._listing, self._make_video, self._make_skill = listing, make_video, make_skill
        self._items: dict[tuple[str, str], VideoRecord | SkillRecord | None] = {}
        self._topic_ids: set[str] = set()
        self.other_count = 0
        listing.is_crawled = True

    def add(self, trail: Sequence[Node]) -> None:
        """The trail's end with all below it, and the topics above it."""
        parent = None
        for node in trail[:-1]:
            self._add_topic(node, parent)
            parent = node
        self._add_nodes([trail[-1]], parent, depth=0)

    def _add_nodes(self, nodes: Sequence[Node], parent: Node | None, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise SourceError(f"{self._listing.source} is nested more than {MAX_DEPTH} deep, which is the limit.")
        leaves: dict[str, dict[str, None]] = {VIDEO: {}, SKILL: {}}
        for node in nodes:
            if node.kind == OTHER:
                self.other_count += 1
            elif node.kind not in LEAF_KINDS:
                self._add_topic(node, parent)
                self._add_nodes(node.children, node, depth + 1)
            elif item := self._item(node):
                leaves[node.kind][node.content_id] = None
                if parent and parent.node_id not in item.topic_ids:
                    item.topic_ids.append(parent.node_id)
        if parent:
            self._listing.links += self._links(parent, list(leaves[VIDEO]), list(leaves[SKILL]))

    def _add_topic(self, node: Node, parent: Node | None) -> None:
        if node.node_id not in self._topic_ids:
            self._topic_ids.add(node.node_id)
            parent_id = parent and parent.node_id
            self._listing.topics.append(
                {"topic_id": node.node_id, "parent_id": parent_id, "title": node.title, "kind": node.kind}
            )

    def _item(self, node: Node) -> VideoRecord | SkillRecord | None:
        key = (node.kind, node.content_id)
        if key not in self._items:
            item = self._items[key] = self._make_video(node) if node.kind == VIDEO else self._make_skill(node)
            if isinstance(item, VideoRecord):
                self._listing.videos.append(item)
            elif item:
                self._listing.skills.append(item)
        return self._items[key]

    def _links(self, lesson: Node, video_ids: Sequence[str], skill_ids: Sequence[str]) -> Iterator[dict[str, Any]]:
        if len(video_ids) * len(skill_ids) > MAX_LINKS_PER_LESSON:
            reason = (
                f"{lesson.title}: its {len(video_ids):,} videos and {len(skill_ids):,} exercises make more than the "
                f"limit of {MAX_LINKS_PER_LESSON:,} pairs for a lesson, so they were not linked. Split it into lessons."
            )
            self._listing.failures.append(Failure(lesson.node_id, STAGE, reason))
            return
        for video_id in video_ids:
            yield from ({"video_id": video_id, "skill_id": each, "kind": "same_lesson"} for each in skill_ids)
