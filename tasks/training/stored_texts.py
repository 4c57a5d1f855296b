"""What a snapshot holds on its texts besides the items themselves: their sentences and their languages."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import read_rows, read_table, rows_with
from venet.captions.cues import Cue
from venet.captions.sentences import Sentence, sentences_of
from venet.models.content import ExerciseContent, Restatement, VideoContent
from venet.text.languages import ENGLISH

TEXT_TABLES = ("videos", "segments", "captions", "exercises")
CUES_PER_BATCH = 50_000


def content_files(tables: TableFiles) -> list[str]:
    """All that the contents of a snapshot's videos and exercises depend on."""
    return [tables[name] for name in (*TEXT_TABLES, "readings") if name in tables]


def sentences_by_video(lake: Lake, captions: str, video_ids: Collection[str] | None) -> dict[str, list[Sentence]]:
    if video_ids is None:
        return _all_sentences(lake.root, captions)
    return _sentences(rows_with(read_table(lake, captions), "video_id", video_ids)) if video_ids else {}


@lru_cache(maxsize=1)
def _all_sentences(root: Path, captions: str) -> dict[str, list[Sentence]]:
    """Several stages of a run need them, and a table's file never changes."""
    return _sentences(read_table(Lake(root), captions))


def _sentences(captions: pa.Table) -> dict[str, list[Sentence]]:
    cues = defaultdict(list)
    for batch in captions.sort_by([("video_id", "ascending"), ("cue_index", "ascending")]).to_batches(CUES_PER_BATCH):
        for video_id, *cue in zip(*(batch[name].to_pylist() for name in ("video_id", *Cue._fields)), strict=True):
            cues[video_id].append(Cue(*cue))
    return {video_id: sentences_of(cues.pop(video_id)) for video_id in list(cues)}


class Readings:
    """The table `readings`. A snapshot from before that table was read as English."""

    def __init__(self, lake: Lake, tables: TableFiles) -> None:
        rows = read_rows(lake, tables["readings"]) if "readings" in tables else []
        self._rows = {(row["kind"], row["item_id"]): row for row in rows}

    def of_video(self, video_id: str) -> str:
        return self._rows.get(("video", video_id), {}).get("language", ENGLISH)

    def of_exercise(self, exercise_id: str) -> tuple[str, Restatement | None]:
        row = self._rows.get(("exercise", exercise_id), {"language": ENGLISH})
        if not (language := row.get("restated_language")):
            return row["language"], None
        return row["language"], Restatement(row["title"], row["text"], row["hints"], language, row["is_for_encoder"])


def reading_rows(
    videos: Mapping[str, VideoContent], exercises: Iterable[tuple[str, ExerciseContent]]
) -> Iterator[dict[str, Any]]:
    for video_id, video in videos.items():
        yield {"kind": "video", "item_id": video_id, "language": video.language}
    for exercise_id, exercise in exercises:
        restated = (
            {**vars(exercise.restated), "restated_language": exercise.restated.language} if exercise.restated else {}
        )
        yield {**restated, "kind": "exercise", "item_id": exercise_id, "language": exercise.language}
