"""A snapshot's links and reviews, as the labels that a model is trained on."""

from collections import defaultdict
from collections.abc import Collection

from storage.cache import cache_key
from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import read_rows, read_table, rows_without
from tasks.catalog.catalog import Catalog
from venet.models.content import Labels, Links, TrainingCorpus


def training_corpus(catalog: Catalog, tables: TableFiles, unlinked: Collection[str] = ()) -> TrainingCorpus:
    """The links of the videos in `unlinked` are left out."""
    return TrainingCorpus(catalog.videos, catalog.exercises, _labels(catalog, tables, unlinked))


def corpus_key(corpus: TrainingCorpus) -> str:
    labels = corpus.labels
    groups = [sorted(each) for each in (*labels.video_groups, *labels.exercise_groups)]
    contents = [[video.key for video in corpus.videos], [exercise.key for exercise in corpus.exercises]]
    return cache_key(contents, labels.similar, labels.dissimilar, groups)


def _labels(catalog: Catalog, tables: TableFiles, unlinked: Collection[str]) -> Labels:
    """A skill lies in the topics of its questions and of the videos that link to it."""
    lake, skills = catalog.lake, catalog.skills
    video_topics = _topics(lake, tables["videos"], "video_id")
    video_groups = {video_id: set(topics) for video_id, topics in video_topics.items()}
    skill_groups = {skill_id: {f"skill:{skill_id}"} for skill_id in skills.ids}
    for exercise_id, topics in _topics(lake, tables["exercises"], "exercise_id").items():
        skill_groups[skills.id_of(catalog.exercise_positions[exercise_id])] |= topics

    similar: dict[str, set[int]] = defaultdict(set)
    for link in rows_without(read_table(lake, tables["links"]), "video_id", unlinked).to_pylist():
        video_id, skill_id, exercise_id = link["video_id"], link["skill_id"], link["exercise_id"]
        similar[video_id].update([catalog.exercise_positions[exercise_id]] if exercise_id else skills.members[skill_id])
        video_groups[video_id].add(f"skill:{skill_id}")
        skill_groups[skill_id] |= video_topics[video_id]

    dissimilar: dict[str, set[int]] = defaultdict(set)
    for review in read_rows(lake, tables["reviews"]):
        video_id, exercise = review["video_id"], catalog.exercise_positions[review["exercise_id"]]
        if review["verdict"] == "right":
            similar[video_id].add(exercise)
            video_groups[video_id].add(f"skill:{skills.id_of(exercise)}")
        else:
            similar[video_id].discard(exercise)
            dissimilar[video_id].add(exercise)

    frozen_groups = [frozenset(skill_groups[skill_id]) for skill_id in skills.ids]
    return Labels(
        similar=_by_position(catalog, similar),
        dissimilar=_by_position(catalog, dissimilar),
        video_groups=[frozenset(video_groups[video_id]) for video_id in catalog.video_ids],
        exercise_groups=[frozen_groups[skill] for skill in skills.of_exercise],
        skills=[skills.members[skills.ids[skill]][0] for skill in skills.of_exercise],
    )


def _by_position(catalog: Catalog, exercises: dict[str, set[int]]) -> Links:
    return {video: sorted(own) for video, video_id in enumerate(catalog.video_ids) if (own := exercises.get(video_id))}


def _topics(lake: Lake, file: str, id_column: str) -> dict[str, set[str]]:
    rows = read_rows(lake, file, [id_column, "topic_ids"])
    return {row[id_column]: {f"topic:{topic_id}" for topic_id in row["topic_ids"]} for row in rows}
