"""How Khan Academy's own names become the ids of its Kolibri channels, which hold no slug or YouTube id."""

from functools import lru_cache
from uuid import NAMESPACE_DNS, uuid5

from tasks.sources.khan.editions import edition_for
from tasks.sources.tree import Node

NAMESPACE = uuid5(NAMESPACE_DNS, "khanacademy.org")


@lru_cache(maxsize=64)  # a path is compared with every node of a channel
def content_id(slug_or_youtube_id: str) -> str:
    return uuid5(NAMESPACE, slug_or_youtube_id.encode(errors="replace").decode()).hex


def channel_id(language: str) -> str:
    code = edition_for(language).channel
    return content_id("KA (en/us-cc)" if code == "en" else f"KA ({code})")


def has_slug(node: Node, slug: str) -> bool:
    return node.content_id in (slug, content_id(slug), content_id(slug.lower()))
