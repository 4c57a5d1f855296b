"""From a question's candidate videos to their clips: retrieve passages, rerank the best, and cut."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from venet._clips.cutting import Cutter
from venet._clips.discourse import is_about_the_lesson
from venet._clips.evidence import Evidence, subject_weight
from venet._clips.meaning import Meanings, meaning_fit
from venet._clips.questions import stems_asked
from venet._clips.reranker import Pair
from venet._clips.script import Script, Span
from venet._clips.word_index import WordIndex, WordMatcher
from venet.models._texts import as_asked, for_matching_words
from venet.models.content import ExerciseContent
from venet.progress import Progress, ignore_progress
from venet.text.words import split_words

PASSAGES_PER_VIDEO = 4
SHORT_QUESTION_STEMS, READ_FOR_SHORT, READ_FOR_LONG = 8, 14, 8
"""The reranker reads fewer passages for a long question, whose own words already say more."""
RERANKED_WORDS = 40
"""Of a question. Its choices come last, and add more cost than sense."""

RerankAll = Callable[[str, Sequence[Pair]], list[float]]
"""Takes a reranker's name."""


class Clip(NamedTuple):
    """The part of one video that answers a question best."""

    video: int
    start_seconds: float
    end_seconds: float
    score: float
    text: str


class Memory:
    """The costly results for one question. What tonight did not need is not kept."""

    def __init__(self, earlier: dict[str, Any] | None = None) -> None:
        self.earlier, self.used = earlier or {}, dict[str, Any]()

    def recall(self, *inputs: Any) -> tuple[str, Any]:
        """The key for `used`, and the earlier result or None."""
        key = hashlib.blake2b(json.dumps(inputs).encode(), digest_size=10).hexdigest()
        if key in self.earlier:
            self.used[key] = self.earlier[key]
        return key, self.used.get(key)


@dataclass
class Question:
    """A question with the videos to look in."""

    content: ExerciseContent
    closeness: dict[int, float]
    """For each of those videos, how near its subject is by the lake's model."""
    best_closeness: float
    """The same for the nearest video of the whole lake."""
    reranker: str | None = None
    memory: Memory = field(default_factory=Memory)


@dataclass
class _Passage:
    """A candidate answer."""

    video: int
    span: Span
    evidence: Evidence


