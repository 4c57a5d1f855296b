"""The matcher of a snapshot. Scoring, clips, the gate, search and `venet match` all get theirs here."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from more_itertools import map_reduce

from storage.cache import name_in_course
from storage.manifest import NO_COURSE, Manifest, Reading
from tasks.catalog.catalog import Catalog
from tasks.catalog.languages import is_english
from tasks.matching.cached_encoder import CachedEncoder, video_inputs
from tasks.matching.guide import Guide
from tasks.matching.stored_model import CachedModel
from tasks.matching.word_index import load_word_index
from tasks.runtime.stage_cache import Stage, StageCache, in_order
from tasks.runtime.workers import StageContext
from venet.models.base import Encoding, Model
from venet.models.content import ExerciseContent
from venet.models.untrained import UntrainedModel
from venet.neural.pretrained import MULTILINGUAL_ENCODER, MULTILINGUAL_RERANKER, RERANKER
from venet.neural.reranker import Pair, RerankerError, rerank
from venet.retrieval.bm25 import Bm25Index
from venet.retrieval.calibration import Calibration
from venet.retrieval.clip_model import MODELS_NAME
from venet.retrieval.forward_index import ForwardIndex
from venet.retrieval.matcher import VIDEOS_PER_BLOCK, Answer, AskedVideos, Clip, Matcher, Networks
from venet.retrieval.shortlist import SHORTLIST_VIDEOS, Shortlist
from venet.retrieval.transcript import Span, Transcripts
from venet.retrieval.vocabulary import Vocabulary
from venet.text.languages import ENGLISH

LOGITS = Stage("reranker logits", version=1, result_type=float)
FORWARD_INDEXES = Stage("forward indexes", version=1, result_type=bytes)
CUTS = Stage("cuts", version=4, result_type=Span)
ANSWERS = Stage("answers", version=5, result_type=list[Clip])
"""A question's clips. Each names its video by its position on the shortlist, which outlasts changes of the catalog."""
PAIRS_PER_JOB = 512
RESULTS_PER_PACK = 20_000


class ClipRow(NamedTuple):
    """A clip as the tables show it. Its segment is the one that holds its middle."""

    video_id: str
    segment_index: int
    start_seconds: float
    end_seconds: float
    score: float
    text: str


