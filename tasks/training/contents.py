"""A snapshot's videos, exercises and links, in the form that models take."""

import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from storage.cache import cache_key
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import read_rows, read_table, rows_with, rows_without
from tasks.training.stored_texts import Readings, sentences_by_video
from venet.captions.sentences import Sentence
from venet.models.content import ExerciseContent, Labels, SegmentContent, TrainingCorpus, VideoContent
from venet.vectors import averaging

ROWS_PER_BATCH = 5000


@dataclass(frozen=True)
class ItemContents:
    """What a model sees of each video and exercise, by id. The ids are in order, which is how ties are broken."""

    videos: dict[str, VideoContent]
    exercises: dict[str, ExerciseContent]
    skill_of: dict[str, str]
    segment_times: dict[str, list[tuple[float, float]]]
    sentences: Mapping[str, list[Sentence]] = field(default_factory=dict)

    def skill_means(self) -> tuple[np.ndarray, sparse.csr_array]:
        """The skills' ids in order, and the matrix that turns scores of exercises into scores of skills."""
        skill_ids, skills = np.unique(np.array(list(self.skill_of.values()), dtype=object), return_inverse=True)
        return skill_ids, averaging(skills)


def load_contents(
    lake: Lake,
    tables: TableFiles,
    video_ids: Collection[str] | None = None,
    exercise_ids: Collection[str] | None = None,
) -> ItemContents:
    """Everything, or only the items with these ids."""
    readings = Readings(lake, tables)
    segment_rows = defaultdict(list)
    for row in _rows(lake, tables["segments"], video_ids, "video_id", "segment_index"):
        segment_rows[row["video_id"]].append(row)
    sentences = sentences_by_video(lake, tables["captions"], video_ids)
    videos, times = {}, {}
    for row in _rows(lake, tables["videos"], video_ids, "video_id"):
        video_id, rows = row["video_id"], segment_rows[row["video_id"]]
        segments = _segments(lake, rows, sentences.get(video_id, []))
        videos[video_id] = VideoContent(segments, row["title"], row["description"], readings.of_video(video_id))
        times[video_id] = [(each["start_seconds"], each["end_seconds"]) for each in rows]
    exercises, skill_of = {}, {}
    for row in _rows(lake, tables["exercises"], exercise_ids, "exercise_id"):
        tokens = [*map(sys.intern, row["tokens"])]  # a large course repeats each one many thousand times
        reading = readings.of_exercise(row["exercise_id"])
        exercises[row["exercise_id"]] = ExerciseContent(row["text"], tokens, row["title"], row["hints"], *reading)
        skill_of[row["exercise_id"]] = row["skill_id"]
    return ItemContents(videos, exercises, skill_of, times, sentences)


def _segments(lake: Lake, rows: list[dict[str, Any]], sentences: list[Sentence]) -> list[SegmentContent]:
    later_starts = [row["start_seconds"] for row in rows[1:]]
    said: list[list[str]] = [[] for _ in rows]
    place = 0
    for sentence in sentences:  # they stay in order, even where cues overlap
        place = bisect_right(later_starts, (sentence.start_seconds + sentence.end_seconds) / 2, lo=place)
        said[place].append(sentence.text)
    segments = []
    for row, own in zip(rows, said, strict=True):
        keyframe = lake.root / row["keyframe_path"] if row["keyframe_path"] else None
        segments.append(SegmentContent(row["text"], keyframe, row["board_text"] or "", own))
    return segments


def load_corpus(lake: Lake, tables: TableFiles, unlinked: Collection[str] = ()) -> TrainingCorpus:
    return corpus_of(lake, tables, load_contents(lake, tables), unlinked)


def corpus_of(lake: Lake, tables: TableFiles, contents: ItemContents, unlinked: Collection[str] = ()) -> TrainingCorpus:
    """The links of the videos in `unlinked` are left out."""
    labels = _labels(lake, tables, contents, unlinked)
    return TrainingCorpus(list(contents.videos.values()), list(contents.exercises.values()), labels)


