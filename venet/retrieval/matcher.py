"""The one place where a question meets a video, so that one pair has one score everywhere.

    retrieve   the videos that are most similar to a question, by the model and BM25
    guided     the same with what the course says: its linked videos join, and its answer key replaces wrong options
    features   the best few passages of each of those videos, with what speaks for them
    rank       the reranker reads the best passages, and the clip model chooses and scores each video's best one
    cut        a clip is cut around that passage

A *similarity* is raw, on about the scale of a cosine. A *score* is calibrated to lie from 0 to 1, once, at the end.
Videos are named by their position. Every step takes many questions, so that each video is read once for all of them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import NamedTuple, Self, TypeVar

import numpy as np
from more_itertools import chunked, flatten, map_reduce, sliced

from venet.errors import VenetError
from venet.models.base import VIDEOS_PER_BLOCK, Encoding, Model
from venet.models.content import ExerciseContent
from venet.models.texts import for_reranker, question_vectors, stems_asked
from venet.neural.encoder import TextEncoder
from venet.neural.reranker import Pair, rerank
from venet.progress import Progress, ignore_progress
from venet.retrieval import ranker
from venet.retrieval.bm25 import Bm25Index, Bm25Queries, checksums
from venet.retrieval.clip_model import Contest, as_reranker_confirms, best_of_each_video, model_for
from venet.retrieval.cutting import Cutter, room_around
from venet.retrieval.features import Passage, VideoVectors, chance_cosine, video_vectors
from venet.retrieval.forward_index import ForwardIndex
from venet.retrieval.passages import PassageFinder
from venet.retrieval.reranking import rerank_margins, to_rerank, with_logits
from venet.retrieval.self_reports import has_content
from venet.retrieval.shortlist import SHORTLIST_VIDEOS, UNGUIDED, Guidance, Shortlist
from venet.retrieval.top_k import rounded
from venet.retrieval.transcript import Span, Transcripts
from venet.vectors import blocks, stacked

Result = TypeVar("Result")
_Exercises = Sequence[ExerciseContent]

EXERCISES_PER_BLOCK = 256
PASSAGES_PER_CLIP = 3
"""In a search of one video. Passages overlap, and several may end up in one clip."""
MOST_SIMILARITY = 10.0
"""A similarity is cut off at this distance from 0, which no cosine comes near."""
REPEATED_STEMS_SHARE = 0.5
"""Two passages that share so many of their stems are one explanation, as in a copy or a new cut of a video."""


class NotFiniteError(VenetError):
    """A model has given scores that are not numbers."""


@dataclass(frozen=True)
class Questions:
    """Some exercises, in the forms in which they are compared with whole videos."""

    encodings: Encoding
    bm25: Bm25Queries | None
    """None for a model that is not blended with BM25."""
    positions: np.ndarray
    """Which of the queries of `bm25` they are."""

    def __getitem__(self, chosen: np.ndarray) -> Self:
        return replace(self, encodings=self.encodings[chosen], positions=self.positions[chosen])


class Answer(NamedTuple):
    """The passage of one video that answers a question best, and what the reranker thought of that video's others."""

    exercise: ExerciseContent
    passage: Passage
    score: float
    rerank_margins: dict[Span, float]
    """For each passage that the reranker read, how far its logit lies above the lowest for this question."""
    within: Span | None = None
    """The lines that its clip may have, if not all."""


class Clip(NamedTuple):
    """The part of one video that answers a question best."""

    video: int
    span: Span
    score: float
    """The estimated chance that it teaches what was asked."""


class AskedVideos(NamedTuple):
    """A question, and the videos whose clips are wanted for it."""

    exercise: ExerciseContent
    guidance: Guidance
    videos: Sequence[int]


class Networks(NamedTuple):
    """The pretrained networks that find clips. Without them, clips are found by words alone."""

    video_encoder: TextEncoder | None = None
    question_encoder: TextEncoder | None = None
    """The same network. A lake may cache the two sides differently."""
    reranker_for: Callable[[str], str | None] = lambda language: None
    """The name of the cross-encoder for a question in some language."""
    device: str = "cpu"


