"""The clip of any video for any exercise, for `venet match`."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from storage.lake import Lake
from storage.manifest import Manifest
from storage.parquet import read_table
from storage.query import run_query
from tasks.queries.match import Pair, _score_pairs
from tasks.runtime.work import Work
from tasks.scoring._clips import stored_questions
from tasks.scoring._finding import Finding
from tasks.training.contents import load_contents
from tasks.training.encoder import Encoder
from venet._clips.evidence import STRONG_SCORE
from venet._clips.inquiry import Question
from venet._clips.questions import stems_asked
from venet._clips.word_index import WordMatcher
from venet.progress import Progress

MOST_NEW_CLIPS = 2000
"""Each takes the reranker, so that many more would turn seconds into hours."""
STORED_CLIPS = """
    SELECT video_id, exercise_id, start_seconds, end_seconds, score FROM best_clips
    SEMI JOIN (SELECT unnest(?::TEXT[]) AS video_id, unnest(?::TEXT[]) AS exercise_id) USING (video_id, exercise_id)
"""

_Found = tuple[float, float, float]
"""A clip's start, its end and its score."""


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
    segments, problems = _score_pairs(lake, manifest, places, device, progress)
    pairs, notices = dict.fromkeys((video_id, exercise_id) for video_id, exercise_id, *_ in segments), []
    ids = [[video_id for video_id, _ in pairs], [exercise_id for _, exercise_id in pairs]]
    with run_query(lake, STORED_CLIPS, ids, manifest.snapshot_id) as (_, rows):
        found = {(video_id, exercise_id): (start, end, score) for video_id, exercise_id, start, end, score in rows}
    missing = [pair for pair in pairs if pair not in found]
    if finds_new is None and len(missing) > MOST_NEW_CLIPS:
        notices.append(f"{len(missing):,} pairs have no published clip, and were given none. --clips finds them all.")
    elif missing and finds_new is not False:
        new, notices = _new_clips(lake, manifest, missing, device, progress)
        found |= new
    videos = read_table(lake, manifest.tables["videos"], ["video_id", "has_estimated_times"])
    is_estimated = dict(zip(*videos.to_pydict().values(), strict=True))
    matched = []
    for segment in segments:
        video_id, exercise_id, *_ = segment
        start, end, score = found.get((video_id, exercise_id), (None, None, None))
        is_strong = None if score is None else score >= STRONG_SCORE
        matched.append(MatchedSegment._make((*segment, start, end, score, is_strong, is_estimated[video_id])))
    return Matches(matched, problems, notices)


def _new_clips(
    lake: Lake, manifest: Manifest, pairs: Sequence[Pair], device: str, progress: Progress
) -> tuple[dict[Pair, _Found], list[str]]:
    assert manifest.model is not None
    contents = load_contents(lake, manifest.tables, exercise_ids={exercise_id for _, exercise_id in pairs})
    finding = Finding(lake, manifest, contents, device, progress)
    encoder, exercise_ids = Encoder(Work(lake, {}), manifest.model, device, progress), list(contents.exercises)
    model, exercises = encoder.model, encoder.exercises(list(contents.exercises.values()))
    published = stored_questions(lake, manifest.tables, contents, exercise_ids, model)
    words = WordMatcher(finding.index, [*map(stems_asked, contents.exercises.values())])
    row_of = {exercise_id: row for row, exercise_id in enumerate(exercise_ids)}
    rows_by_video = defaultdict(list)
    for video_id, exercise_id in pairs:
        rows_by_video[video_id].append(row_of[exercise_id])

    questions: dict[Pair, Question] = {}
    for video, (video_id, content) in enumerate(contents.videos.items()):
        if rows := rows_by_video.get(video_id):
            scores = model.score_videos(encoder.videos([content]), exercises[rows])
            (closeness,) = model._closeness(model._with_words(scores, words.videos(video, video + 1, np.array(rows))))
            for row, own in zip(rows, closeness.tolist(), strict=True):
                asked = published[row]
                questions[video_id, exercise_ids[row]] = Question(asked.content, {video: own}, asked.best_closeness)
    clips = finding.clips(list(questions.values()))
    found = {
        pair: (clip.start_seconds, clip.end_seconds, clip.score) for pair, (clip,) in zip(questions, clips, strict=True)
    }
    return found, finding.notices