class ClipFinder:
    """Works on many questions at once, so that each video is read once for all of them."""

    def __init__(
        self, scripts: Sequence[Script], index: WordIndex, meanings: Meanings | None, rerank_all: RerankAll
    ) -> None:
        """Without `meanings`, it goes by words alone."""
        self._scripts, self._index, self._meanings, self._rerank_all = scripts, index, meanings, rerank_all

    def clips(self, questions: Sequence[Question], progress: Progress = ignore_progress) -> list[list[Clip]]:
        """For each question, one clip of each of its videos, best first."""
        stems = [stems_asked(question.content) for question in questions]
        vectors = self._meanings.of_questions([each.content for each in questions]) if self._meanings else None
        passages = self._retrieve(questions, stems, vectors, progress)
        self._rerank(questions, stems, passages)
        clips: list[list[Clip]] = [[] for _ in questions]
        for video, askers in _by_video(questions, progress, "cutting clips"):
            script, cutter = self._scripts[video], None
            for asker in askers:
                own = [each for each in passages[asker] if each.video == video]
                best, liking = max(own, key=lambda each: each.evidence.log_odds), _liking(own, passages[asker])
                memory = questions[asker].memory
                key, span = memory.recall(script.digest, best.span, list(liking.items()))
                if span is None:
                    cutter = cutter or Cutter(script, self._line_vectors(script))
                    vector = None if vectors is None else vectors[asker]
                    span = memory.used[key] = list(cutter.cut(best.span, stems[asker], vector, liking))
                cut = Span(*span)
                clips[asker].append(Clip(video, *script.seconds(cut), best.evidence.log_odds, script.clip_text(cut)))
        return [_ranked(each) for each in clips]

    def _retrieve(
        self, questions: Sequence[Question], stems: list[list[str]], vectors: np.ndarray | None, progress: Progress
    ) -> list[list[_Passage]]:
        """For each question, the best few passages of each of its videos, best first."""
        matcher = WordMatcher(self._index, stems)
        found: list[list[_Passage]] = [[] for _ in questions]
        for video, askers in _by_video(questions, progress, "finding passages"):
            script = self._scripts[video]
            firsts, ends = np.array(script.passages).T
            asides_before = np.cumsum([0, *is_about_the_lesson(script)])
            asides = asides_before[ends] - asides_before[firsts] + EDGE * ((firsts == 0) + 0.0 + (ends == len(script.lines)))
            words, meaning = matcher.passages(video, askers), None
            if self._meanings and vectors is not None:
                (lines,) = self._meanings.of_lines([script])
                fit = meaning_fit(vectors[askers], lines, np.diff(script.words_before), firsts, ends)
                meaning = self._meanings.above_chance(fit)
            merits = Evidence.merits(words, meaning, asides)
            for row, asker in enumerate(askers):
                question = questions[asker]
                distance = question.best_closeness - question.closeness[video]
                off_subject = subject_weight(matcher.stem_counts[asker]) * distance
                for place in _best_apart(merits[row], script.passages):
                    meant = None if meaning is None else float(meaning[row, place])
                    evidence = Evidence(float(words[row, place]), meant, float(asides[place]), float(off_subject))
                    found[asker].append(_Passage(video, script.passages[place], evidence))
        return [sorted(each, key=lambda passage: -passage.evidence.log_odds) for each in found]

    def _rerank(self, questions: Sequence[Question], stems: list[list[str]], passages: list[list[_Passage]]) -> None:
        """Adds the reranker's verdict to the evidence of every passage."""
        keys: list[list[str]] = []
        unread: dict[str, list[tuple[Memory, str, Pair]]] = defaultdict(list)
        for question, own_stems, own in zip(questions, stems, passages, strict=True):
            keys.append([])
            if question.reranker:
                asked = _for_reranker(question.content)
                for passage in own[: READ_FOR_SHORT if len(set(own_stems)) <= SHORT_QUESTION_STEMS else READ_FOR_LONG]:
                    pair = asked, self._scripts[passage.video].passage_text(passage.span)
                    key, verdict = question.memory.recall(question.reranker, pair)
                    keys[-1].append(key)
                    if verdict is None:
                        unread[question.reranker].append((question.memory, key, pair))
        for reranker, waiting in unread.items():
            verdicts = self._rerank_all(reranker, [pair for _, _, pair in waiting])
            for (memory, key, _), verdict in zip(waiting, verdicts, strict=True):
                memory.used[key] = verdict
        for question, own_keys, own in zip(questions, keys, passages, strict=True):
            verdicts = [question.memory.used[key] for key in own_keys]
            for place, passage in enumerate(own if verdicts else ()):
                is_read = place < len(verdicts)
                passage.evidence = passage.evidence.with_verdict(verdicts[place] if is_read else min(verdicts), is_read)

    def _line_vectors(self, script: Script) -> np.ndarray | None:
        return self._meanings.of_lines([script])[0] if self._meanings else None


EDGE = 1.0


def _by_video(questions: Sequence[Question], progress: Progress, label: str) -> Iterator[tuple[int, list[int]]]:
    """Each video, with the positions of the questions that look in it."""
    askers = defaultdict(list)
    for position, question in enumerate(questions):
        for video in question.closeness:
            askers[video].append(position)
    for done, video in enumerate(sorted(askers), 1):
        yield video, askers[video]
        progress(label, done, len(askers))


def _best_apart(merits: np.ndarray, passages: Sequence[Span]) -> list[int]:
    """The best passages, leaving out one that shares over half of its lines with a better one."""
    chosen: list[int] = []
    for place in np.argsort(-merits, kind="stable").tolist():
        first, end = passages[place]
        shared = (min(end, passages[other].end) - max(first, passages[other].first) for other in chosen)
        if all(2 * lines <= end - first for lines in shared):
            chosen.append(place)
            if len(chosen) == PASSAGES_PER_VIDEO:
                break
    return chosen


def _for_reranker(exercise: ExerciseContent) -> str:
    """A foreign question goes as it was asked, since a multilingual reranker reads it."""
    is_respelled = exercise.restated and exercise.restated.language == exercise.language
    texts = for_matching_words(exercise)[0] if is_respelled else as_asked(exercise)
    return "".join(split_words(". ".join(filter(None, (texts.title, texts.text))))[:RERANKED_WORDS]).strip()


def _liking(own: list[_Passage], every: list[_Passage]) -> dict[Span, float]:
    """By how much the reranker prefers each passage of one video that it read to the worst that it read."""
    read = {each.span: each.evidence.verdict or 0.0 for each in own if each.evidence.is_read}
    worst = min((each.evidence.verdict or 0.0 for each in every), default=0.0) if read else 0.0
    return {span: round(verdict - worst, 3) for span, verdict in read.items()}


def _ranked(clips: list[Clip]) -> list[Clip]:
    """They come with log odds, which still tell apart those whose scores round to 0."""
    in_order = sorted(clips, key=lambda clip: (-round(clip.score, 4), clip.video))
    return [clip._replace(score=Evidence.score_of(clip.score)) for clip in in_order]
