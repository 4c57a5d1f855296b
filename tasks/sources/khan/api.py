"""Asking Khan Academy's internal GraphQL, and reading the tree of a course from its answer.

Only registered queries run there, and a GET names one by its hash.
"""

import json
import re
import threading
from typing import Any
from urllib.parse import urlencode

from tasks.runtime.failures import FetchError, SourceError
from tasks.sources.http.crawl import Crawl
from tasks.sources.http.errors import ChallengeError, StatusError
from tasks.sources.json_values import as_line, line_at, object_at, objects_at
from tasks.sources.tree import OTHER, SKILL, VIDEO, Node, Trail, find_path
from venet.errors import CallError, InputError
from venet.text.decoding import decode_text, parse_json

MAX_ANSWER_BYTES = 50_000_000
REFUSALS_TO_STOP = 3
COUNTRY = "US"

_KINDS_OF_CONTENT = {"Video": VIDEO, "Exercise": SKILL}
COURSE_PATH_PARTS = 2


class KhanApi:
    """A client of the site's GraphQL. It sends GETs alone, with no user's cookie, so it cannot write to an account."""

    def __init__(self, crawl: Crawl, language: str) -> None:
        self._crawl = crawl
        self._language = language
        self.url = f"{crawl.settings.khan_url.rstrip('/')}/api/internal/graphql"
        # One call at a time: parallel ones have drawn bursts of 403.
        self._turn = threading.Lock()
        self._refusals: dict[str, int] = {}
        self._stop: SourceError | None = None

    def course(self, path: str) -> dict[str, Any]:
        variables = {"path": path, "countryCode": COUNTRY}
        return self._route(self._ask(self._crawl.settings.khan_course_operation, "khan_course_hash", variables))

    def video(self, path: str) -> dict[str, Any]:
        data = self._ask("ContentRouteLessonAndContentData", "khan_video_hash", {"path": path, "countryCode": COUNTRY})
        if content := object_at(self._route(data), "content"):
            return content
        raise FetchError("Khan Academy has no video at its path. Refresh again later")

    def question(self, exercise_id: str, **which: str | int) -> dict[str, Any]:
        data = self._ask("getAssessmentItem", "khan_question_hash", {"input": {"exerciseId": exercise_id, **which}})
        answer = object_at(data, "assessmentItem")
        item = object_at(answer, "item")
        if line_at(item, "id") and item.get("itemData") not in (None, "", "null"):
            return item
        error = object_at(answer, "error")
        cause = line_at(error, "debugMessage") or line_at(error, "code") or "its answer was empty"
        raise FetchError(f"Khan Academy gave no question ({cause}). Refresh again later")

    @staticmethod
    def _route(data: dict[str, Any]) -> dict[str, Any]:
        """What lies at a path, whether the site lists it or not."""
        route = object_at(data, "contentRoute")
        listed = object_at(route, "listedPathData")
        unlisted = object_at(route, "unlistedPathData")
        parts = {name: listed.get(name) or unlisted.get(name) for name in ("course", "content")}
        return {**parts, "resolvedPath": route.get("resolvedPath")}

    def _ask(self, operation: str, hash_setting: str, variables: dict[str, Any]) -> dict[str, Any]:
        query_hash = getattr(self._crawl.settings, hash_setting)
        query = urlencode({"hash": query_hash, "variables": json.dumps(variables), "lang": self._language})
        with self._turn:
            if self._stop:
                raise self._stop
            if self._refusals.get(operation, 0) >= REFUSALS_TO_STOP:
                raise FetchError(f"Khan Academy keeps refusing {operation} (HTTP 403). Use the Kolibri route")
            try:
                content = self._crawl.client.read(f"{self.url}/{operation}?{query}", MAX_ANSWER_BYTES)
            except ChallengeError as error:
                self._stop = SourceError(f"{self.url}: {error}. For Khan Academy, that is --khan-route kolibri.")
                raise self._stop from None
            except StatusError as error:
                self._refusals[operation] = self._refusals.get(operation, 0) + (error.status == 403)
                if error.status not in (400, 410):
                    raise
                self._stop = SourceError(
                    f"Khan Academy answered {operation} with HTTP {error.status}, so the hash {query_hash} has "
                    f"probably been retired. Set VENET_{hash_setting.upper()} to the one that a browser's network "
                    "panel shows for that request, or use --khan-route kolibri."
                )
                raise self._stop from None
            self._refusals[operation] = 0
        return _data(content, operation, hash_setting)