class Matcher:
    """Scores the videos of one catalog for any question, and finds their clips.

    The costly work is in the methods under "Work in batches", which a lake overrides to cache it and to spread it.
    """

    def __init__(
        self,
        transcripts: Transcripts,
        model: Model,
        load_index: Callable[[], Bm25Index] | None = None,
        networks: Networks | None = None,
        progress: Progress = ignore_progress,
        max_clip_seconds: float | None = None,
    ) -> None:
        self.transcripts = transcripts
        self.max_clip_seconds = max_clip_seconds
        self.model = model
        self.networks = networks or Networks()
        self.progress = progress
        self._load_index = load_index or (lambda: Bm25Index.of(transcripts.all()))
        self._encoded_videos: dict[int, Encoding] = {}
        self._forward_indexes: dict[int, ForwardIndex] = {}
        self._last_vectors: dict[int, VideoVectors] = {}
        # A search needs these of its query at two steps.
        self._exercise_encodings = _remembering_last(self.encode_exercises)
        self._bm25_queries = _remembering_last(lambda exercises: Bm25Queries(self.index, exercises))

    @cached_property
    def index(self) -> Bm25Index:
        return self._load_index()

    @property
    def every_video(self) -> np.ndarray:
        return np.arange(len(self.transcripts.videos))

    # Whole videos and segments

    def questions(self, exercises: Sequence[ExerciseContent], blends: bool = True) -> Questions:
        """Only whole videos are blended with BM25, so a caller that scores just segments can do without the index."""
        bm25 = self._bm25_queries(exercises) if blends and self.model.blends_with_bm25 else None
        return Questions(self._exercise_encodings(exercises), bm25, np.arange(len(exercises)))

    def similarity_blocks(self, videos: np.ndarray, questions: Questions) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some of the videos at a time, with their similarities, shaped (those videos, questions)."""
        by_model = self.compare(self.video_encodings(videos.tolist()), questions.encodings)
        for some, similarities in zip(sliced(videos, VIDEOS_PER_BLOCK), by_model, strict=True):
            yield some, _blended(similarities, some, questions)

    def similarities(self, videos: np.ndarray, questions: Questions) -> np.ndarray:
        by_model = np.vstack(list(self.compare(self.video_encodings(videos.tolist()), questions.encodings)))
        return _blended(by_model, videos, questions)

    def calibrate(self, similarities: np.ndarray) -> np.ndarray:
        return rounded(self.model.calibrate(similarities).clip(0, 1))

    def scores(self, videos: np.ndarray, questions: Questions) -> np.ndarray:
        """The published score of each pair, shaped (videos, questions)."""
        return self.calibrate(self.similarities(videos, questions))

    def segment_scores(self, video: int, questions: Questions) -> np.ndarray:
        """Shaped (segments, questions)."""
        (encoding,) = self.video_encodings([video])
        return self.calibrate(_checked(self.model.segment_similarities(encoding, questions.encodings)))

    def video_encodings(self, videos: Sequence[int]) -> list[Encoding]:
        if missing := [video for video in videos if video not in self._encoded_videos]:
            self._encoded_videos.update(zip(missing, self.encode_videos(missing), strict=True))
        return [self._encoded_videos[video] for video in videos]

    def forward_indexes(self, videos: Sequence[int]) -> Mapping[int, ForwardIndex]:
        """Those of at least these videos."""
        if missing := [video for video in videos if video not in self._forward_indexes]:
            self._forward_indexes.update(zip(missing, self.index_videos(missing), strict=True))
        return self._forward_indexes

    # Clips

    def clips(self, shortlists: Sequence[Shortlist], count: int = SHORTLIST_VIDEOS) -> list[list[Clip]]:
        """For each question, a clip of each of the best videos of its shortlist, best first."""
        shortlists = self.guided(shortlists)
        passages = self.reranked(shortlists, self.features(shortlists))
        answers = [self.rank(shortlist, own)[:count] for shortlist, own in zip(shortlists, passages, strict=True)]
        spans = iter(self.cut(list(flatten(answers))))
        return [[Clip(each.passage.video, next(spans), each.score) for each in own] for own in answers]

    def clips_in_video(self, shortlist: Shortlist, count: int) -> list[Clip]:
        """Several clips of a shortlist's one video, best first. No two share a line."""
        (shortlist,) = self.guided([shortlist])
        (passages,) = self.reranked([shortlist], self.features([shortlist], PASSAGES_PER_CLIP * count))
        logits = model_for(passages[0].features).logits(passages)
        spans: dict[int, Span] = {}
        for position in np.argsort(-logits, kind="stable").tolist():
            passage = passages[position]
            room = room_around(passage.span, spans.values(), len(self.transcripts[passage.video]))
            if room and len(spans) < count:
                (spans[position],) = self.cut([Answer(shortlist.exercise, passage, 0.0, {}, room)])
        scored = self._scored(shortlist, passages, list(spans))
        return [Clip(passage.video, spans[passages.index(passage)], score) for passage, score in scored]

    def clips_of_videos(self, asked: Sequence[AskedVideos]) -> list[dict[int, tuple[Clip, float]]]:
        """For each question, the clip of each video that is asked for, and that pair's own score.

        Passages are ranked beside the others of their shortlist. A video that is not on it is judged by itself.
        """
        shortlists, wanted = [], []
        by_question = self._similarities_by_question([each.exercise for each in asked])
        for (exercise, guidance, videos), similarities in zip(asked, by_question, strict=True):
            shortlists.append(Shortlist.of(exercise, similarities, guidance, SHORTLIST_VIDEOS))
            wanted.append({video: float(similarities[video]) for video in videos})

        found: list[dict[int, Clip]] = [{} for _ in asked]
        listed = [asker for asker, own in enumerate(wanted) if own.keys() & set(shortlists[asker].videos)]
        for asker, clips in zip(listed, self.clips([shortlists[asker] for asker in listed]), strict=True):
            found[asker] = {clip.video: clip for clip in clips}
        outside = [(asker, video) for asker, own in enumerate(wanted) for video in own if video not in found[asker]]
        alone = [shortlists[asker].alone({video: wanted[asker][video]}) for asker, video in outside]
        for (asker, video), (clip,) in zip(outside, self.clips(alone), strict=True):
            found[asker][video] = clip
        return [
            {video: (clips[video], float(self.calibrate(np.array(similarity)))) for video, similarity in own.items()}
            for own, clips in zip(wanted, found, strict=True)
        ]

    def retrieve(
        self, exercises: Sequence[ExerciseContent], count: int = SHORTLIST_VIDEOS, guidance: Sequence[Guidance] = ()
    ) -> list[Shortlist]:
        """For each question, its most similar videos, best first. `guidance` has one for each, or is empty."""
        by_question = self._similarities_by_question(exercises)
        asked = zip(exercises, by_question, guidance or [UNGUIDED] * len(exercises), strict=True)
        return [Shortlist.of(*each, count) for each in asked]

    def guided(self, shortlists: Sequence[Shortlist]) -> list[Shortlist]:
        followed = list(shortlists)
        due = [asker for asker, shortlist in enumerate(shortlists) if shortlist.needs_similarities]
        if not due:
            return followed
        questions = self.questions([followed[asker].guidance.keyed or followed[asker].exercise for asker in due])
        self.video_encodings(sorted({video for asker in due for video in followed[asker].videos}))  # in one batch
        for row, asker in enumerate(due):
            videos, question = followed[asker].videos, questions[np.array([row])]
            by_model = self.model.video_similarities(self.video_encodings(videos), question.encodings)
            followed[asker] = followed[asker].guided(_blended(by_model, np.array(videos), question)[:, 0])
        return followed

    def features(
        self, shortlists: Sequence[Shortlist], per_video: int = ranker.PASSAGES_PER_VIDEO
    ) -> list[list[Passage]]:
        """For each question, the best few passages of each of its videos, best first."""
        if not shortlists:
            return []
        exercises = [shortlist.exercise for shortlist in shortlists]
        finder = PassageFinder(
            shortlists,
            self._bm25_queries(exercises),
            self._question_vectors(exercises),
            self._chance_cosine,
            per_video,
        )
        encodings = self._exercise_encodings(exercises) if self.model.has_known_scale else None
        if encodings is not None:
            self.video_encodings(finder.videos)  # in one batch
        indexes = self.forward_indexes(finder.videos)
        for video, vectors in self._with_vectors(finder.videos, "finding passages"):
            subjects = None
            if encodings is not None:
                (subjects,) = self.model.video_similarities(
                    self.video_encodings([video]), encodings[finder.askers[video]]
                )
            finder.read(video, indexes[video], vectors, subjects)
        return [ranker.best_first(passages) for passages in finder.found]

    def reranked(self, shortlists: Sequence[Shortlist], passages: Sequence[list[Passage]]) -> list[list[Passage]]:
        """The same passages, with what the reranker makes of each question's first few."""
        waiting: dict[str, list[Pair]] = defaultdict(list)
        for shortlist, own in zip(shortlists, passages, strict=True):
            if reranker := self.networks.reranker_for(shortlist.exercise.language):
                asked = for_reranker(shortlist.exercise)
                waiting[reranker] += [(asked, self._text_of(passage)) for passage in to_rerank(own)]
        logits = {reranker: iter(self.rerank(reranker, pairs)) for reranker, pairs in waiting.items()}

        read = []
        for shortlist, own in zip(shortlists, passages, strict=True):
            reranker = self.networks.reranker_for(shortlist.exercise.language)
            read.append(with_logits(own, list(islice(logits[reranker], len(to_rerank(own))))) if reranker else own)
        return read

    def rank(self, shortlist: Shortlist, passages: list[Passage]) -> list[Answer]:
        """The best passage of each of a question's videos, best first."""
        logits = model_for(passages[0].features).logits(passages)
        margins = rerank_margins(passages)
        return [
            Answer(shortlist.exercise, passage, score, margins[passage.video])
            for passage, score in self._scored(shortlist, passages, best_of_each_video(passages, logits))
        ]

    def rivals(self, passages: Sequence[Passage]) -> np.ndarray:
        """For each passage, whether it says something else than the first."""
        indexes = self.forward_indexes([each.video for each in passages])
        first, *others = (indexes[each.video].distinct_stems(each.span) for each in passages)
        return np.array([False, *(len(first & own) <= REPEATED_STEMS_SHARE * len(first | own) for own in others)])

    # Work in batches

    def encode_videos(self, videos: Sequence[int]) -> list[Encoding]:
        encodings: list[Encoding] = []
        for some in sliced(videos, VIDEOS_PER_BLOCK):
            encodings += self.model.encode_videos([self.transcripts.videos[video] for video in some])
            self.progress("encoding videos", len(encodings), len(videos))
        return encodings

    def encode_exercises(self, exercises: Sequence[ExerciseContent]) -> Encoding:
        return stacked([self.model.encode_exercises(some) for some in sliced(exercises, EXERCISES_PER_BLOCK)])

    def index_videos(self, videos: Sequence[int]) -> Iterable[ForwardIndex]:
        for video, vectors in self._with_vectors(videos, "indexing videos"):
            yield ForwardIndex.of(self.transcripts[video], vectors.lines if vectors else None)

    def compare(self, videos: Sequence[Encoding], exercises: Encoding) -> Iterable[np.ndarray]:
        """The model's own similarities, for `VIDEOS_PER_BLOCK` videos at a time."""
        return (self.model.video_similarities(some, exercises) for some in sliced(videos, VIDEOS_PER_BLOCK))

    def rerank(self, reranker: str, pairs: Sequence[Pair]) -> list[float]:
        return rerank(reranker, self.networks.device, pairs)

    def cut(self, answers: Sequence[Answer]) -> list[Span]:
        """The clip around each passage."""
        exercises = {answer.exercise.key: answer.exercise for answer in answers}
        stems = {key: checksums(dict.fromkeys(stems_asked(exercise))) for key, exercise in exercises.items()}
        vectors = self._question_vectors(list(exercises.values())) if answers else None
        vector_of = {} if vectors is None else dict(zip(exercises, vectors, strict=True))
        by_video = map_reduce(range(len(answers)), lambda position: answers[position].passage.video)
        indexes = self.forward_indexes(sorted(by_video))
        spans = {}
        for video, own_vectors in self._with_vectors(sorted(by_video), "cutting clips"):
            line_vectors = own_vectors.lines if own_vectors else None
            cutter = Cutter(self.transcripts[video], indexes[video], line_vectors, self.max_clip_seconds)
            for position in by_video[video]:
                exercise, passage, _, margins, within = answers[position]
                question = stems[exercise.key], vector_of.get(exercise.key)
                spans[position] = cutter.cut(passage.span, *question, margins, within)
        return [spans[position] for position in range(len(answers))]

    def _scored(self, shortlist: Shortlist, passages: list[Passage], chosen: list[int]) -> list[tuple[Passage, float]]:
        """The chosen passages, which come best first, in their final order."""
        model, best = model_for(passages[0].features), [passages[position] for position in chosen]
        contest = Contest.of(passages, model.order, chosen, self.rivals(best))
        may_be_strong = shortlist.has_best_video and has_content(shortlist.exercise)
        ranked = model.ranked(contest) if may_be_strong else model.ranked_outsiders(contest)
        if shortlist.exercise.is_translated:
            ranked = as_reranker_confirms(ranked, contest.features)
        return [(best[position], score) for position, score in ranked]

    def _similarities_by_question(self, exercises: Sequence[ExerciseContent]) -> Iterator[np.ndarray]:
        for some in blocks(len(exercises)):
            yield from self.similarities(self.every_video, self.questions(exercises[some])).T

    def _question_vectors(self, exercises: Sequence[ExerciseContent]) -> np.ndarray | None:
        return question_vectors(self.networks.question_encoder, exercises) if self.networks.question_encoder else None

    def _with_vectors(self, videos: Sequence[int], label: str) -> Iterator[tuple[int, VideoVectors | None]]:
        """Only a block of videos has its vectors in memory at a time."""
        done_count = 0
        for some in chunked(videos, VIDEOS_PER_BLOCK):
            # A search cuts its clips from the very videos in which it has just found passages.
            if (encoder := self.networks.video_encoder) and not self._last_vectors.keys() >= set(some):
                vectors = video_vectors(encoder, [self.transcripts[video] for video in some])
                self._last_vectors = dict(zip(some, vectors, strict=True))
            yield from zip(some, [*map(self._last_vectors.get, some)], strict=True)
            done_count += len(some)
            self.progress(label, done_count, len(videos))

    def _text_of(self, passage: Passage) -> str:
        return self.transcripts[passage.video].passage_text(passage.span)

    @cached_property
    def _chance_cosine(self) -> float:
        return chance_cosine(self.networks.question_encoder) if self.networks.question_encoder else 0.0


