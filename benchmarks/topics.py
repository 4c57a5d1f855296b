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
from unittest.mock import patch

import numpy as np

import venet
from tasks.queries.open_lake import OpenLake
from venet.captions.cues import Cue
from venet.captions.sentences import sentences_of
from venet.metrics import auc
from venet.models.content import SegmentContent, VideoContent
from venet.retrieval.matcher import Matcher
from venet.retrieval.transcript import Transcripts
from venet.segments import Segment, build_segments, topic_cuts
from venet.video.scenes import Scene

TOLERANCE_SECONDS = 5
SEGMENT_WORDS = 100

Part = dict[str, str]
"""A row of either file."""


def equal_windows(words: Sequence[str], abruptness: Sequence[int], length: int, language: str) -> list[int]:
    """Stands in for `topic_cuts`. Each cut may move by 30% of a window to reach the end of a sentence."""
    count = round(len(words) / length)
    leeway = int(0.3 * length)

    def best_near(even: int) -> int:
        cuts = range(even - leeway, even + leeway + 1)
        return min(cuts, key=lambda cut: (abruptness[cut - 1], abs(cut - even)))

    return [best_near(round(part * len(words) / count)) for part in range(1, count)]


def read_cues(lake: OpenLake, video_ids: list[str]) -> dict[str, list[Cue]]:
    query = """
        SELECT video_id, start_seconds, end_seconds, text FROM captions
        WHERE video_id IN (SELECT unnest(?::TEXT[])) ORDER BY video_id, cue_index
    """
    cues = defaultdict(list)
    for video_id, *cue in lake.sql(query, [video_ids]).fetchall():
        cues[video_id].append(Cue(*cue))
    return cues


def segments_of(lake: OpenLake, video_id: str, cues: list[Cue]) -> list[Segment]:
    """The video is taken as one scene, so only its words divide it."""
    video = lake.catalog.videos[lake.catalog.video_positions[video_id]]
    sentences = sentences_of(cues, video.language)
    return build_segments(cues, sentences, [Scene(0, None)], video.duration_seconds, SEGMENT_WORDS, video.language)


def share_found(segments: dict[str, list[Segment]], parts: list[Part]) -> float:
    starts = {(part["video_id"], float(part["start_seconds"])) for part in parts}
    distances = [
        min(abs(segment.start_seconds - seconds) for segment in segments[video_id])
        for video_id, seconds in starts
        if seconds > 0
    ]
    return float(np.mean(np.array(distances) <= TOLERANCE_SECONDS))


def part_auc(lake: OpenLake, segments: list[Segment], part: Part) -> float:
    """How well the questions of a part's skill tell its seconds from the rest of the video."""
    video = VideoContent([SegmentContent(segment.text) for segment in segments])
    matcher = Matcher(Transcripts([video]), lake.matcher.model)
    exercises = [lake.catalog.exercises[exercise] for exercise in lake.catalog.skills.members[part["skill_id"]]]
    scores = matcher.segment_scores(0, matcher.questions(exercises, blends=False))

    seconds = np.arange(int(segments[-1].end_seconds)) + 0.5
    by_second = scores[np.searchsorted([segment.end_seconds for segment in segments], seconds)]
    is_inside = (seconds >= float(part["start_seconds"])) & (seconds < float(part["end_seconds"]))
    return float(np.mean([auc(column[is_inside], column[~is_inside]) for column in by_second.T]))


def read_parts(file: str) -> list[Part]:
    return list(csv.DictReader(Path(file).read_text("utf-8").splitlines()))


def main(lake: OpenLake, spliced: list[Part], chapters: list[Part]) -> None:
    video_ids = sorted({part["video_id"] for part in spliced + chapters})
    cues = read_cues(lake, video_ids)
    for split in (equal_windows, topic_cuts):
        with patch("venet.segments.topic_cuts", split):
            segments = {video_id: segments_of(lake, video_id, cues[video_id]) for video_id in video_ids}
        aucs = [part_auc(lake, segments[part["video_id"]], part) for part in spliced]
        count = sum(map(len, segments.values()))
        print(
            f"{split.__name__}: {count} segments, joins {share_found(segments, spliced):.0%}, "
            f"chapter marks {share_found(segments, chapters):.0%}, AUC {np.mean(aucs):.3f}"
        )


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(venet.open(sys.argv[1]), read_parts(sys.argv[2]), read_parts(sys.argv[3]))
