"""Choosing where a clip starts and ends, around the passage that answers best."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from venet.retrieval.forward_index import ForwardIndex
from venet.retrieval.span_vectors import SpanVectors
from venet.retrieval.transcript import Span, Transcript, corner_sums, span_sums
from venet.vectors import runs

REACH_WORDS = 130
"""How far beyond its passage a clip may start or end."""
SHORTEST_WORDS = 15
USUAL_STEMS, LENGTH_SPREAD = 32, 0.45
"""An explanation's length is log-normal in its distinct stems. A worked example repeats itself, and so runs longer."""
CROSSING_ODDS = 2.0
"""A boundary with these log odds is as likely as not to end the explanation."""
# In log odds.
WORDS_WEIGHT, MEANING_WEIGHT, RERANKER_WEIGHT = 7.0, 14.0, 0.3
MOST_MARGIN = 7.0
"""A larger margin of the reranker says that the video is right, and not that the clip is all of the passage."""
ASIDE_WEIGHT, ASIDE_AT_EDGE_WEIGHT, CROSSING_WEIGHT = 1.5, 6.0, 0.5
LIKELIEST_SPANS = 60
CENTRE_WEIGHT, OWN_ODDS_WEIGHT = 0.25, 0.02
LEAST_SATURATION, WORDS_PER_SATURATION = 0.3, 85
"""As in BM25, a longer span needs more repeats of a stem to count as much."""

# Growing a clip.
GROWTH_WORDS = 700
"""How far a clip may grow at each end."""
ASKED_SHARE = 0.06
"""While a question is being explained, this share of the stems that are said come from it."""
UNHEARD_STEMS = 200
"""Added to a video's own, since in a short video a stem that is said all the time may well be its subject."""
GROWTH_EDGE_WEIGHT, LEAST_GROWTH_ODDS = 0.5, 3.0

