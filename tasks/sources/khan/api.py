"""Asking Khan Academy's internal GraphQL. Only registered queries run there, and a GET names one by its hash."""

import json
import threading
from typing import Any
from urllib.parse import urlencode

from tasks.sources.http.context import Crawl
from tasks.sources.http.errors import ChallengeError, FetchError, SourceError, StatusError
from tasks.sources.remote_values import as_line, as_object, as_objects
from venet.errors import InputError
from venet.text.decoding import decode_text, parse_json

MAX_ANSWER_BYTES = 50_000_000
REFUSALS_TO_STOP = 3
COUNTRY = "US"


class KhanApi:
    """It sends GETs alone, with no cookie of a user's, so it cannot write to an account."""

    def __init__(self, crawl: Crawl, language: str) -> None:
        self._crawl, self._language = crawl, language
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
        if content := as_object(self._route(data).get("content")):
            return content
        raise FetchError("Khan Academy has no video at its path. Refresh again later")

    def question(self, exercise_id: str, **which: str | int) -> dict[str, Any]:
        data = self._ask("getAssessmentItem", "khan_question_hash", {"input": {"exerciseId": exercise_id, **which}})
        answer = as_object(data.get("assessmentItem"))
        item, error = as_object(answer.get("item")), as_object(answer.get("error"))
        if as_line(item.get("id")) and item.get("itemData") not in (None, "", "null"):
            return item
        cause = as_line(error.get("debugMessage") or error.get("code")) or "its answer was empty"
        raise FetchError(f"Khan Academy gave no question ({cause}). Refresh again later")

    @staticmethod
    def _route(data: dict[str, Any]) -> dict[str, Any]:
        route = as_object(data.get("contentRoute"))
        listed, unlisted = (as_object(route.get(name)) for name in ("listedPathData", "unlistedPathData"))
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
    """Data beside `errors` may be incomplete, and must not pass for a course that has shrunk."""
    try:
        answer = as_object(parse_json(decode_text(content)))
    except InputError:
        raise FetchError(f"the answer to {operation} is not JSON. Check VENET_KHAN_URL") from None
    if answer.get("errors") or not isinstance(answer.get("data"), dict):
        messages = "; ".join(as_line(error.get("message")) for error in as_objects(answer.get("errors")))
        raise FetchError(
            f"Khan Academy answered {operation} with an error ({messages[:300] or 'no data'}). If that lasts, check "
            f"VENET_{hash_setting.upper()}"
        )
    return answer["data"]
