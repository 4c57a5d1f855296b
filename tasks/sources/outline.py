"""The outline of a course, and the one walk that turns it into a listing's topics, items and links.

A source that has levels gives them as nested `Topic`s with records in them, and hands them to an `OutlineWalker`.
"""

from dataclasses import dataclass, field

from tasks.runtime.failures import Failure
from tasks.sources.records import SOURCE_STAGE, ExerciseRecord, Listing, SkillRecord, VideoRecord

MAX_DEPTH = 50
MAX_LINKS_PER_LESSON = 10_000

Item = VideoRecord | SkillRecord | ExerciseRecord


@dataclass
class Topic:
    """A level of an outline, such as a unit, a lesson, a quiz or a playlist."""

    topic_id: str
    title: str
    kind: str
    children: "Outline" = field(default_factory=list)
    link_kind: str | None = None
    """If it has one, its videos are linked with its questions."""
    place: str = ""
    """How a message names it, if not by its title."""


Outline = list[Topic | Item]


@dataclass
class _Contents:
    """What a topic may link. The dictionaries are sets that keep their order."""

    video_ids: dict[str, None] = field(default_factory=dict)
    targets: dict[tuple[str, str], None] = field(default_factory=dict)
    """The column and id of each skill or exercise that is not linked yet."""


class OutlineWalker:
    """Adds outlines to a listing. A record that stands in several topics becomes one item with all of them.

    A topic links the videos and questions that lie directly in it. With `links_across_levels`, a question is linked
    by the nearest topic above it that has videos at any depth, as when a video and a quiz share a section.
    """

    def __init__(self, listing: Listing, links_across_levels: bool = False) -> None:
        self._listing = listing
        self._links_across_levels = links_across_levels
        self._topic_ids = {topic["topic_id"] for topic in listing.topics}
        items: list[Item] = [*listing.videos, *listing.skills, *listing.exercises]
        self._listed = set(map(_key, items))

    def add(self, outline: Outline) -> None:
        self._add_all(outline, topic_id=None)

    def _add_all(self, children: Outline, topic_id: str | None) -> _Contents:
        contents = _Contents()
        for child in children:
            if isinstance(child, Topic):
                inner = self._add_topic(child, topic_id)
                if self._links_across_levels:
                    contents.video_ids |= inner.video_ids
                    contents.targets |= inner.targets
                continue
            self._add_item(child, topic_id)
            if isinstance(child, VideoRecord):
                contents.video_ids[child.video_id] = None
            else:
                contents.targets[_link_target(child, topic_id)] = None
        return contents

    def _add_topic(self, topic: Topic, parent_id: str | None) -> _Contents:
        if topic.topic_id not in self._topic_ids:
            self._topic_ids.add(topic.topic_id)
            row = {"topic_id": topic.topic_id, "parent_id": parent_id, "title": topic.title, "kind": topic.kind}
            self._listing.topics.append(row)
        contents = self._add_all(topic.children, topic.topic_id)
        if topic.link_kind and contents.video_ids:
            self._link(topic, contents)
            contents.targets = {}
        return contents

    def _add_item(self, item: Item, topic_id: str | None) -> None:
        if topic_id and topic_id not in item.topic_ids:
            item.topic_ids.append(topic_id)
        if _key(item) in self._listed:
            return
        self._listed.add(_key(item))
        if isinstance(item, VideoRecord):
            self._listing.videos.append(item)
        elif isinstance(item, SkillRecord):
            self._listing.skills.append(item)
        else:
            self._listing.exercises.append(item)

    def _link(self, topic: Topic, contents: _Contents) -> None:
        video_ids = contents.video_ids
        targets = contents.targets
        if len(video_ids) * len(targets) > MAX_LINKS_PER_LESSON:
            reason = (
                f"{topic.place or topic.title}: its {len(video_ids):,} videos and {len(targets):,} exercises make more "
                f"than the limit of {MAX_LINKS_PER_LESSON:,} pairs for a lesson, so they were not linked. "
                "Split it into lessons."
            )
            self._listing.failures.append(Failure(topic.topic_id, SOURCE_STAGE, reason))
            return
        for video_id in video_ids:
            for column, target_id in targets:
                self._listing.links.append({"video_id": video_id, column: target_id, "kind": topic.link_kind})


def _key(item: Item) -> tuple[str, str]:
    """The column that holds an item's id, and that id."""
    if isinstance(item, VideoRecord):
        return "video_id", item.video_id
    if isinstance(item, SkillRecord):
        return "skill_id", item.skill_id
    return "exercise_id", item.exercise_id


def _link_target(item: SkillRecord | ExerciseRecord, topic_id: str | None) -> tuple[str, str]:
    """What a link to the item names. The questions of a topic that is also their skill share one link."""
    if topic_id and item.skill_id == topic_id:
        return "skill_id", topic_id
    return _key(item)