def _remembering_last(work: Callable[[_Exercises], Result]) -> Callable[[_Exercises], Result]:
    last: dict[tuple[str, ...], Result] = {}

    def remembered(exercises: _Exercises) -> Result:
        keys = tuple(exercise.key for exercise in exercises)
        if (result := last.get(keys)) is None:
            last.clear()
            result = last[keys] = work(exercises)
        return result

    return remembered


def _blended(by_model: np.ndarray, videos: np.ndarray, questions: Questions) -> np.ndarray:
    """A model's similarities with BM25, if it takes that."""
    if not (bm25 := questions.bm25):
        return _checked(by_model)
    weights = ranker.passage_weights(bm25.stem_counts[questions.positions], bm25.passages_per_video)
    is_sought = weights >= ranker.LEAST_PASSAGE_WEIGHT
    by_passage = np.zeros((len(videos), len(weights)), np.float32)
    by_passage[:, is_sought] = bm25.in_best_passages(videos, questions.positions[is_sought])
    return _checked(ranker.blend(by_model, by_passage, bm25.in_whole_videos(videos, questions.positions), weights))


def _checked(similarities: np.ndarray) -> np.ndarray:
    if not np.isfinite(similarities).all():
        raise NotFiniteError(
            "The model gave scores that are not numbers. Train it again with `venet refresh --retrain`."
        )
    return rounded(similarities.clip(-MOST_SIMILARITY, MOST_SIMILARITY))
