"""What is read of each video and question by itself. It is cached, so that a night reads only new and changed ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, NamedTuple

import duckdb

from storage.catalog import sql_text, table_scan, working_database
from tasks.catalog.catalog import Catalog, with_key
from tasks.catalog.languages import notable_languages
from tasks.runtime.stage_cache import Stage, StageCache, in_order
from venet.models.content import ExerciseContent, PlainTexts, VideoContent
from venet.text.languages import ENGLISH, declared_language, detect_language

SAMPLED_SEGMENTS, SAMPLED_VIDEOS = 3, 200
ITEMS_PER_PACK = 10_000
_DECLARED_LANGUAGES_AND_HASHES = """
    SELECT language, hash(title, description, of_segments, of_sentences) FROM {videos}
    JOIN (SELECT video_id, sum(hash(each)) AS of_segments FROM {segments} AS each GROUP BY ALL) USING (video_id)
    LEFT JOIN (SELECT video_id, sum(hash(each)) AS of_sentences FROM {sentences} AS each GROUP BY ALL) USING (video_id)
    ORDER BY video_id
"""


class _ReadVideo(NamedTuple):
    """A video's language, and its content key with that."""

    language: str
    key: str


LANGUAGES = Stage("video languages", version=1, result_type=_ReadVideo)
"""It holds content keys, so its version rises with any change to `VideoContent.key`."""
PLAIN_TEXTS = Stage("plain texts", version=1, result_type=PlainTexts)


def with_languages(catalog: Catalog, cache: StageCache) -> list[VideoContent]:
    """The text decides, since a declared language is often that of the speech. It settles a text that is too short."""
    videos = catalog.videos
    declared, hashes = zip(*_declared_languages_and_hashes(catalog), strict=True)

    def inputs_of(asked: tuple[int, str]) -> list[Any]:
        """DuckDB's hash may differ between its versions."""
        video, expected = asked
        return [duckdb.__version__, hashes[video], expected]

    def compute(missing: list[tuple[int, str]]) -> Iterator[_ReadVideo]:
        return (_read(videos[video], expected) for video, expected in missing)

    def read(videos_and_expected: list[tuple[int, str]]) -> list[_ReadVideo]:
        return in_order(cache.many(LANGUAGES, videos_and_expected, inputs_of, compute, ITEMS_PER_PACK))

    some = range(0, len(hashes), 1 + len(hashes) // SAMPLED_VIDEOS)
    usual = notable_languages(each.language for each in read([(video, ENGLISH) for video in some]))[0]
    found = read([(video, declared_language(label) or usual) for video, label in enumerate(declared)])
    return [
        with_key(replace(video, language=language), key) for video, (language, key) in zip(videos, found, strict=True)
    ]


def recall_plain_texts(exercises: Sequence[ExerciseContent], cache: StageCache) -> None:
    """Gives each question its `plain` texts, so that its TeX is not parsed again."""

    def compute(missing: list[ExerciseContent]) -> Iterator[PlainTexts]:
        return (exercise.plain for exercise in missing)

    for position, plain in cache.many(PLAIN_TEXTS, exercises, plain_text_inputs, compute, ITEMS_PER_PACK):
        vars(exercises[position])["plain"] = plain


def plain_text_inputs(exercise: ExerciseContent) -> list[Any]:
    return [exercise.text, exercise.hints, exercise.language == ENGLISH]


def _declared_languages_and_hashes(catalog: Catalog) -> list[tuple[str | None, int]]:
    """A hash of its rows tells a changed video far sooner than its content key does."""
    lake = catalog.lake
    scans = {name: table_scan(lake.root, file, sql_text(f"{lake.root}/")) for name, file in catalog.tables.items()}
    with working_database(lake) as database:
        return database.execute(_DECLARED_LANGUAGES_AND_HASHES.format_map(scans)).fetchall()


def _read(video: VideoContent, expected: str) -> _ReadVideo:
    """A board is left out, since it is read noisily."""
    said = (segment.text for segment in video.segments if segment.text)
    language = detect_language(" ".join([*islice(said, SAMPLED_SEGMENTS), video.title, video.description]), expected)
    return _ReadVideo(language, replace(video, language=language).key)
