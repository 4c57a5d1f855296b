"""The opt-in route through Khan Academy's GraphQL: a course's tree, videos, captions, key moments and questions."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tasks.runtime.failures import Failure
from tasks.sources.files import SourceFile
from tasks.sources.folder.tables import VIDEO_COLUMNS, parse_fields
from tasks.sources.http.context import Crawl
from tasks.sources.http.downloads import Download
from tasks.sources.http.errors import FetchError
from tasks.sources.http.transfer import Remote, Version
from tasks.sources.khan.api import KhanApi
from tasks.sources.khan.course import find_in_course
from tasks.sources.khan.editions import edition_for
from tasks.sources.khan.export import Entry, join_export, read_export
from tasks.sources.records import ExerciseRecord, Listing, PendingDetails, SkillRecord, VideoRecord
from tasks.sources.remote_values import absolute_url, as_line, as_object, as_objects, key_moments
from tasks.sources.tree import Node, TreeLister
from venet.errors import InputError
from venet.text.decoding import parse_json

if TYPE_CHECKING:
    from tasks.sources.web.ytdlp_videos import YtdlpVideos

MAX_QUESTIONS_PER_SKILL = 200
PUBLISHER = "Khan Academy"


def list_course(source: str, path: str, language: str, crawl: Crawl) -> Listing:
    listing, api = Listing(source), KhanApi(crawl, language)
    trail = find_in_course(api, path, crawl)
    export = read_export(language, crawl)
    course = _Course(api, crawl, export, language)
    TreeLister(listing, course.video, course.skill).add(trail)
    join_export(listing, export, crawl)
    return listing


class _Course:
    """Makes the records of a course's videos and skills, whose details are asked for later."""

    def __init__(self, api: KhanApi, crawl: Crawl, export: Mapping[str, Entry], language: str) -> None:
        self._api, self._crawl, self._export, self._language = api, crawl, export, language

    def video(self, node: Node) -> VideoRecord:
        return VideoRecord(
            node.content_id,
            node.title,
            as_line(node.details.get("translatedDescription")),
            url=self._page(node),
            language=edition_for(self._language).channel,
            attribution=PUBLISHER,
            complete=PendingDetails(partial(self._complete, node), partial(self._has_details, node)),
        )

    def skill(self, node: Node) -> SkillRecord:
        load = partial(self._questions, node)
        return SkillRecord(node.content_id, node.title, load, node.title, url=self._page(node), attribution=PUBLISHER)

    def _page(self, node: Node) -> str | None:
        return absolute_url(self._crawl.settings.khan_url, node.details.get("canonicalUrl"))

    def _remembered(self, identity: list[Any], ask: Any) -> Any:
        return self._crawl.remembered([self._api.url, self._language, *identity], ask).content

    def _complete(self, node: Node, video: VideoRecord) -> VideoRecord:
        ask = partial(self._api.video, _path_of(node))
        content = self._remembered([node.content_id, video.title, video.description], ask)
        video = self._with_details(node, video, content)
        settings = self._crawl.settings
        if settings.video_quality != "none" and (url := self._media_url(content)):
            video.media = self._crawl.downloads.of(Remote(url, settings.max_media_bytes), ".mp4")
        return video

    def _has_details(self, node: Node, video: VideoRecord) -> bool:
        identity = [self._api.url, self._language, node.content_id, video.title, video.description]
        answer = self._crawl.recent_answer(identity)
        return answer is not None and self._with_details(node, video, answer.content).has_details()

    def _media_url(self, content: dict[str, Any]) -> str | None:
        settings = self._crawl.settings
        return _media_url(content.get("downloadUrls"), settings.video_quality, settings.khan_url)

    def _with_details(self, node: Node, video: VideoRecord, content: dict[str, Any]) -> VideoRecord:
        given = {
            "duration_seconds": content.get("duration"),
            "published": content.get("dateAdded"),
            "authors": content.get("authorNames"),
            "license": content.get("kaUserLicense"),
            "youtube_id": content.get("translatedYoutubeId") or content.get("youtubeId"),
        }
        moments = as_objects(content.get("keyMoments"))
        video = replace(
            video,
            **parse_fields(given, VIDEO_COLUMNS)[0],
            key_moments=key_moments(
                (each.get("startOffset"), each.get("endOffset"), each.get("label")) for each in moments
            ),
            caption_files=self._captions(_path_of(node), as_objects(content.get("subtitles"))),
            complete=None,
        )
        lacks_files = self._crawl.settings.video_quality != "none" or not video.caption_files
        if video.youtube_id and lacks_files and not self._media_url(content):
            video.complete = self._youtube.on_youtube(video.youtube_id)
        return video

    @cached_property
    def _youtube(self) -> "YtdlpVideos":
        from tasks.sources.web.ytdlp_videos import YtdlpVideos  # slow to import

        return YtdlpVideos(self._crawl)

    def _captions(self, path: str, lines: list[dict[str, Any]]) -> list[SourceFile]:
        """They come inside the answer, timed in milliseconds. As a json3 file they go the way of all captions."""
        events = [
            {"tStartMs": start, "dDurationMs": end - start, "segs": [{"utf8": text}]}
            for line in lines
            if isinstance(start := line.get("startTime"), int | float)
            and isinstance(end := line.get("endTime"), int | float)
            and (text := as_line(line.get("text")))
        ]
        content = json.dumps({"events": events})

        def write(destination: Path, known: Version | None) -> Version:
            destination.write_text(content, encoding="utf-8")
            return Version()

        return [Download(self._crawl.downloads, f"the captions of {path}", content, ".json3", write)] if events else []

    def _questions(self, node: Node, failures: list[Failure]) -> list[ExerciseRecord]:
        """The site lists a skill's questions only in a mutation, so their ids come from the export, or by counting."""
        skill_id, items = node.content_id, []
        entry = self._export.get(skill_id)
        if entry and entry.question_ids:
            errors = {}
            for item_id in entry.question_ids[:MAX_QUESTIONS_PER_SKILL]:
                try:
                    items.append(
                        self._remembered([skill_id, item_id], partial(self._api.question, skill_id, itemId=item_id))
                    )
                except FetchError as error:
                    errors[item_id] = error
            if not items:
                raise next(iter(errors.values()))
            failures += [
                Failure.of(each, "source", f"{node.title} item {each}", error) for each, error in errors.items()
            ]
        else:
            items = self._remembered([skill_id], partial(self._count_through, skill_id))
        return [
            ExerciseRecord(as_line(item["id"]), f"{node.title} item {as_line(item['id'])}", perseus=item["itemData"])
            for item in items
        ]

    def _count_through(self, skill_id: str) -> list[dict[str, Any]]:
        items: dict[str, dict[str, Any]] = {}
        for number in range(1, MAX_QUESTIONS_PER_SKILL + 1):
            item = self._api.question(skill_id, problemNumber=number)
            if items.setdefault(as_line(item["id"]), item) is not item:  # the pool has come round
                break
        return list(items.values())


def _path_of(node: Node) -> str:
    return as_line(node.details.get("urlWithinCurationNode") or node.details.get("canonicalUrl")).strip("/")


def _media_url(download_urls: Any, quality: str, site: str) -> str | None:
    if isinstance(download_urls, str):
        with suppress(InputError):
            download_urls = parse_json(download_urls)
    names = ("mp4", "mp4-low") if quality == "high" else ("mp4-low", "mp4")
    return next((url for name in names if (url := absolute_url(site, as_object(download_urls).get(name)))), None)
