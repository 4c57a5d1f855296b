"""Measuring a stored model before it is used, by the very scores that it would publish."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from storage.manifest import Manifest, StoredModel
from tasks.catalog.catalog import Catalog
from tasks.matching.snapshot_matcher import SnapshotMatcher
from tasks.runtime.stage_cache import StageCache
from tasks.runtime.workers import StageContext
from tasks.training.record import MAX_VALIDATION_VIDEOS, CourseLinks, in_lasting_order
from venet.exercises.parsing import parse_text_exercise
from venet.metrics import ranking_quality
from venet.models.content import ExerciseContent, VideoContent
from venet.models.texts import held_out_sentences
from venet.retrieval.matcher import NotFiniteError
from venet.retrieval.transcript import Transcripts
from venet.vectors import averaging

STAGE = "validate"
LEAST_SENTENCE_PAIRS = 10


class Gate:
    """Measures models on one draft. A model whose scores are not numbers gets 0."""

    def __init__(self, context: StageContext, manifest: Manifest, device: str, cache: StageCache) -> None:
        self._context = context
        self._manifest = manifest
        self._device = device
        self._cache = cache
        self._catalog = Catalog.for_run(context.lake, manifest.tables)

    def ndcg_on_links(self, model: StoredModel, course: CourseLinks, video_ids: Sequence[str]) -> float:
        """The mean NDCG@10 of all skills for each of these linked videos."""
        catalog = self._catalog
        linked_skills = defaultdict(set)
        for video_id, skill_id, _ in course.links:
            linked_skills[video_id].add(catalog.skills.positions[skill_id])

        videos = np.array([catalog.video_positions[video_id] for video_id in video_ids])
        scores = self.scores(model, videos, catalog.exercises)
        if scores is None:
            return 0.0
        by_skill = scores @ averaging(catalog.skills.of_exercise)
        qualities = map(ranking_quality, by_skill, (sorted(linked_skills[video_id]) for video_id in video_ids))
        return round(float(np.mean([ndcg for ndcg, _, _ in qualities])), 4)

    def sentence_pairs(self) -> list[tuple[VideoContent, ExerciseContent]]:
        """For a course without links: a sentence is taken out of a video, and asked as a question.

        No training uses these sentences as questions.
        """
        pairs = []
        for video_id in in_lasting_order(self._catalog.video_ids)[:MAX_VALIDATION_VIDEOS]:
            video = self._catalog.videos[self._catalog.video_positions[video_id]]
            if sentence := max(held_out_sentences(video), key=len, default=None):
                parsed = parse_text_exercise(sentence)
                question = ExerciseContent(parsed.text, parsed.tokens, language=video.language)
                pairs.append((_without(video, sentence), question))
        return pairs

    def ndcgs_on_sentences(
        self, model: StoredModel, pairs: Sequence[tuple[VideoContent, ExerciseContent]]
    ) -> np.ndarray:
        """For each question, the NDCG@10 of its own video among the others."""
        videos, questions = zip(*pairs, strict=True)
        scores = self.scores(model, np.arange(len(videos)), questions, Transcripts(videos))
        if scores is None:
            return np.zeros(len(pairs))
        qualities = (ranking_quality(own_scores, [own]) for own, own_scores in enumerate(scores.T))
        return np.array([ndcg for ndcg, _, _ in qualities])

    def scores(
        self,
        model: StoredModel,
        videos: np.ndarray,
        exercises: Sequence[ExerciseContent],
        transcripts: Transcripts | None = None,
    ) -> np.ndarray | None:
        """Shaped (videos, exercises). The videos are the catalog's, unless `transcripts` has others."""
        manifest = self._manifest.model_copy(update={"model": model})
        matcher = SnapshotMatcher(self._context, manifest, self._catalog, self._device, self._cache, transcripts)
        questions = matcher.questions(exercises)
        matcher.video_encodings(videos.tolist())  # so that only the comparison is timed here
        try:
            with self._cache.timed(STAGE, processed=1):
                return matcher.scores(videos, questions)
        except NotFiniteError:
            return None


def _without(video: VideoContent, sentence: str) -> VideoContent:
    segments = []
    for segment in video.segments:
        others = [each for each in segment.sentences if each.text != sentence]
        segments.append(replace(segment, text=segment.text.replace(sentence, ""), sentences=others))
    return replace(video, segments=segments)
