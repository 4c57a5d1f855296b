"""The clip of any video for any exercise, for `venet match`."""

from collections.abc import Mapping
from typing import NamedTuple

from storage.lake import Lake
from storage.manifest import Manifest
from storage.parquet import read_table
from storage.query import run_query
from tasks.queries.match import Pair, score_pairs
from tasks.scoring.chosen_clips import find_chosen_clips
from venet.progress import Progress
from venet.retrieval.evidence import STRONG_SCORE

MOST_NEW_CLIPS = 2000
"""Each takes the reranker, so that many more would turn seconds into hours."""
STORED_CLIPS = """
    SELECT video_id, exercise_id, start_seconds, end_seconds, score FROM best_clips
    SEMI JOIN (SELECT unnest(?::TEXT[]) AS video_id, unnest(?::TEXT[]) AS exercise_id) USING (video_id, exercise_id)
"""


class MatchedSegment(NamedTuple):
    """A segment's score for an exercise, and their pair's clip. That is empty if it was not looked for."""

    video_id: str
    exercise_id: str
    segment_index: int
    start_seconds: float
    end_seconds: float
    score: float
    clip_start_seconds: float | None
    clip_end_seconds: float | None
    clip_score: float | None
    is_strong: bool | None
    has_estimated_times: bool


class Matches(NamedTuple):
    """The rows of the pairs that could be scored, a message for each that could not, and any notices."""

    rows: list[MatchedSegment]
    problems: list[str]
    notices: list[str]


def matches_with_clips(
    lake: Lake, manifest: Manifest, places: Mapping[Pair, str], finds_new: bool | None, device: str, progress: Progress
) -> Matches:
    """With `finds_new` unset, clips that are not published are found only if they are not too many."""
    segments, problems = score_pairs(lake, manifest, places, device, progress)
    pairs, notices = dict.fromkeys((video_id, exercise_id) for video_id, exercise_id, *_ in segments), []
    ids = [[video_id for video_id, _ in pairs], [exercise_id for _, exercise_id in pairs]]
    with run_query(lake, STORED_CLIPS, ids, manifest.snapshot_id) as (_, rows):
        found = {(video_id, exercise_id): (start, end, score) for video_id, exercise_id, start, end, score in rows}
    missing = [pair for pair in pairs if pair not in found]
    if finds_new is None and len(missing) > MOST_NEW_CLIPS:
        notices.append(f"{len(missing):,} pairs have no published clip, and were given none. --clips finds them all.")
    elif missing and finds_new is not False:
        new, notices = find_chosen_clips(lake, manifest, missing, device, progress)
        found |= {pair: (clip.start_seconds, clip.end_seconds, clip.score) for pair, (clip, _) in new.items()}
    videos = read_table(lake, manifest.tables["videos"], ["video_id", "has_estimated_times"])
    is_estimated = dict(zip(*videos.to_pydict().values(), strict=True))
    matched = []
    for segment in segments:
        video_id, exercise_id, *_ = segment
        start, end, score = found.get((video_id, exercise_id), (None, None, None))
        is_strong = None if score is None else score >= STRONG_SCORE
        matched.append(MatchedSegment._make((*segment, start, end, score, is_strong, is_estimated[video_id])))
    return Matches(matched, problems, notices)
