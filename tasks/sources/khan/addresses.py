"""Finding an address of Khan Academy's site in a Kolibri channel, whose importer has regrouped the site's courses."""

import re
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace

from tasks.sources.kolibri.database import content_id, has_slug
from tasks.sources.outline import MAX_DEPTH
from tasks.sources.tree import LEAF_KINDS, SKILL, VIDEO, Node, Trail, find_path, shown_path
from venet.errors import CallError

# The first part of an address.
DOMAINS = (
    *("math", "science", "economics-finance-domain", "humanities", "computing", "test-prep", "ela"),
    *("partner-content", "college-careers-more", "khan-for-educators"),
)
# The importer puts a course in a group, or in a group within a group.
DEEPEST_COURSE = 3
ITEM_ADDRESS = re.compile(r"(?:(?P<topic_path>.+)/)?(?P<letter>[ve])/(?P<slug>[^/]+)")
UNREAD_ADDRESS = re.compile(r"(?P<topic_path>.+)/(?:a|quiz|test)/[^/]+")
KINDS = {"v": VIDEO, "e": SKILL}
A_SELECTION = "The channel holds only a selection of the site. --khan-route graphql reads a course that it leaves out."


def names_a_video(path: str) -> bool:
    item = ITEM_ADDRESS.fullmatch(path)
    return item is not None and KINDS[item["letter"]] == VIDEO


def find_address(root: Node, path: str, videos_named: Callable[[str], Collection[str]], notices: list[str]) -> Trail:
    """The trail to the topic, video or exercise at an address.

    `videos_named` gives the content ids for a video's slug. The channel knows a video by its YouTube id alone.
    """
    if item := ITEM_ADDRESS.fullmatch(path):
        kind = KINDS[item["letter"]]
        slug = item["slug"]
        content_ids = videos_named(slug) if kind == VIDEO else [content_id(slug)]
        return _find_item(root, item["topic_path"] or "", kind, slug, content_ids)
    try:
        trail = _find_topic(root, path)
    except CallError as error:
        if unread := UNREAD_ADDRESS.fullmatch(path):
            raise CallError(
                f"{path} is an article, a quiz or a test, and the channel has none of those. For its lesson, write "
                f"khan:{unread['topic_path']}."
            ) from None
        raise CallError(f"{error}\n{A_SELECTION}") from None
    if _is_a_guess(trail, path):
        notices.append(f"khan:{path} was read as {shown_path(trail[1:])}, which has a title like it.")
    return trail


def _find_topic(root: Node, path: str) -> Trail:
    domain, _, below_domain = path.partition("/")
    slug, _, below_course = below_domain.partition("/")
    if domain.lower() in DOMAINS and (to_course := _find_course(root, domain, slug)):
        *above, course = to_course
        return [*above, *find_path(course, below_course, has_slug, may_skip_levels=True)]
    return find_path(root, path, has_slug, may_skip_levels=True)


def _find_course(root: Node, domain: str, slug: str) -> Trail | None:
    """The trail to a course, which keeps its slug wherever it is moved.

    Of several copies the highest wins, and then the one in its own domain.
    """
    groups = sorted(root.children, key=lambda group: not has_slug(group, domain))
    level = [[root, group] for group in groups]
    for _ in range(DEEPEST_COURSE - 1):
        level = [[*trail, child] for trail in level for child in trail[-1].children if child.kind not in LEAF_KINDS]
        if found := next((trail for trail in level if has_slug(trail[-1], slug)), None):
            return found
    return None


def _find_item(root: Node, topic_path: str, kind: str, slug: str, content_ids: Collection[str]) -> Trail:
    """The trail to a video or an exercise. It is found even if the channel lacks the course in its address."""
    nearby: list[Trail] = []
    with suppress(CallError):
        nearby = list(_items_below(_find_topic(root, topic_path), kind))
    for trails in (nearby, _items_below([root], kind)):
        if found := next((trail for trail in trails if trail[-1].content_id in content_ids), None):
            return found
    by_node_id = {trail[-1].node_id: trail for trail in nearby}
    candidates = replace(root, children=[trail[-1] for trail in nearby])
    try:
        *_, titled = find_path(candidates, slug, has_slug)
    except CallError:
        needs_export = " A video's address is looked up in the TSV export." if kind == VIDEO else ""
        raise CallError(
            f"The channel has no single {kind} {slug!r}.{needs_export} Give the address of its lesson. {A_SELECTION}"
        ) from None
    return by_node_id[titled.node_id]


def _items_below(trail: Trail, kind: str) -> Iterator[Trail]:
    for child in trail[-1].children if len(trail) <= MAX_DEPTH else []:
        if child.kind == kind:
            yield [*trail, child]
        else:
            yield from _items_below([*trail, child], kind)


def _is_a_guess(trail: Trail, path: str) -> bool:
    """Whether the trail only resembles the path.

    The slug of a course that the channel lacks may look like the title of a unit in another course.
    """
    parts = path.split("/")
    below_root = trail[1:]
    has_skipped_levels = len(below_root) > len(parts)
    inexact = [part for part in parts if not any(part == node.node_id or has_slug(node, part) for node in below_root)]
    return has_skipped_levels and any(part.lower() not in DOMAINS for part in inexact)
