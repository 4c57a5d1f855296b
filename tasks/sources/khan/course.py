"""A course in Khan Academy's GraphQL, as a tree."""

import re
from typing import Any

from tasks.sources.http.context import Crawl
from tasks.sources.http.errors import FetchError
from tasks.sources.khan.api import KhanApi
from tasks.sources.remote_values import as_line, as_object, as_objects
from tasks.sources.tree import OTHER, SKILL, VIDEO, Node, find_path
from venet.errors import CallError

LEAF_KINDS = {"Video": VIDEO, "Exercise": SKILL}
COURSE_PATH_PARTS = 2


def find_in_course(api: KhanApi, path: str, crawl: Crawl) -> list[Node]:
    """The nodes from the domain down to the path's end. Any path inside a course is answered with all of it."""
    parts = path.split("/")
    with crawl.step("course tree", api.url):
        route, rest = api.course(path), []
        if not route["course"] and len(parts) > COURSE_PATH_PARTS:  # so that the valid choices can be listed
            route, rest = api.course("/".join(parts[:COURSE_PATH_PARTS])), parts[COURSE_PATH_PARTS:]
        if not route["course"]:
            raise CallError(
                f"Khan Academy has no course at {path!r}. This route takes a course or a part of one, as in its "
                "address: khan:math/pre-algebra."
            )
        course = _course_node(as_object(route["course"]))
    with crawl.step("path", path):
        depth = len(as_line(course.details.get("relativeUrl")).strip("/").split("/"))
        resolved = as_line(route["resolvedPath"]).strip("/").split("/")  # an old path may lead to a new one
        inside = "/".join(rest or resolved[depth:] or parts[max(depth, COURSE_PATH_PARTS) :])
        trail = find_path(course, re.sub(r"/[ve]/(?=[^/]+$)", "/", inside), _has_slug)
    domain = as_object(course.details.get("parent"))
    return [_node(domain, "domain"), *trail] if domain.get("id") else trail


def _has_slug(node: Node, slug: str) -> bool:
    last_part = as_line(node.details.get("relativeUrl")).rpartition("/")[2]
    return slug in (node.details.get("slug"), last_part)


def _course_node(fields: dict[str, Any]) -> Node:
    course = _node(fields, "course")
    for unit_fields in _children(fields, "unitChildren"):
        course.children.append(unit := _node(unit_fields, "unit"))
        for child in _children(unit_fields, "allOrderedChildren"):
            if child.get("__typename") == "Lesson":  # not quizzes or unit tests
                unit.children.append(lesson := _node(child, "lesson"))
                for leaf in _children(child, "curatedChildren"):
                    lesson.children.append(_node(leaf, LEAF_KINDS.get(as_line(leaf.get("contentKind")), OTHER)))
    return course


def _children(fields: dict[str, Any], name: str) -> list[dict[str, Any]]:
    if not isinstance(fields.get(name), list):
        title = as_line(fields.get("translatedTitle"))
        raise FetchError(f"the answer has no {name} for {title!r}. If that lasts, check VENET_KHAN_COURSE_HASH")
    return as_objects(fields[name])


def _node(fields: dict[str, Any], kind: str) -> Node:
    if not (khan_id := as_line(fields.get("id"))):
        raise FetchError("the answer has an entry without an id. If that lasts, check VENET_KHAN_COURSE_HASH")
    return Node(khan_id, khan_id, kind, as_line(fields.get("translatedTitle")), fields)