class SnapshotMatcher(Matcher):
    """A snapshot's matcher, whose costly work is cached in the lake and handed to the run's workers.

    A reranker that cannot be loaded fails a run. A search does without it, and says so in `notices`.
    """

    def __init__(
        self,
        context: StageContext,
        manifest: Manifest,
        catalog: Catalog,
        device: str,
        cache: StageCache,
        transcripts: Transcripts | None = None,
        stores_questions: bool = True,
        course: str = NO_COURSE,
    ) -> None:
        """A search does not store what it is asked. With `transcripts`, those stand in for the catalog's videos."""
        self.catalog = catalog
        self.reading = manifest.reading or _reading_by_default(manifest)
        self.cache = cache
        self.guide = Guide(catalog, manifest, lambda: self.vocabulary)
        self.unloadable: dict[str, RerankerError] = {}
        self._context = context
        self._answers = ANSWERS._replace(name=name_in_course(ANSWERS.name, course))
        """Each course has its own, so that it can free those that it no longer needs."""
        self._question_cache = self.cache if stores_questions else StageCache(context.lake, is_read_only=True)

        name = self.reading.encoder
        networks = Networks(
            video_encoder=CachedEncoder(name, device, self.cache) if name else None,
            question_encoder=CachedEncoder(name, device, self._question_cache) if name else None,
            reranker_for=self._reranker_for,
            device=device,
        )
        self._stored = manifest.model and CachedModel(context, manifest.model, device, self._question_cache)
        super().__init__(
            transcripts or catalog.transcripts,
            self._stored.load() if self._stored else UntrainedModel(networks.video_encoder, networks.question_encoder),
            load_index=None if transcripts else lambda: self._words[0],
            networks=networks,
            progress=context.progress,
            max_clip_seconds=self.reading.max_clip_seconds,
        )

    @property
    def vocabulary(self) -> Vocabulary:
        return self._words[1]

    @property
    def notices(self) -> list[str]:
        return [
            f"Clips were chosen without a reranker, so they are less sure. {error}"
            for error in self.unloadable.values()
        ]

    def clips(self, shortlists: Sequence[Shortlist], count: int = SHORTLIST_VIDEOS) -> list[list[Clip]]:
        while True:
            known_faults = len(self.unloadable)
            try:
                return self._cached_clips(shortlists, count)
            except RerankerError:
                if not self._question_cache.is_read_only:
                    raise
                assert len(self.unloadable) > known_faults

    def clips_of_pairs(self, pairs: Sequence[tuple[str, str]]) -> list[tuple[Clip, float]]:
        """For each video's id and exercise's id, the clip and the pair's own score."""
        catalog = self.catalog
        positions = [(catalog.video_positions[video], catalog.exercise_positions[other]) for video, other in pairs]
        videos = map_reduce(positions, lambda pair: pair[1], lambda pair: pair[0])
        asked = [AskedVideos(catalog.exercises[each], self.guide.for_exercise(each), videos[each]) for each in videos]
        found = dict(zip(videos, self.clips_of_videos(asked), strict=True))
        scored = (found[exercise][video] for video, exercise in positions)
        return [(self._calibrated(clip), score) for clip, score in scored]

    def _calibrated(self, clip: Clip) -> Clip:
        line = self.reading.calibration
        return clip._replace(score=float(Calibration(*line).applied(np.array(clip.score)))) if line else clip

    def describe(self, clip: Clip) -> ClipRow:
        """One sentence or one silent board can be longer than a clip may be, and is then cut short."""
        transcript = self.transcripts[clip.video]
        start, end = transcript.seconds(clip.span)
        end = min(end, start + (self.max_clip_seconds or np.inf))
        segment_index = self.catalog.videos[clip.video].segment_at((start + end) / 2)
        video_id = self.catalog.video_ids[clip.video]
        return ClipRow(video_id, segment_index, start, end, clip.score, transcript.clip_text(clip.span))

    def fingerprint(self, shortlist: Shortlist) -> str:
        """A key of all that the rows of its clips depend on."""
        video_ids = [self.catalog.video_ids[video] for video in shortlist.videos]
        return self._answers.key([*self._answer_inputs(SHORTLIST_VIDEOS, shortlist), video_ids])

    def free_other_answers(self, shortlists: Collection[Shortlist]) -> None:
        """Each change of a shortlist leaves clips in the cache that no night will ask for again."""
        self.cache.keep_only(self._answers, shortlists, partial(self._answer_inputs, SHORTLIST_VIDEOS))

    def encode_videos(self, videos: Sequence[int]) -> list[Encoding]:
        if not self._stored:
            return super().encode_videos(videos)
        return self._stored.videos([self.transcripts.videos[video] for video in videos], self.cache)

    def encode_exercises(self, exercises: Sequence[ExerciseContent]) -> Encoding:
        if not self._stored:
            return super().encode_exercises(exercises)
        return self._stored.exercises(exercises, self._question_cache)

    def index_videos(self, videos: Sequence[int]) -> Iterable[ForwardIndex]:
        index_videos = super().index_videos

        def compute(missing: list[int]) -> Iterator[bytes]:
            return map(ForwardIndex.to_bytes, index_videos(missing))

        def inputs_of(video: int) -> list[str | None]:
            return video_inputs(self.reading.encoder, self.transcripts.videos[video])

        found = self._question_cache.many(FORWARD_INDEXES, videos, inputs_of, compute, RESULTS_PER_PACK)
        return map(ForwardIndex.from_bytes, in_order(found))

    def compare(self, videos: Sequence[Encoding], exercises: Encoding) -> Iterator[np.ndarray]:
        workers = self._context.workers
        if not self._stored:
            yield from super().compare(videos, exercises)
            return
        with workers.shared(exercises) as shared_exercises:
            job = partial(_compare_block, self._stored.load, shared_exercises)
            yield from workers.in_blocks("score videos", job, videos, VIDEOS_PER_BLOCK)

    def rerank(self, reranker: str, pairs: Sequence[Pair]) -> list[float]:
        compute = partial(self._rerank, reranker)
        return in_order(self._question_cache.many(LOGITS, pairs, lambda pair: [reranker, pair], compute, PAIRS_PER_JOB))

    def cut(self, answers: Sequence[Answer]) -> list[Span]:
        return in_order(self._question_cache.many(CUTS, answers, self._cut_inputs, super().cut, RESULTS_PER_PACK))

    def _cached_clips(self, shortlists: Sequence[Shortlist], count: int) -> list[list[Clip]]:
        find_clips = super().clips

        def find(missing: list[Shortlist]) -> Iterator[list[Clip]]:
            for shortlist, clips in zip(missing, find_clips(missing, count), strict=True):
                videos = shortlist.videos
                yield [clip._replace(video=videos.index(clip.video)) for clip in clips]

        inputs_of = partial(self._answer_inputs, count)
        found = in_order(self._question_cache.many(self._answers, shortlists, inputs_of, find, RESULTS_PER_PACK))
        videos_by_question = (shortlist.videos for shortlist in shortlists)
        return [
            [clip._replace(video=videos[clip.video]) for clip in clips]
            for videos, clips in zip(videos_by_question, found, strict=True)
        ]

    def _answer_inputs(self, count: int, shortlist: Shortlist) -> list[Any]:
        exercise, guidance = shortlist.exercise, shortlist.guidance
        contents, linked, near = self.transcripts.videos, guidance.linked, guidance.near
        videos = [
            (contents[each].key, shortlist.similarities.get(each), each in linked, each in near)
            for each in shortlist.videos
        ]
        questions = [exercise.key, guidance.keyed and guidance.keyed.key]
        networks = [self.reading.encoder, self._reranker_for(exercise.language)]
        rules = [MODELS_NAME, CUTS.version, self.max_clip_seconds]
        return [questions, videos, shortlist.best_similarity, count, networks, self.index.counts_name, rules]

    def _cut_inputs(self, answer: Answer) -> list[Any]:
        video = self.transcripts.videos[answer.passage.video]
        return [
            answer.exercise.key,
            video.key,
            answer.passage.span,
            [*answer.rerank_margins.items()],
            self.reading.encoder,
            self.max_clip_seconds,
            *([answer.within] if answer.within else []),
        ]

    def _rerank(self, reranker: str, pairs: Sequence[Pair]) -> Iterator[float]:
        job = partial(rerank, reranker, self.networks.device)
        done_count = 0
        try:
            for logits in self._context.workers.in_blocks("rerank", job, pairs, PAIRS_PER_JOB):
                done_count += len(logits)
                self.progress("reranking", done_count, len(pairs))
                yield from logits
        except RerankerError as error:
            self.unloadable[reranker] = error
            raise

    def _reranker_for(self, question_language: str) -> str | None:
        is_all_english = is_english(question_language, *self.reading.video_languages)
        name = self.reading.reranker if is_all_english else self.reading.multilingual_reranker
        return None if name in self.unloadable else name

    @cached_property
    def _words(self) -> tuple[Bm25Index, Vocabulary]:
        return load_word_index(self.catalog, self.reading)


def _compare_block(
    load_model: Callable[[], Model], exercises: Callable[[], Encoding], videos: Sequence[Encoding]
) -> np.ndarray:
    return load_model().video_similarities(videos, exercises())


def _reading_by_default(manifest: Manifest) -> Reading:
    """For a snapshot whose texts were never read. Encoding its sentences would take as long as a first refresh."""
    has_networks = manifest.chosen_model != "tfidf"
    return Reading(
        made_from=[],
        index="",
        video_languages=[ENGLISH],
        question_languages=[],
        encoder=None,
        translator=MULTILINGUAL_ENCODER if has_networks else None,
        reranker=RERANKER if has_networks else None,
        multilingual_reranker=MULTILINGUAL_RERANKER if has_networks else None,
    )
