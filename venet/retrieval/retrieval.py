"""Finding the best few passages of each video by their words and their meaning."""

from collections.abc import Sequence

import numpy as np

from venet.progress import Progress
from venet.retrieval.evidence import Evidence, merits, subject_weight
from venet.retrieval.inquiry import Candidate, Inquiry, by_video
from venet.retrieval.meaning import Meanings, meaning_fit
from venet.retrieval.script import Script, Span
from venet.retrieval.word_index import WordIndex, WordMatcher

PASSAGES_PER_VIDEO = 4
TITLE_WEIGHT = 0.25
"""Beside 1 for a passage's own meaning. A lesson on what was asked is better than one that only uses it."""


def retrieve(
    inquiries: Sequence[Inquiry],
    scripts: Sequence[Script],
    index: WordIndex,
    meanings: Meanings | None,
    progress: Progress,
) -> None:
    """Fills in each inquiry's candidates. Each video is read once for all of them."""
    matcher = WordMatcher(index, [inquiry.stems for inquiry in inquiries])
    videos = sorted({video for inquiry in inquiries for video in inquiry.question.closeness})
    titles = dict(zip(videos, meanings.of_titles([scripts[each] for each in videos]), strict=True)) if meanings else {}
    for video, askers in by_video(inquiries, progress, "finding passages"):
        script, asking = scripts[video], [inquiries[asker] for asker in askers]
        asides = _asides(script)
        words = matcher.passages(video, askers)
        meaning = _meaning(script, titles[video], asking, meanings) if meanings else None
        best = _best_apart(merits(words, meaning, asides), script.passages)
        for row, inquiry in enumerate(asking):
            distance = inquiry.question.best_closeness - inquiry.question.closeness[video]
            off_subject = float(subject_weight(len(set(inquiry.stems))) * distance)
            for place in best[row]:
                evidence = Evidence(
                    words=float(words[row, place]),
                    meaning=None if meaning is None else float(meaning[row, place]),
                    asides=float(asides[place]),
                    off_subject=off_subject,
                )
                inquiry.candidates.append(Candidate(video, script.passages[place], evidence))
    for inquiry in inquiries:
        inquiry.candidates.sort(key=lambda candidate: -candidate.evidence.merit)


def _asides(script: Script) -> np.ndarray:
    """For each passage, its lines that are only about the lesson. A video's start and its end each count as one."""
    firsts, ends = np.array(script.passages).T
    asides_before = np.cumsum([0, *script.is_aside])
    is_opening, is_closing = firsts == 0, ends == len(script.lines)
    return asides_before[ends] - asides_before[firsts] + is_opening + is_closing


def _meaning(script: Script, title: np.ndarray, inquiries: Sequence[Inquiry], meanings: Meanings) -> np.ndarray:
    """Shaped (inquiries, passages)."""
    firsts, ends = np.array(script.passages).T
    questions = np.array([inquiry.vector for inquiry in inquiries])
    (lines,) = meanings.of_lines([script])
    by_passage = meanings.above_chance(meaning_fit(questions, lines, np.diff(script.words_before), firsts, ends))
    by_title = meanings.above_chance(questions @ title).clip(min=0)
    return by_passage + TITLE_WEIGHT * by_title[:, None]


def _best_apart(passage_merits: np.ndarray, passages: Sequence[Span]) -> list[list[int]]:
    """For each row, its best passages, leaving out one that shares over half of its lines with a better one."""
    firsts, ends = np.array(passages).T
    chosen: list[list[int]] = [[] for _ in passage_merits]
    is_open = np.ones(passage_merits.shape, bool)
    for _ in range(PASSAGES_PER_VIDEO):
        best = np.where(is_open, passage_merits, -np.inf).argmax(axis=1)
        for row in np.flatnonzero(is_open.any(axis=1)):
            chosen[row].append(int(best[row]))
        shared = np.minimum(ends, ends[best, None]) - np.maximum(firsts, firsts[best, None])
        is_open &= 2 * shared <= ends - firsts
    return chosen
