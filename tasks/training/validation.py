"""Measuring stored models on the same linked videos."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from storage.manifest import StoredModel, TableFiles
from tasks.runtime.stage_cache import StageCache
from tasks.runtime.workers import Workers
from tasks.training.contents import load_contents
from tasks.training.encoder import Encoder
from tasks.training.record import CourseLinks
from venet.evaluation.metrics import ranking_quality
from venet.progress import Progress

STAGE = "validate"


class Validation:
    """Some linked videos, and every exercise to rank for them."""

    def __init__(self, cache: StageCache, tables: TableFiles, course: CourseLinks, video_ids: Sequence[str]) -> None:
        self._cache, self._contents = cache, load_contents(cache.lake, tables, video_ids)
        skill_ids, self._mean_by_skill = self._contents.skill_means()
        places = {skill_id: place for place, skill_id in enumerate(skill_ids)}
        self._linked = defaultdict(set)
        for video_id, skill_id, _ in course.links:
            self._linked[video_id].add(places[skill_id])

    def ndcg(self, model: StoredModel, device: str, progress: Progress, workers: Workers) -> float:
        """NDCG@10 of all skills for a video. A model whose scores are not numbers gets 0."""
        encoder, contents = Encoder(self._cache, model, device, progress, workers), self._contents
        videos = encoder.videos(list(contents.videos.values()))
        exercises = encoder.exercises(list(contents.exercises.values()))
        with self._cache.timed(STAGE, processed=1):
            scores = encoder.model.score_videos(videos, exercises) @ self._mean_by_skill
            linked = (sorted(self._linked[video_id]) for video_id in contents.videos)
            gains = [ndcg for ndcg, _, _ in map(ranking_quality, scores, linked)]
        return round(float(np.mean(gains)), 4) if np.isfinite(scores).all() else 0.0