def content_key(content: VideoContent | ExerciseContent) -> str:
    """A keyframe counts by its name, which is its digest, so the key survives moving the lake."""
    if isinstance(content, ExerciseContent):
        restated = content.restated and astuple(content.restated)
        return cache_key(content.title, content.text, content.tokens, content.hints, content.language, restated)
    segments = [
        (each.text, each.keyframe and each.keyframe.name, each.board_text, [*map(len, each.sentences)])
        for each in content.segments
    ]
    return cache_key(content.title, content.description, segments, content.language)


def short_keys(keys: Iterable[str]) -> np.ndarray:
    """The first 64 bits of each, which are enough to tell a course's items apart."""
    return np.array([int(key[:16], 16) for key in keys], np.uint64)


def corpus_key(corpus: TrainingCorpus) -> str:
    labels = corpus.labels
    groups = [sorted(each) for each in (*labels.video_groups, *labels.exercise_groups)]
    contents = [[*map(content_key, side)] for side in (corpus.videos, corpus.exercises)]
    return cache_key(contents, labels.similar, labels.dissimilar, groups)


def _rows(
    lake: Lake, file: str, ids: Collection[str] | None, id_column: str, *then_by: str
) -> Iterator[dict[str, Any]]:
    table = read_table(lake, file)
    if ids is not None:
        table = rows_with(table, id_column, ids)
    for batch in table.sort_by([(column, "ascending") for column in (id_column, *then_by)]).to_batches(ROWS_PER_BATCH):
        yield from batch.to_pylist()


def _labels(lake: Lake, tables: TableFiles, contents: ItemContents, unlinked: Collection[str]) -> Labels:
    """A skill lies in the topics of its questions and of the videos that link to it."""
    video_topics, exercise_topics = (
        _topics(lake, tables["videos"], "video_id"),
        _topics(lake, tables["exercises"], "exercise_id"),
    )
    positions = {exercise_id: position for position, exercise_id in enumerate(contents.exercises)}
    members: dict[str, list[int]] = defaultdict(list)
    skill_groups = {skill_id: {f"skill:{skill_id}"} for skill_id in contents.skill_of.values()}
    for exercise_id, skill_id in contents.skill_of.items():
        members[skill_id].append(positions[exercise_id])
        skill_groups[skill_id] |= exercise_topics[exercise_id]
    similar: dict[str, set[int]] = defaultdict(set)
    video_groups = {video_id: set(topics) for video_id, topics in video_topics.items()}
    for link in rows_without(read_table(lake, tables["links"]), "video_id", unlinked).to_pylist():
        video_id, skill_id = link["video_id"], link["skill_id"]
        similar[video_id].update([positions[link["exercise_id"]]] if link["exercise_id"] else members[skill_id])
        video_groups[video_id].add(f"skill:{skill_id}")
        skill_groups[skill_id] |= video_topics[video_id]
    dissimilar: dict[str, set[int]] = defaultdict(set)
    for mark in read_rows(lake, tables["reviews"]) if "reviews" in tables else ():
        video_id, position = mark["video_id"], positions[mark["exercise_id"]]
        if mark["verdict"] == "right":
            similar[video_id].add(position)
            video_groups[video_id].add(f"skill:{contents.skill_of[mark['exercise_id']]}")
        else:
            similar[video_id].discard(position)
            dissimilar[video_id].add(position)

    def by_position(exercises: dict[str, set[int]]) -> dict[int, list[int]]:
        return {place: sorted(exercises[each]) for place, each in enumerate(contents.videos) if exercises.get(each)}

    frozen_groups = {skill_id: frozenset(groups) for skill_id, groups in skill_groups.items()}
    return Labels(
        similar=by_position(similar),
        dissimilar=by_position(dissimilar),
        video_groups=[frozenset(video_groups[video_id]) for video_id in contents.videos],
        exercise_groups=[frozen_groups[skill_id] for skill_id in contents.skill_of.values()],
        skills=[members[skill_id][0] for skill_id in contents.skill_of.values()],
    )


def _topics(lake: Lake, file: str, id_column: str) -> dict[str, set[str]]:
    rows = read_rows(lake, file, [id_column, "topic_ids"])
    return {row[id_column]: {f"topic:{topic_id}" for topic_id in row["topic_ids"]} for row in rows}
