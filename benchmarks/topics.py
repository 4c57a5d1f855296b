"""Splitting where the subject changes, beside equal windows.

    python -m benchmarks.topics LAKE SPLICED.csv CHAPTERS.csv

Both files have video_id, start_seconds and end_seconds. SPLICED.csv also has the skill_id that each part teaches.
The AUC is over the seconds inside and outside that part, with the lake's model.
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from storage.lake import Lake
from storage.parquet import read_table, rows_with
from tasks.catalog.labels import load_contents
from tasks.matching.stored_model import Encoder
from tasks.runtime.stage_cache import StageCache
from venet.captions.cues import Cue
from venet.metrics import auc
from venet.models.content import SegmentContent, VideoContent
from venet.progress import ignore_progress
from venet.segments import Segment, build_segments, topic_cuts
from venet.video.scenes import Scene

TOLERANCE_SECONDS = 5


def equal_windows(words: Sequence[str], abruptness: Sequence[int], length: int) -> list[int]:
    """Each cut may move by 30% of a window to reach the end of a sentence."""
    count, leeway = round(len(words) / length), int(0.3 * length)
    evens = [round(part * len(words) / count) for part in range(1, count)]
    return [
        min((abruptness[cut - 1], abs(cut - even), cut) for cut in range(even - leeway, even + leeway + 1))[2]
        for even in evens
    ]


def share_found(segments: dict[str, list[Segment]], labels: list[dict[str, str]]) -> float:
    marks = {(row["video_id"], float(row["start_seconds"])) for row in labels if float(row["start_seconds"])}
    misses = [min(abs(each.start_seconds - time) for each in segments[video]) for video, time in marks]
    return float(np.mean(np.array(misses) <= TOLERANCE_SECONDS))


def part_auc(segments: list[Segment], scores: np.ndarray, row: dict[str, str]) -> float:
    seconds = np.arange(int(segments[-1].end_seconds)) + 0.5
    by_second = scores[np.searchsorted([each.end_seconds for each in segments], seconds)]
    is_inside = (seconds >= float(row["start_seconds"])) & (seconds < float(row["end_seconds"]))
    return float(np.mean([auc(column[is_inside], column[~is_inside]) for column in by_second.T]))


def main(lake: Lake, spliced: list[dict[str, str]], chapters: list[dict[str, str]]) -> None:
    manifest, ids = lake.manifest(), {row["video_id"] for row in spliced + chapters}
    contents, cues, questions = load_contents(lake, manifest.tables, ids), defaultdict(list), defaultdict(list)
    for row in rows_with(read_table(lake, manifest.tables["captions"]), "video_id", ids).to_pylist():
        cues[row["video_id"]].append(Cue(row["start_seconds"], row["end_seconds"], row["text"]))
    for exercise_id, skill_id in contents.skill_of.items():
        questions[skill_id].append(contents.exercises[exercise_id])
    encoder = Encoder(StageCache(lake), manifest.model, "auto", ignore_progress)
    for split in (equal_windows, topic_cuts):
        ends = {video: times[-1][1] for video, times in contents.segment_times.items()}
        segments = {video: build_segments(cues[video], [Scene(0, None)], ends[video], 100, split) for video in ids}
        aucs = []
        for row in spliced:
            own = segments[row["video_id"]]
            (video,) = encoder.videos([VideoContent([SegmentContent(each.text) for each in own])])
            scores = encoder.model.score_segments(video, encoder.exercises(questions[row["skill_id"]]))
            aucs.append(part_auc(own, scores, row))
        count = sum(map(len, segments.values()))
        print(
            f"{split.__name__}: {count} segments, joins {share_found(segments, spliced):.0%}, "
            f"chapter marks {share_found(segments, chapters):.0%}, AUC {np.mean(aucs):.3f}"
        )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(Lake(sys.argv[1]), *([*csv.DictReader(Path(name).read_text("utf-8").splitlines())] for name in sys.argv[2:]))