def _data(content: bytes, operation: str, hash_setting: str) -> dict[str, Any]:
    """An answer's data. Beside `errors` it may be incomplete, and must not pass for a course that has shrunk."""
    try:
        answer = object_at(parse_json(decode_text(content)))
    except InputError:
        raise FetchError(f"the answer to {operation} is not JSON. Check VENET_KHAN_URL") from None
    if answer.get("errors") or not isinstance(answer.get("data"), dict):
        messages = "; ".join(line_at(error, "message") for error in objects_at(answer, "errors"))
        raise FetchError(
            f"Khan Academy answered {operation} with an error ({messages[:300] or 'no data'}). If that lasts, check "
            f"VENET_{hash_setting.upper()}"
        )
    return answer["data"]


def find_in_course(api: KhanApi, path: str, crawl: Crawl) -> Trail:
    """The nodes from the domain down to the path's end. Any path inside a course is answered with all of it."""
    parts = path.split("/")
    with crawl.step("course tree", api.url):
        route = api.course(path)
        rest = []
        if not route["course"] and len(parts) > COURSE_PATH_PARTS:  # so that the valid choices can be listed
            route = api.course("/".join(parts[:COURSE_PATH_PARTS]))
            rest = parts[COURSE_PATH_PARTS:]
        if not route["course"]:
            raise CallError(
                f"Khan Academy has no course at {path!r}. This route takes a course or a part of one, as in its "
                "address: khan:math/pre-algebra."
            )
        course = _course_node(object_at(route["course"]))
    with crawl.step("path", path):
        depth = len(line_at(course.details, "relativeUrl").strip("/").split("/"))
        resolved = as_line(route["resolvedPath"]).strip("/").split("/")  # an old path may lead to a new one
        inside = "/".join(rest or resolved[depth:] or parts[max(depth, COURSE_PATH_PARTS) :])
        trail = find_path(course, re.sub(r"/[ve]/(?=[^/]+$)", "/", inside), _has_slug)
    domain = object_at(course.details, "parent")
    return [_node(domain, "domain"), *trail] if domain.get("id") else trail


def _has_slug(node: Node, slug: str) -> bool:
    last_part = line_at(node.details, "relativeUrl").rpartition("/")[2]
    return slug in (node.details.get("slug"), last_part)


def _course_node(fields: dict[str, Any]) -> Node:
    course = _node(fields, "course")
    for unit_fields in _children(fields, "unitChildren"):
        unit = _node(unit_fields, "unit")
        course.children.append(unit)
        for child in _children(unit_fields, "allOrderedChildren"):
            if child.get("__typename") == "Lesson":  # not quizzes or unit tests
                lesson = _node(child, "lesson")
                unit.children.append(lesson)
                for leaf in _children(child, "curatedChildren"):
                    lesson.children.append(_node(leaf, _KINDS_OF_CONTENT.get(line_at(leaf, "contentKind"), OTHER)))
    return course


def _children(fields: dict[str, Any], name: str) -> list[dict[str, Any]]:
    if not isinstance(fields.get(name), list):
        title = line_at(fields, "translatedTitle")
        raise FetchError(f"the answer has no {name} for {title!r}. If that lasts, check VENET_KHAN_COURSE_HASH")
    return objects_at(fields[name])


def _node(fields: dict[str, Any], kind: str) -> Node:
    if not (khan_id := line_at(fields, "id")):
        raise FetchError("the answer has an entry without an id. If that lasts, check VENET_KHAN_COURSE_HASH")
    return Node(khan_id, khan_id, kind, line_at(fields, "translatedTitle"), fields)
