"""Finding the clips and the exercises that fit a new question."""

from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
from more_itertools import unique_everseen

from storage.damage import explaining_damage
from storage.lake import Lake
from storage.parquet import read_table
from storage.query import connect
from storage.snapshots import read_snapshot
from tasks.queries.asked_exercise import AskedExercises
from tasks.queries.typed_query import in_videos_words, parse_query
from tasks.runtime.stage_cache import StageCache
from tasks.scoring.clips import segment_of
from tasks.scoring.finding import Finding
from tasks.scoring.score import TOP
from tasks.training.contents import ItemContents, load_contents
from tasks.training.encoder import Encoder
from venet.errors import CallError
from venet.models import model_class
from venet.models.base import Encoding, ModelSettings
from venet.models.blend import blend
from venet.models.content import ExerciseContent, SegmentContent, VideoContent
from venet.models.texts import for_encoder
from venet.progress import ignore_progress
from venet.ranking import rounded
from venet.retrieval.evidence import STRONG_SCORE
from venet.retrieval.finder import Clip
from venet.retrieval.inquiry import Question
from venet.retrieval.questions import stems_asked
from venet.retrieval.word_index import WordMatcher
from venet.vectors import blocks

_URLS_AT = "SELECT url_at(url, seconds) FROM (SELECT unnest(?::TEXT[]) AS url, unnest(?::DOUBLE[]) AS seconds)"
_VIDEO_DETAILS = """
    SELECT video_id, title, video_urls.url, has_estimated_times, original_video_id
    FROM videos JOIN video_urls USING (video_id) LEFT JOIN video_copies USING (video_id)
"""


class Moment(NamedTuple):
    """A clip, without its flags."""

    video_id: str
    title: str
    start_seconds: float
    end_seconds: float
    score: float
    url: str | None
    segment_index: int
    said: str


class FoundClip(NamedTuple):
    """The part of one video that answers a query best."""

    video_id: str
    title: str
    start_seconds: float
    end_seconds: float
    score: float
    url: str | None
    segment_index: int
    said: str
    is_strong: bool
    has_estimated_times: bool

    @property
    def verdict(self) -> str | None:
        """It is right if the query is one of the lake's exercises, and a reviewer has marked this video so."""
        return None


class _RightClip(FoundClip):
    """A found clip that a reviewer has marked right."""

    @property
    def verdict(self) -> str:
        return "right"


class FoundExercise(NamedTuple):
    """An exercise that is like a query."""

    exercise_id: str
    skill_id: str
    title: str
    text: str
    score: float
    url: str | None


class _VideoDetails(NamedTuple):
    """What a found clip shows of its video."""

    title: str
    url: str | None
    has_estimated_times: bool
    original_video_id: str | None


class _VideoScores(NamedTuple):
    """How well each video fits a query."""

    scores: np.ndarray
    """0 for a video that has nothing to offer."""
    closeness: np.ndarray
    """The same on the scale of a cosine, which the clip finder takes."""


