"""Finding the clips and the exercises that fit a new question."""

import re
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from storage.cache import WorkCache
from storage.lake import Lake
from storage.parquet import read_table
from storage.query import connect
from tasks._choices import is_english
from tasks._clips import segment_of
from tasks._finding import Finding
from tasks.contents import Contents, load_contents
from tasks.encode import Encoder
from tasks.score import TOP
from tasks.work import Work
from venet._clips.evidence import STRONG_SCORE
from venet._clips.inquiry import Question
from venet._clips.questions import stems_asked, translated, with_language
from venet._clips.word_index import WordMatcher
from venet.errors import CallError
from venet.exercises.parsing import parse_text_exercise
from venet.models import model_class
from venet.models._blend import blend
from venet.models._texts import for_encoder
from venet.models.content import ExerciseContent, SegmentContent, VideoContent
from venet.models.encoder import EncoderError
from venet.models.text_encoder import TextEncoder
from venet.progress import ignore_progress
from venet.ranking import rounded
from venet.text._languages import NAMES
from venet.vectors import blocks

MAX_QUERY_CHARACTERS = 10_000

_URLS_AT = "SELECT url_at(url, seconds) FROM (SELECT unnest(?::TEXT[]) AS url, unnest(?::DOUBLE[]) AS seconds)"
_PIECE = re.compile(r"(?:\{(?:[^{}]|\{[^{}]*\})*\}|\S)+")
_IN_FORMULA = re.compile(r"[\\^=²³√×÷≤≥]|^(?:[^a-zA-Z]*[a-zA-Z](?![a-zA-Z]))*[^a-zA-Z]*$(?<!^[aAI])")
"""TeX, a sure sign, or a piece with no two letters in a row that is not a word."""
_MAKES_FORMULA = re.compile(r"[\\^=²³√×÷≤≥]|[\w)] ?[+<>] ?[\w(]")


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


class FoundExercise(NamedTuple):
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


