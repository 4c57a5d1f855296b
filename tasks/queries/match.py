"""Scoring chosen video-exercise pairs with the current snapshot's model."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from storage.lake import Lake
from storage.manifest import Manifest
from tasks.runtime.stage_cache import StageCache
from tasks.sources.folder.table_files import named_by_user, read_table_file
from tasks.sources.folder.tables import parse_fields
from tasks.training.contents import ItemContents, load_contents
from tasks.training.encoder import Encoder
from venet.progress import Progress
from venet.ranking import rounded
from venet.text.values import parse_id

PAIR_COLUMNS = ("video_id", "exercise_id")
MATCH_COLUMNS = (*PAIR_COLUMNS, "segment_index", "start_seconds", "end_seconds", "score")

Pair = tuple[str, str]


def match_pairs(lake: Lake, file: Path, device: str, progress: Progress) -> tuple[list[tuple[Any, ...]], list[str]]:
    """One row a segment, in the order of the file, and a message for each line that could not be scored."""
    manifest = lake.manifest()
    places, unreadable = read_pairs(file)
    rows, unknown = score_pairs(lake, manifest, places, device, progress)
    return rows, unreadable + unknown


def score_pairs(
    lake: Lake, manifest: Manifest, places: Mapping[Pair, str], device: str, progress: Progress
) -> tuple[list[tuple[Any, ...]], list[str]]:
    """`places` has each pair with where the user gave it."""
    video_ids, exercise_ids = {video_id for video_id, _ in places}, {exercise_id for _, exercise_id in places}
    contents, problems = load_contents(lake, manifest.tables, video_ids, exercise_ids), list[str]()
    pairs = list(_known_pairs(places, contents, problems))
    if not pairs or manifest.model is None:
        return [], problems

    encoder = Encoder(StageCache(lake), manifest.model, device, progress)
    videos = dict(zip(contents.videos, encoder.videos(list(contents.videos.values())), strict=True))
    exercises = encoder.exercises(list(contents.exercises.values()))
    row_of = {exercise_id: row for row, exercise_id in enumerate(contents.exercises)}
    wanted = defaultdict(list)
    for video_id, exercise_id in pairs:
        wanted[video_id].append(exercise_id)
    segment_scores = {}
    for video_id, own_ids in wanted.items():
        own_exercises = exercises[[row_of[exercise_id] for exercise_id in own_ids]]
        by_exercise = rounded(encoder.model.score_segments(videos[video_id], own_exercises)).T
        segment_scores.update({(video_id, each): scores for each, scores in zip(own_ids, by_exercise, strict=True)})
    return [
        (video_id, exercise_id, index, start, end, float(segment_scores[video_id, exercise_id][index]))
        for video_id, exercise_id in pairs
        for index, (start, end) in enumerate(contents.segment_times[video_id])
    ], problems


def given_pairs(pairs: Iterable[Any]) -> tuple[dict[Pair, str], list[str]]:
    """From a program, which may give each as a sequence or as a mapping."""
    places, problems = dict[Pair, str](), []
    for number, pair in enumerate(pairs, 1):
        match pair:
            case [video_id, exercise_id] | {"video_id": video_id, "exercise_id": exercise_id}:
                places.setdefault((str(video_id), str(exercise_id)), f"pair {number}")
            case _:
                problems.append(
                    f"pair {number}: {pair!r} is not a video's id and an exercise's. Give a list of such pairs."
                )
    return places, problems


def read_pairs(file: Path) -> tuple[dict[Pair, str], list[str]]:
    places: dict[Pair, str] = {}
    problems = []
    with named_by_user(file):
        for row in read_table_file(file, PAIR_COLUMNS):
            place = f"{file.name} {row.place}"
            fields, faults = parse_fields(row.fields, dict.fromkeys(PAIR_COLUMNS, parse_id))
            if len(fields) == len(PAIR_COLUMNS) and not row.problem:
                places.setdefault((fields["video_id"], fields["exercise_id"]), place)
            else:
                cause = row.problem or next(
                    iter(faults.values()), "it needs a video_id and an exercise_id. Fill both in"
                )
                problems.append(f"{place}: {cause}.")
    return places, problems


def _known_pairs(places: Mapping[Pair, str], contents: ItemContents, problems: list[str]) -> Iterator[Pair]:
    for (video_id, exercise_id), place in places.items():
        if video_id not in contents.videos:
            problems.append(f"{place}: the lake has no video {video_id!r}. Check the id, or refresh its source.")
        elif exercise_id not in contents.exercises:
            problems.append(f"{place}: the lake has no exercise {exercise_id!r}. Check the id, or refresh its source.")
        else:
            yield video_id, exercise_id
