"""Scoring chosen video-exercise pairs with the current snapshot's model."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from storage.lake import Lake
from tasks.contents import Contents, load_contents
from tasks.encode import Encoder
from tasks.sources.tables import parse_fields
from tasks.table_files import named_by_user, read_table_file
from tasks.work import Work
from venet.progress import Progress
from venet.ranking import rounded
from venet.text.values import parse_id

PAIR_COLUMNS = ("video_id", "exercise_id")
MATCH_COLUMNS = (*PAIR_COLUMNS, "segment_index", "start_seconds", "end_seconds", "score")

Pair = tuple[str, str]


def match_pairs(lake: Lake, file: Path, device: str, progress: Progress) -> tuple[list[tuple[Any, ...]], list[str]]:
    """One row a segment, in the order of the file, and a message for each line that could not be scored."""
    manifest = lake.manifest()
    places, problems = _read_pairs(file)
    contents = load_contents(lake, manifest.tables, {pair[0] for pair in places}, {pair[1] for pair in places})
    pairs = list(_known_pairs(places, contents, problems))
    if not pairs or manifest.model is None:
        return [], problems

    encoder = Encoder(Work(lake, {}), manifest.model, device, progress)
    videos = dict(zip(contents.videos, encoder.videos(list(contents.videos.values())), strict=True))
    exercises = encoder.exercises(list(contents.exercises.values()))
    rows = {exercise_id: row for row, exercise_id in enumerate(contents.exercises)}
    wanted = defaultdict(list)
    for video_id, exercise_id in pairs:
        wanted[video_id].append(exercise_id)
    scores = {}
    for video_id, exercise_ids in wanted.items():
        block = encoder.model.score_segments(videos[video_id], exercises[[rows[each] for each in exercise_ids]])
        scores.update({(video_id, each): column for each, column in zip(exercise_ids, rounded(block).T, strict=True)})
    return [
        (*pair, index, *times, float(scores[pair][index]))
        for pair in pairs
        for index, times in enumerate(contents.segment_times[pair[0]])
    ], problems


def _read_pairs(file: Path) -> tuple[dict[Pair, str], list[str]]:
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


def _known_pairs(places: Mapping[Pair, str], contents: Contents, problems: list[str]) -> Iterator[Pair]:
    for (video_id, exercise_id), place in places.items():
        if video_id not in contents.videos:
            problems.append(f"{place}: the lake has no video {video_id!r}. Check the id, or refresh its source.")
        elif exercise_id not in contents.exercises:
            problems.append(f"{place}: the lake has no exercise {exercise_id!r}. Check the id, or refresh its source.")
        else:
            yield video_id, exercise_id
