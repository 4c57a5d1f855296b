"""The clip of any video for any exercise, also of a pair that is not among the stored matches."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from storage.lake import Lake
from storage.manifest import Manifest
from tasks.ingest.marks import Pair
from tasks.runtime.stage_cache import StageCache
from tasks.scoring.clips import stored_questions
from tasks.scoring.finding import Finding
from tasks.training.contents import load_contents
from tasks.training.encoder import Encoder
from venet.progress import Progress
from venet.ranking import rounded
from venet.retrieval.finder import Clip
from venet.retrieval.inquiry import Question
from venet.retrieval.questions import stems_asked
from venet.retrieval.word_index import WordMatcher


class ChosenClip(NamedTuple):
    """A pair's best clip, and the pair's own score."""

    clip: Clip
    similarity: float


def find_chosen_clips(
    lake: Lake, manifest: Manifest, pairs: Sequence[Pair], device: str, progress: Progress
) -> tuple[dict[Pair, ChosenClip], list[str]]:
    """Also returns the finder's notices."""
    assert manifest.model is not None
    contents = load_contents(lake, manifest.tables, exercise_ids={exercise_id for _, exercise_id in pairs})
    finding = Finding(lake, manifest, contents, device, progress)
    encoder, exercise_ids = Encoder(StageCache(lake), manifest.model, device, progress), list(contents.exercises)
    model, exercises = encoder.model, encoder.exercises(list(contents.exercises.values()))
    published = stored_questions(lake, manifest.tables, contents, exercise_ids, model)
    words = WordMatcher(finding.index, [*map(stems_asked, contents.exercises.values())])
    row_of = {exercise_id: row for row, exercise_id in enumerate(exercise_ids)}
    rows_by_video = defaultdict(list)
    for video_id, exercise_id in pairs:
        rows_by_video[video_id].append(row_of[exercise_id])

    questions: dict[Pair, Question] = {}
    similarities: dict[Pair, float] = {}
    for video, (video_id, content) in enumerate(contents.videos.items()):
        if rows := rows_by_video.get(video_id):
            by_meaning = model.score_videos(encoder.videos([content]), exercises[rows])
            scores = model._with_words(by_meaning, words.videos(video, video + 1, np.array(rows)))
            closeness = model._closeness(scores).ravel().tolist()
            for row, own, score in zip(rows, closeness, rounded(scores).ravel().tolist(), strict=True):
                pair, asked = (video_id, exercise_ids[row]), published[row]
                questions[pair] = Question(asked.content, {video: own}, asked.best_closeness)
                similarities[pair] = score
    clips = finding.clips(list(questions.values()))
    found = {pair: ChosenClip(clip, similarities[pair]) for pair, (clip,) in zip(questions, clips, strict=True)}
    return found, finding.notices