class Search:
    """Searches one snapshot: by default the current one. Its first query loads the stored vectors and words."""

    def __init__(self, lake: str | Path = "lake", device: str = "auto", snapshot_id: str | None = None) -> None:
        self.notices: list[str] = []
        """What a user should know about the last query, such as that it was respelled."""
        self._lake, self._device = Lake(lake), device
        self._manifest = read_snapshot(self._lake, snapshot_id) if snapshot_id else self._lake.manifest()
        self._item_encoder = self._query_model = None
        if stored := self._manifest.model:
            self._item_encoder = Encoder(StageCache(self._lake), stored, device, ignore_progress)
            # This copy has no cache, so a query leaves nothing in the lake.
            self._query_model = model_class(stored.name).load(
                self._lake.root / stored.path, ModelSettings(device=device)
            )

    def clips(self, text: str, top: int = 10) -> list[FoundClip]:
        """The best clip of each of the best videos, as the view `clips` would have them for this question.

        If the text is an exercise's id or its wording, the reviewers' verdicts on that exercise hold.
        """
        verdicts, question = self._asked.verdicts(text), self._asked.text_of(text)
        marked = {*verdicts.right, *verdicts.wrong}
        found = [clip for clip in self._found(question or text, top + len(marked)) if clip.video_id not in marked]
        marked_lessons = {self._lesson_of(video_id) for video_id in marked}
        found.sort(key=lambda clip: self._lesson_of(clip.video_id) in marked_lessons)
        if question:
            self.notices.append(f"{text.strip()} is an exercise's id, so its question was searched for.")
        if verdicts.wrong:
            self.notices.append(f"{len(verdicts.wrong):,} video(s) that are marked wrong for it were left out.")
        return [*map(_RightClip._make, verdicts.right.values()), *found][: max(top, 0)]

    def _found(self, text: str, top: int) -> list[FoundClip]:
        query, video_ids = self._read(text), self._finding.scripts.video_ids
        videos = self._score_videos(query)
        candidates = _best_positions(videos.scores, max(top, TOP))
        if not candidates:
            return []
        closeness = {video: float(videos.closeness[video]) for video in candidates}
        copy_count = len(candidates) - len({self._lesson_of(video_ids[video]) for video in candidates})
        question = Question(query, closeness, videos.closeness.max(), clip_count=max(top, 0) + copy_count)
        (clips,) = self._finding.clips([question])
        self.notices += self._finding.notices
        distinct = list(unique_everseen(clips, key=lambda clip: self._lesson_of(video_ids[clip.video])))
        copies = [clip for clip in clips if clip not in distinct]
        return self._with_details([*distinct, *copies][: max(top, 0)])

    def moments(self, text: str, top: int = 10) -> list[Moment]:
        return [Moment._make(getattr(clip, name) for name in Moment._fields) for clip in self.clips(text, top)]

    def exercises(self, text: str, top: int = 10) -> list[FoundExercise]:
        """The text is scored as a video with that title, in which just that is said."""
        if self._query_model is None:
            raise CallError(
                f"The lake {self._lake.root} has no model to find exercises with, since it lacks videos or exercises. "
                "Refresh a source that has both."
            )
        as_video = self._query_model.encode_videos([_as_video(self._read(text))])
        (scores,) = rounded(self._query_model.score_videos(as_video, self._encoded_exercises))
        best = _best_positions(scores, top)
        rows = self._exercise_details.take(np.array(best, int)).to_pylist()
        return [FoundExercise(**row, score=float(scores[place])) for row, place in zip(rows, best, strict=True)]

    def _lesson_of(self, video_id: str) -> str:
        """The same for all copies of a video."""
        return self._video_details[video_id].original_video_id or video_id

    def _read(self, text: str) -> ExerciseContent:
        query, finding = parse_query(text), self._finding
        cache = StageCache(self._lake)
        query, self.notices = in_videos_words(query, finding.vocabulary, finding.reading, self._device, cache)
        return query

    def _score_videos(self, query: ExerciseContent) -> _VideoScores:
        """By the lake's model. A lake without exercises has none, and goes by the encoder's cosines and the words."""
        video_count, model, meanings = len(self._contents.videos), self._query_model, self._finding.meanings
        words = WordMatcher(self._finding.index, [stems_asked(query)]).videos(0, video_count)
        if model:
            by_meaning = model.score_videos(self._encoded_videos, model.encode_exercises([query]))
            scores = rounded(model._with_words(by_meaning, words)).ravel()
            return _VideoScores(scores, model._closeness(scores.astype(np.float32)))
        cosines = self._video_vectors @ meanings.of_questions([query]).T if meanings else np.zeros((video_count, 1))
        closeness = blend(cosines, words).ravel()
        return _VideoScores(closeness, closeness)

    def _with_details(self, clips: list[Clip]) -> list[FoundClip]:
        video_ids = [self._finding.scripts.video_ids[clip.video] for clip in clips]
        videos = [self._video_details[video_id] for video_id in video_ids]
        addresses, starts = [video.url for video in videos], [clip.start_seconds for clip in clips]
        urls = self._database.execute(_URLS_AT, [addresses, starts]).fetchall()
        return [
            FoundClip(
                video_id=video_id,
                title=video.title,
                start_seconds=clip.start_seconds,
                end_seconds=clip.end_seconds,
                score=clip.score,
                url=url,
                segment_index=segment_of(clip, self._contents.segment_times[video_id]),
                said=clip.text,
                is_strong=clip.score >= STRONG_SCORE,
                has_estimated_times=video.has_estimated_times,
            )
            for clip, video_id, video, (url,) in zip(clips, video_ids, videos, urls, strict=True)
        ]

    @cached_property
    def _contents(self) -> ItemContents:
        contents = load_contents(self._lake, self._manifest.tables, exercise_ids=())
        if not contents.videos:
            raise CallError(f"The lake {self._lake.root} has no videos to search. Refresh a source that has some.")
        return contents

    @cached_property
    def _finding(self) -> Finding:
        return Finding(self._lake, self._manifest, self._contents, self._device, caches_questions=False)

    @cached_property
    def _database(self) -> duckdb.DuckDBPyConnection:
        return connect(self._lake, self._manifest.snapshot_id)

    @cached_property
    def _asked(self) -> AskedExercises:
        with explaining_damage(self._lake, self._manifest):
            return AskedExercises(self._database)

    @cached_property
    def _encoded_videos(self) -> list[Encoding]:
        assert self._item_encoder is not None
        return self._item_encoder.videos(list(self._contents.videos.values()))

    @cached_property
    def _video_vectors(self) -> np.ndarray:
        scripts, meanings = self._finding.scripts, self._finding.meanings
        assert meanings is not None
        return np.vstack([meanings.of_videos(scripts[rows]) for rows in blocks(len(scripts))])

    @cached_property
    def _video_details(self) -> dict[str, _VideoDetails]:
        with explaining_damage(self._lake, self._manifest):
            rows = self._database.execute(_VIDEO_DETAILS).fetchall()
        return {video_id: _VideoDetails(*details) for video_id, *details in rows}

    @cached_property
    def _encoded_exercises(self) -> Encoding:
        assert self._item_encoder is not None
        exercises = load_contents(self._lake, self._manifest.tables, video_ids=()).exercises
        return self._item_encoder.exercises(list(exercises.values()))

    @cached_property
    def _exercise_details(self) -> pa.Table:
        """In the order of their encodings."""
        columns = [name for name in FoundExercise._fields if name != "score"]
        return read_table(self._lake, self._manifest.tables["exercises"], columns).sort_by("exercise_id")


def _as_video(query: ExerciseContent) -> VideoContent:
    said, restated = for_encoder(query).text, query.restated
    language = restated.language if restated and restated.is_for_encoder else query.language
    return VideoContent([SegmentContent(said)], title=said, language=language)


def _best_positions(scores: np.ndarray, count: int) -> list[int]:
    """Best first, without those that score 0. A tie goes to the lower position."""
    best = np.argsort(-scores, kind="stable")[: max(count, 0)]
    return [position for position in best.tolist() if scores[position] > 0]