IsAllowed = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Which spans may be clips, by their first lines and their ends."""


class _Candidates(NamedTuple):
    """The spans near one passage, with all that does not depend on the question."""

    spans: "_Spans"
    prior: np.ndarray
    half_saturations: np.ndarray
    vectors: SpanVectors | None


class Cutter:
    """Cuts clips from one video. It weighs each span near a passage as the explanation that was asked about.

    The clip then grows for as long as the question's words keep being said, so that a worked example stays whole.

    Nothing here depends on the rest of the course, so a clip can be kept from night to night.
    """

    def __init__(
        self, transcript: Transcript, index: ForwardIndex, vectors: np.ndarray | None, max_seconds: float | None = None
    ) -> None:
        self._transcript, self._vectors = transcript, vectors
        self._max_seconds = max_seconds or np.inf
        self._starts, self._ends = np.array(transcript.starts), np.array(transcript.ends)
        self._stem_counts = np.diff(index.stems_before)
        self._word_counts = index.word_counts.astype(np.float32)
        self._odds, self._is_aside = index.boundary_odds, index.is_aside
        by_stem = index.stems.argsort(kind="stable")
        self._stems = index.stems[by_stem]
        self._lines = np.arange(len(self._starts)).repeat(self._stem_counts)[by_stem]
        """The line of each of `_stems`."""
        is_repeat = self._stems[1:] == self._stems[:-1]
        self._earlier_lines, self._later_lines = self._lines[:-1][is_repeat], self._lines[1:][is_repeat]
        """For each time that a stem is said again, the line where it was last said and the line where it is now."""
        self._candidates: dict[tuple[Span, Span], _Candidates] = {}

    def cut(
        self,
        passage: Span,
        stems: np.ndarray,
        question: np.ndarray | None,
        margins: Mapping[Span, float],
        within: Span | None = None,
    ) -> Span:
        """The question comes as its distinct stems and its vector. `margins` are the reranker's, for what it read."""
        if not self._transcript.is_spoken:
            return passage
        within = within or Span(0, len(self._starts))
        is_allowed = partial(self._is_allowed, within)
        if (passage, within) not in self._candidates:  # many questions come to the same passage
            self._candidates[passage, within] = self._weighed(_Spans(self._transcript, passage, is_allowed))
        spans, prior, half_saturations, vectors = self._candidates[passage, within]
        counts = self._counts_by_line(stems)
        odds = prior + WORDS_WEIGHT * self._word_fit(spans, half_saturations, counts)
        if question is not None and vectors:
            odds += MEANING_WEIGHT * vectors.cosines(question[None])[0]
        if margins:
            weight = RERANKER_WEIGHT * MOST_MARGIN / max(*margins.values(), MOST_MARGIN)
            odds += weight * np.max([np.sqrt(spans.overlaps(each)) * margins[each] for each in margins], axis=0)
        return self._grown(spans.surest(odds), counts, len(stems), is_allowed)

    def _weighed(self, spans: "_Spans") -> _Candidates:
        sizes, vectors = self._word_counts[spans.lines], None
        if self._vectors is not None:
            vectors = SpanVectors.of(self._vectors[spans.lines], sizes, spans.firsts, spans.ends)
        half_saturations = LEAST_SATURATION + spans.sums(sizes)[:, None] / WORDS_PER_SATURATION
        return _Candidates(spans, self._prior(spans), half_saturations, vectors)

    def _grown(self, clip: Span, counts: np.ndarray, asked_count: int, is_allowed: IsAllowed) -> Span:
        """Weighs two accounts of the lines around a clip: they go on about the question, or they are like any other."""
        usual_shares = (counts.sum(axis=0) + 0.5) / (self._stem_counts.sum() + UNHEARD_STEMS)
        odds_by_stem = np.log1p(ASKED_SHARE / (1 - ASKED_SHARE) / (asked_count * usual_shares))
        odds_by_line = counts @ odds_by_stem + self._stem_counts * np.log(1 - ASKED_SHARE)
        odds_before = np.concatenate([[0], np.cumsum(odds_by_line)])

        reach = _lines_near(self._transcript, clip, GROWTH_WORDS)
        firsts, ends = np.arange(reach.start, clip.first + 1), np.arange(clip.end, reach.stop + 1)
        at_first = GROWTH_EDGE_WEIGHT * self._odds[firsts] - odds_before[firsts]
        at_end = GROWTH_EDGE_WEIGHT * self._odds[ends] + odds_before[ends]
        gains = (at_first - at_first[-1])[:, None] + (at_end - at_end[0])
        gains[~is_allowed(firsts[:, None], ends)] = -np.inf
        row, column = np.unravel_index(gains.argmax(), gains.shape)
        return Span(int(firsts[row]), int(ends[column])) if gains[row, column] > LEAST_GROWTH_ODDS else clip

    def _is_allowed(self, within: Span, firsts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """One line is always short enough, since it cannot be cut here."""
        is_short_enough = (self._ends[ends - 1] - self._starts[firsts] <= self._max_seconds) | (ends - firsts == 1)
        return is_short_enough & (within.first <= firsts) & (ends <= within.end)

    def _counts_by_line(self, stems: np.ndarray) -> np.ndarray:
        """Shaped (lines, those of the stems that the video says)."""
        firsts, ends = self._stems.searchsorted(stems), self._stems.searchsorted(stems, side="right")
        is_said = firsts < ends
        firsts, counts = firsts[is_said], (ends - firsts)[is_said]
        line_count = len(self._word_counts)
        cells = self._lines[runs(firsts, counts)] + (line_count * np.arange(len(counts))).repeat(counts)
        return np.bincount(cells, minlength=len(counts) * line_count).reshape(len(counts), line_count).T

    def _prior(self, spans: "_Spans") -> np.ndarray:
        """The log odds that a span is one whole explanation, whatever was asked."""
        gaps = self._odds[spans.lines.start : spans.lines.stop + 1]
        is_aside = self._is_aside[spans.lines]
        crossings = np.logaddexp(0, gaps[:-1] - CROSSING_ODDS)
        edges = gaps[spans.firsts] + gaps[spans.ends]
        crossed = spans.sums(crossings) - crossings[spans.firsts]
        asides_at_edges = is_aside[spans.firsts] | is_aside[spans.ends - 1]
        length = np.log((1 + self._distinct_stems(spans)) / USUAL_STEMS) / LENGTH_SPREAD
        penalties = ASIDE_WEIGHT * spans.sums(is_aside) + ASIDE_AT_EDGE_WEIGHT * asides_at_edges
        return edges - CROSSING_WEIGHT * crossed - penalties - length**2 / 2

    def _distinct_stems(self, spans: "_Spans") -> np.ndarray:
        """All of a span's stems, less those that it has said before."""
        start, stop = spans.lines.start, spans.lines.stop
        is_near = (start <= self._earlier_lines) & (self._later_lines < stop)
        repeats = np.zeros((stop - start, stop - start))
        np.add.at(repeats, (self._earlier_lines[is_near] - start, self._later_lines[is_near] - start), 1)
        before = corner_sums(repeats)
        repeated = before[spans.ends, spans.ends] - before[spans.firsts, spans.ends]
        return spans.sums(self._stem_counts[spans.lines]) - repeated

    def _word_fit(self, spans: "_Spans", half_saturations: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """How much of the question a span says. A stem counts for less if this video says it all the time."""
        if not counts.size:
            return np.zeros(len(spans.firsts))
        rarities = np.log(1 + len(self._word_counts) / np.count_nonzero(counts, axis=0))
        inside = spans.sums(counts[spans.lines])
        return (inside / (inside + half_saturations)) @ rarities / np.linalg.norm(rarities)


class _Spans:
    """All spans that overlap a passage and stay within reach of it. `firsts` and `ends` count within `lines`."""

    def __init__(self, transcript: Transcript, passage: Span, is_allowed: IsAllowed) -> None:
        self.lines = _lines_near(transcript, passage, REACH_WORDS)
        self._words_before = before = transcript.words_before
        start = self.lines.start
        firsts, ends = np.arange(start, passage.end), np.arange(passage.first + 1, self.lines.stop + 1)
        lengths = np.where(is_allowed(firsts[:, None], ends), before[ends] - before[firsts, None], -1)
        rows, columns = np.nonzero(lengths >= min(SHORTEST_WORDS, lengths.max()))
        self.firsts, self.ends = firsts[rows] - start, ends[columns] - start
        self._first_words, self._end_words = before[firsts[rows]], before[ends[columns]]

    def sums(self, by_line: np.ndarray) -> np.ndarray:
        return span_sums(by_line, self.firsts, self.ends)

    def overlaps(self, other: Span) -> np.ndarray:
        first_word, end_word = self._words_before[other.first], self._words_before[other.end]
        return _overlap(self._first_words, self._end_words, first_word, end_word)

    def surest(self, odds: np.ndarray) -> Span:
        """The span that is expected to overlap the true one most, and to have its centre in it."""
        likeliest = np.argsort(-odds, kind="stable")[:LIKELIEST_SPANS]
        firsts, ends = self._first_words[likeliest], self._end_words[likeliest]
        centres = (firsts + ends)[:, None] / 2
        gains = _overlap(firsts[:, None], ends[:, None], firsts, ends)
        gains += CENTRE_WEIGHT * ((firsts <= centres) & (centres <= ends))
        expected = gains @ np.exp(odds[likeliest] - odds.max())
        # The middle of two good spans may itself start badly, so a span's own odds count too.
        chosen = likeliest[(np.log(expected) + OWN_ODDS_WEIGHT * odds[likeliest]).argmax()]
        return Span(self.lines.start + int(self.firsts[chosen]), self.lines.start + int(self.ends[chosen]))


def room_around(passage: Span, clips: Collection[Span], line_count: int) -> Span | None:
    """The free lines on both sides of a passage's middle. None if a clip has that."""
    middle = (passage.first + passage.end) // 2
    if any(clip.first <= middle < clip.end for clip in clips):
        return None
    first = max((clip.end for clip in clips if clip.end <= middle), default=0)
    return Span(first, min((clip.first for clip in clips if clip.first > middle), default=line_count))


def _lines_near(transcript: Transcript, span: Span, word_count: int) -> slice:
    before = transcript.words_before
    start = before.searchsorted(before[span.first] - word_count)
    stop = before.searchsorted(before[span.end] + word_count, side="right") - 1
    return slice(int(start), int(stop))


def _overlap(firsts: np.ndarray, ends: np.ndarray, other_firsts: np.ndarray, other_ends: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    common = np.maximum(np.minimum(ends, other_ends) - np.maximum(firsts, other_firsts), 0)
    return common / (np.maximum(ends, other_ends) - np.minimum(firsts, other_firsts))
