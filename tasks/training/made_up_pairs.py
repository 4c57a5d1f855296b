"""Comparing two models in a course without links, on pairs that are made from the course."""

import hashlib
from dataclasses import replace

import numpy as np

from storage.manifest import StoredModel, TableFiles
from tasks.runtime.context import StageContext
from tasks.runtime.stage_cache import StageCache
from tasks.training.contents import load_contents
from tasks.training.encoder import Encoder
from tasks.training.record import MAX_VALIDATION_VIDEOS, CourseLinks
from tasks.training.validation import STAGE
from venet.evaluation.metrics import ranking_quality
from venet.exercises.parsing import parse_text_exercise
from venet.models.content import ExerciseContent, VideoContent
from venet.models.texts import held_out_sentences

LEAST_PAIRS = 10


class MadeUpPairs:
    """A sentence is taken out of a video and asked as a question. No training uses these sentences as questions."""

    def __init__(self, context: StageContext, cache: StageCache, tables: TableFiles, course: CourseLinks) -> None:
        self._context, self._cache = context, cache
        in_lasting_order = sorted(course.video_ids, key=lambda video_id: hashlib.sha256(video_id.encode()).digest())
        contents = load_contents(context.lake, tables, in_lasting_order[:MAX_VALIDATION_VIDEOS], exercise_ids=())
        self._videos: list[VideoContent] = []
        self.questions: list[ExerciseContent] = []
        for video in contents.videos.values():
            if sentence := max(held_out_sentences(video), key=len, default=None):
                self._videos.append(_without(video, sentence))
                parsed = parse_text_exercise(sentence)
                self.questions.append(ExerciseContent(parsed.text, parsed.tokens, language=video.language))

    def gains(self, model: StoredModel, device: str) -> np.ndarray:
        """For each question, the NDCG@10 of its own video among the others."""
        encoder = Encoder(self._cache, model, device, self._context.progress, self._context.workers)
        videos, questions = encoder.videos(self._videos), encoder.exercises(self.questions)
        with self._cache.timed(STAGE, processed=1):
            by_question = encoder.model.score_videos(videos, questions).T
        if not np.isfinite(by_question).all():
            return np.zeros(len(by_question))
        qualities = (ranking_quality(scores, [own]) for own, scores in enumerate(by_question))
        return np.array([ndcg for ndcg, _, _ in qualities])


def _without(video: VideoContent, sentence: str) -> VideoContent:
    segments = [
        replace(
            each, text=each.text.replace(sentence, ""), sentences=[kept for kept in each.sentences if kept != sentence]
        )
        for each in video.segments
    ]
    return replace(video, segments=segments)
