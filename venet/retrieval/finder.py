"""From a question's candidate videos to their clips: retrieve passages, rerank the best, and cut."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from venet.models.content import ExerciseContent
from venet.models.texts import as_asked, for_matching_words
from venet.neural.reranker import Pair
from venet.progress import Progress, ignore_progress
from venet.retrieval.cutting import Cutter
from venet.retrieval.inquiry import Candidate, Inquiry, Question, by_video
from venet.retrieval.meaning import Meanings
from venet.retrieval.memory import Memory
from venet.retrieval.questions import stems_asked
from venet.retrieval.retrieval import retrieve
from venet.retrieval.script import Script, Span
from venet.retrieval.word_index import WordIndex
from venet.text.words import split_words

MOST_READ, FEWEST_READ, SHORT_QUESTION_STEMS = 14, 4, 7
"""The reranker reads the most passages for a short question. It reads half as many for one of twice the length, whose
own words already say more."""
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


class _Cut(NamedTuple):
    """A clip as it is remembered. Its video is named by its place among the question's videos."""

    place: int
    first_line: int
    end_line: int
    score: float


class _Unread(NamedTuple):
    """A pair that waits for the reranker, and where its verdict is to be kept."""

    pair: Pair
    memory: Memory
    key: str


class ClipFinder:
    """Finds clips for many questions at once, so that each video is read once for all of them."""

    def __init__(
        self, scripts: Sequence[Script], index: WordIndex, meanings: Meanings | None, rerank_all: RerankAll
    ) -> None:
        """Without `meanings`, it goes by words alone."""
        self._scripts, self._index, self._meanings, self._rerank_all = scripts, index, meanings, rerank_all

    def clips(self, questions: Sequence[Question], progress: Progress = ignore_progress) -> list[list[Clip]]:
        """For each question, one clip of each of its videos, best first."""
        keys, cuts = zip(*map(self._recall_cuts, questions), strict=True) if questions else ((), ())
        unknown = [question for question, known in zip(questions, cuts, strict=True) if known is None]
        found = iter(self._find_cuts(unknown, progress) if unknown else ())
        for question, key, known in zip(questions, keys, cuts, strict=True):
            if known is None:
                question.memory.used[key] = next(found)
        return [
            self._clips_at(question, question.memory.used[key]) for question, key in zip(questions, keys, strict=True)
        ]

    def _recall_cuts(self, question: Question) -> tuple[str, list[_Cut] | None]:
        """They stay as they were while the question's videos, their closeness and the counts of words all do."""
        closeness = sorted(question.closeness.items())
        videos = [(self._scripts[video].digest, float(value)) for video, value in closeness]
        asked = float(question.best_closeness), question.clip_count, question.reranker
        key, cuts = question.memory.recall(self._index.counts_name, videos, asked)
        if cuts is None or not self._index.counts_name:
            return key, None
        question.memory.keep_all()
        return key, cuts

    def _clips_at(self, question: Question, cuts: list[_Cut]) -> list[Clip]:
        videos, clips = sorted(question.closeness), []
        for place, first, end, score in cuts:
            script, span = self._scripts[videos[place]], Span(first, end)
            clips.append(Clip(videos[place], *script.seconds(span), score, script.clip_text(span)))
        return clips

    def _find_cuts(self, questions: Sequence[Question], progress: Progress) -> list[list[_Cut]]:
        contents = [question.content for question in questions]
        vectors = self._meanings.of_questions(contents) if self._meanings else [None] * len(questions)
        inquiries = [
            Inquiry(question, stems_asked(question.content), vector)
            for question, vector in zip(questions, vectors, strict=True)
        ]
        retrieve(inquiries, self._scripts, self._index, self._meanings, progress)
        self._rerank([inquiry for inquiry in inquiries if inquiry.question.reranker])
        return self._cut(inquiries, progress)

    def _rerank(self, inquiries: Sequence[Inquiry]) -> None:
        """Adds the reranker's verdict to every candidate. One that is not read gets the worst of those that are."""
        unread: dict[str, list[_Unread]] = defaultdict(list)
        keys = [self._recall_verdicts(inquiry, unread) for inquiry in inquiries]
        for reranker, waiting in unread.items():
            verdicts = self._rerank_all(reranker, [each.pair for each in waiting])
            for each, verdict in zip(waiting, verdicts, strict=True):
                each.memory.used[each.key] = verdict
        for inquiry, own_keys in zip(inquiries, keys, strict=True):
            verdicts = [inquiry.question.memory.used[key] for key in own_keys]
            for place, candidate in enumerate(inquiry.candidates):
                is_read = place < len(verdicts)
                verdict = verdicts[place] if is_read else min(verdicts)
                candidate.evidence = candidate.evidence._replace(verdict=verdict, is_read=is_read)

    def _recall_verdicts(self, inquiry: Inquiry, unread: dict[str, list[_Unread]]) -> list[str]:
        """The keys of the verdicts on its best candidates. Those that are not known yet are added to `unread`."""
        question, keys = inquiry.question, []
        assert question.reranker is not None
        asked = _for_reranker(question.content)
        for candidate in inquiry.candidates[: _passages_to_read(inquiry.stems)]:
            pair = asked, self._scripts[candidate.video].passage_text(candidate.span)
            key, verdict = question.memory.recall(question.reranker, pair)
            keys.append(key)
            if verdict is None:
                unread[question.reranker].append(_Unread(pair, question.memory, key))
        return keys

    def _cut(self, inquiries: Sequence[Inquiry], progress: Progress) -> list[list[_Cut]]:
        chosen = [_best_of_each_video(inquiry) for inquiry in inquiries]
        found: list[dict[int, _Cut]] = [{} for _ in inquiries]
        for video, askers in by_video(inquiries, progress, "cutting clips"):
            script, cutter = self._scripts[video], None
            for asker in (each for each in askers if video in chosen[each]):
                inquiry, best = inquiries[asker], chosen[asker][video]
                memory, liking = inquiry.question.memory, _liking(video, inquiry.candidates)
                key, kept = memory.recall(script.digest, best.span, list(liking.items()))
                if kept is None:
                    cutter = cutter or self._cutter(script)
                    kept = memory.used[key] = list(cutter.cut(best.span, inquiry.stems, inquiry.vector, liking))
                place = sum(other < video for other in inquiry.question.closeness)
                found[asker][video] = _Cut(place, *Span(*kept), best.evidence.score)
        return [[cuts[video] for video in videos] for cuts, videos in zip(found, chosen, strict=True)]

    def _cutter(self, script: Script) -> Cutter:
        return Cutter(script, self._meanings.of_lines([script])[0] if self._meanings else None)


