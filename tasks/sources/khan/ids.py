"""How Khan Academy's own names become the ids of its Kolibri channels, which hold no slug or YouTube id."""

from uuid import NAMESPACE_DNS, uuid5

from tasks.sources.tree import Node

NAMESPACE = uuid5(NAMESPACE_DNS, "khanacademy.org")


def content_id(slug_or_youtube_id: str) -> str:
    return uuid5(NAMESPACE, slug_or_youtube_id.encode(errors="replace").decode()).hex


def channel_id(language: str) -> str:
    return content_id("KA (en/us-cc)" if language == "en" else f"KA ({language})")


def has_slug(node: Node, slug: str) -> bool:
    return node.content_id in (slug, content_id(slug), content_id(slug.lower()))