class Search:
    """Holds the snapshot that was current when it was made. Its first query loads the stored vectors and words."""

    def __init__(self, lake: str | Path = "lake", device: str = "auto") -> None:
        self.notices: list[str] = []
        """What a user should know about the last query, such as that it was respelled."""
        self._lake, self._device = Lake(lake), device
        self._manifest = self._lake.manifest()
        self._stored = self._model = None
        if stored := self._manifest.model:
            self._stored = Encoder(Work(self._lake, {}), stored, device, ignore_progress)
            # This one has no cache, so a query leaves nothing in the lake.
            self._model = model_class(stored.name).load(self._lake.root / stored.path, device)

    def clips(self, text: str, top: int = 10) -> list[FoundClip]:
        """The best clip of each of the best videos, as the view `clips` would have them for this question."""
        content = self._read(text)
        scores, closeness = self._video_scores(content)
        candidates = _first(scores, max(top, TOP))
        if not len(candidates):
            return []
        by_video = {int(video): float(closeness[video]) for video in candidates}
        question = Question(content, by_video, closeness.max(), clip_count=max(top, 0))
        (clips,) = self._finding.clips([question])
        self.notices += self._finding.notices
        video_ids = [self._finding.scripts.video_ids[clip.video] for clip in clips]
        videos = [self._video_details[video_id] for video_id in video_ids]
        addresses, starts = [video.url for video in videos], [clip.start_seconds for clip in clips]
        urls = self._links.execute(_URLS_AT, [addresses, starts]).fetchall()
        found = []
        for clip, video_id, video, (url,) in zip(clips, video_ids, videos, urls, strict=True):
            segment_index = segment_of(clip, self._contents.segment_times[video_id])
            place = video_id, video.title, clip.start_seconds, clip.end_seconds, clip.score, url, segment_index
            found.append(FoundClip(*place, clip.text, clip.score >= STRONG_SCORE, video.has_estimated_times))
        return found

    def moments(self, text: str, top: int = 10) -> list[Moment]:
        return [Moment._make(getattr(clip, name) for name in Moment._fields) for clip in self.clips(text, top)]

    def exercises(self, text: str, top: int = 10) -> list[FoundExercise]:
        """The text is scored as a video with that title, in which just that is said."""
        if self._model is None:
            raise CallError(
                f"The lake {self._lake.root} has no model to find exercises with, since it lacks videos or exercises. "
                "Refresh a source that has both."
            )
        content = self._read(text)
        said = for_encoder(content).text
        language = (
            content.restated.language if content.restated and content.restated.is_for_encoder else content.language
        )
        encoded, details = self._exercises
        video = self._model.encode_videos([VideoContent([SegmentContent(said)], said, language=language)])
        scores = rounded(self._model.score_videos(video, encoded)[0])
        best = _first(scores, top)
        rows = details.take(best).to_pylist()
        return [FoundExercise(**row, score=score) for row, score in zip(rows, scores[best].tolist(), strict=True)]

    def _read(self, text: str) -> ExerciseContent:
        """As a refresh reads an exercise."""
        self.notices, question = [], _question(text)
        vocabulary, reading = self._finding.vocabulary, self._finding.reading
        question = with_language(question, vocabulary)
        if question.language == vocabulary.language:
            if question.restated:
                self.notices.append(f'Searched for "{question.restated.text}".')
            return question
        foreign = (
            f"The query seems to be in {NAMES[question.language]}, and the videos are in {NAMES[vocabulary.language]}."
        )
        if not reading.translator:
            self.notices.append(
                f"{foreign} A lake whose model is tfidf cannot translate it, so use the videos' language."
            )
            return question
        translator = TextEncoder(reading.translator, self._device, WorkCache(self._lake.cache_path))
        is_for_encoder = is_english(*reading.video_languages, *reading.question_languages)
        try:
            (question,) = translated([question], vocabulary, translator, is_for_encoder)
        except EncoderError as error:
            self.notices.append(f"{foreign} It was not translated. {error}")
        if question.restated:
            self.notices.append(f'{foreign} Its words were taken as "{question.restated.text}".')
        return question

    def _video_scores(self, question: ExerciseContent) -> tuple[np.ndarray, np.ndarray]:
        """Each video's score, which is 0 if it has nothing to offer, and its closeness."""
        count, meanings = len(self._contents.videos), self._finding.meanings
        words = WordMatcher(self._finding.index, [stems_asked(question)]).videos(0, count)
        if self._model:
            scores = self._model.score_videos(self._encoded_videos, self._model.encode_exercises([question]))
            scores = rounded(self._model._with_words(scores, words))[:, 0]
            return scores, self._model._closeness(scores.astype(np.float32))
        cosines = self._video_vectors @ meanings.of_questions([question]).T if meanings else np.zeros((count, 1))
        closeness = blend(cosines, words)[:, 0]
        return closeness, closeness

    @cached_property
    def _contents(self) -> Contents:
        contents = load_contents(self._lake, self._manifest.tables, exercise_ids=())
        if not contents.videos:
            raise CallError(f"The lake {self._lake.root} has no videos to search. Refresh a source that has some.")
        return contents

    @cached_property
    def _finding(self) -> Finding:
        return Finding(self._lake, self._manifest, self._contents, self._device, caches_questions=False)

    @cached_property
    def _encoded_videos(self) -> list[Any]:
        assert self._stored is not None
        return self._stored.videos(list(self._contents.videos.values()))

    @cached_property
    def _video_vectors(self) -> np.ndarray:
        scripts, meanings = self._finding.scripts, self._finding.meanings
        assert meanings is not None
        places = range(len(scripts))
        return np.vstack(
            [meanings.of_videos([scripts[place] for place in places[rows]]) for rows in blocks(len(places))]
        )

    @cached_property
    def _links(self) -> Any:
        return connect(self._lake, self._manifest.snapshot_id)

    @cached_property
    def _video_details(self) -> dict[str, _VideoDetails]:
        query = (
            "SELECT video_id, title, video_urls.url, has_estimated_times FROM videos JOIN video_urls USING (video_id)"
        )
        return {video_id: _VideoDetails(*details) for video_id, *details in self._links.execute(query).fetchall()}

    @cached_property
    def _exercises(self) -> tuple[Any, Any]:
        assert self._stored is not None
        tables = self._manifest.tables
        encoded = self._stored.exercises(list(load_contents(self._lake, tables, video_ids=()).exercises.values()))
        columns = [name for name in FoundExercise._fields if name != "score"]
        return encoded, read_table(self._lake, tables["exercises"], columns).sort_by("exercise_id")


def _question(text: str) -> ExerciseContent:
    if not text.strip() or len(text) > MAX_QUERY_CHARACTERS:
        raise CallError(f"A search has 1 to {MAX_QUERY_CHARACTERS:,} characters, and this one {len(text.strip()):,}.")
    is_bare_tex = not any(opener in text for opener in ("$", "\\(", "\\["))
    parsed = parse_text_exercise(_with_dollars(text) if is_bare_tex else text)
    return ExerciseContent(parsed.text, parsed.tokens)


def _with_dollars(text: str) -> str:
    """People leave them out, and a shell eats them. So `x^2 + 3x = 4` is found to be a formula by its signs."""
    pieces = []
    for may_be_math, run in groupby(_PIECE.findall(text), key=lambda piece: bool(_IN_FORMULA.search(piece))):
        words = " ".join(run)
        pieces.append(f"${words}$" if may_be_math and _MAKES_FORMULA.search(words) else words)
    return " ".join(pieces)


def _first(scores: np.ndarray, top: int) -> np.ndarray:
    order = np.argsort(-scores, kind="stable")[: max(top, 0)]
    return order[scores[order] > 0]