def _passages_to_read(stems: list[str]) -> int:
    length = max(len(set(stems)) / SHORT_QUESTION_STEMS, 1)
    return max(round(MOST_READ / length), FEWEST_READ)


def _for_reranker(exercise: ExerciseContent) -> str:
    """A foreign question goes as it was asked, since a multilingual reranker reads it."""
    is_respelled = exercise.restated and exercise.restated.language == exercise.language
    texts = for_matching_words(exercise)[0] if is_respelled else as_asked(exercise)
    asked = ". ".join(filter(None, (texts.title, texts.text)))
    return "".join(split_words(asked)[:RERANKED_WORDS]).strip()


def _best_of_each_video(inquiry: Inquiry) -> dict[int, Candidate]:
    """In order of merit, which still tells apart those whose scores round to 0. A tie goes to the earlier video."""
    best: dict[int, Candidate] = {}
    for candidate in sorted(inquiry.candidates, key=lambda each: (-round(each.evidence.merit, 4), each.video)):
        best.setdefault(candidate.video, candidate)
    return dict(islice(best.items(), inquiry.question.clip_count))


def _liking(video: int, candidates: list[Candidate]) -> dict[Span, float]:
    """By how much the reranker prefers each passage of one video that it read to the worst that it read."""
    read = [each for each in candidates[:MOST_READ] if each.evidence.is_read]
    worst = min((each.evidence.verdict or 0.0 for each in read), default=0.0)
    return {each.span: round((each.evidence.verdict or 0.0) - worst, 3) for each in read if each.video == video}
