"""Choosing where a clip starts and ends, around the passage that answers best."""

from collections.abc import Mapping, Sequence

import numpy as np

from venet.retrieval.boundaries import boundary_odds
from venet.retrieval.features import span_cosines
from venet.retrieval.transcript import Span, Transcript, span_sums

REACH_WORDS = 130
"""How far beyond its passage a clip may start or end."""
SHORTEST_WORDS = 15
USUAL_STEMS, LENGTH_SPREAD = 32, 0.45
"""An explanation's length is log-normal in its distinct stems. A worked example repeats itself, and so runs longer."""
CROSSING_ODDS = 2.0
"""A boundary with these log odds is as likely as not to end the explanation."""
# In log odds.
WORDS_WEIGHT, MEANING_WEIGHT, RERANKER_WEIGHT = 7.0, 14.0, 0.3
ASIDE_WEIGHT, ASIDE_AT_EDGE_WEIGHT, CROSSING_WEIGHT = 1.5, 6.0, 0.5
LIKELIEST_SPANS = 60
CENTRE_WEIGHT, OWN_ODDS_WEIGHT = 0.25, 0.02
LEAST_SATURATION, WORDS_PER_SATURATION = 0.3, 85
"""As in BM25, a longer span needs more repeats of a stem to count as much."""


class Cutter:
    """Cuts clips from one video. It weighs each span near a passage as the explanation that was asked about.

    Nothing here depends on the rest of the course, so a clip can be kept from night to night.
    """

    def __init__(self, transcript: Transcript, vectors: np.ndarray | None) -> None:
        self._transcript, self._vectors = transcript, vectors
        self._word_counts = transcript.word_counts.astype(np.float32)
        self._odds = boundary_odds(transcript, vectors)
        self._lines_with: dict[str, list[int]] = {}
        for line, stems in enumerate(transcript.stems):
            for stem in stems:
                self._lines_with.setdefault(stem, []).append(line)

    def cut(
        self, passage: Span, stems: Sequence[str], question: np.ndarray | None, margins: Mapping[Span, float]
    ) -> Span:
        """The question comes as its stems and its vector. `margins` are the reranker's, for passages that it read."""
        if not self._transcript.is_spoken:
            return passage
        spans = _Spans(self._transcript, passage)
        odds = self._prior(spans) + WORDS_WEIGHT * self._word_fit(spans, stems)
        if question is not None and self._vectors is not None:
            vectors, sizes = self._vectors[spans.lines], self._word_counts[spans.lines]
            odds += MEANING_WEIGHT * span_cosines(question[None], vectors, sizes, spans.firsts, spans.ends)[0]
        if margins:
            odds += RERANKER_WEIGHT * np.max(
                [np.sqrt(spans.overlaps(each)) * margins[each] for each in margins], axis=0
            )
        return spans.surest(odds)

    def _prior(self, spans: "_Spans") -> np.ndarray:
        """The log odds that a span is one whole explanation, whatever was asked."""
        gaps = self._odds[spans.lines.start : spans.lines.stop + 1]
        is_aside = self._transcript.is_aside[spans.lines]
        crossings = np.logaddexp(0, gaps[:-1] - CROSSING_ODDS)
        edges = gaps[spans.firsts] + gaps[spans.ends]
        crossed = spans.sums(crossings) - crossings[spans.firsts]
        asides_at_edges = is_aside[spans.firsts] | is_aside[spans.ends - 1]
        length = np.log((1 + self._distinct_stems(spans)) / USUAL_STEMS) / LENGTH_SPREAD
        penalties = ASIDE_WEIGHT * spans.sums(is_aside) + ASIDE_AT_EDGE_WEIGHT * asides_at_edges
        return edges - CROSSING_WEIGHT * crossed - penalties - length**2 / 2

    def _distinct_stems(self, spans: "_Spans") -> np.ndarray:
        lines = self._transcript.stems[spans.lines]
        columns = {stem: column for column, stem in enumerate(set().union(*lines))}
        is_said = np.zeros((len(lines), len(columns)), bool)
        for row, stems in enumerate(lines):
            is_said[row, [columns[stem] for stem in stems]] = True
        return np.count_nonzero(spans.sums(is_said), axis=1)

    def _word_fit(self, spans: "_Spans", stems: Sequence[str]) -> np.ndarray:
        """How much of the question a span says. A stem counts for less if this video says it all the time."""
        said = [self._lines_with[stem] for stem in dict.fromkeys(stems) if stem in self._lines_with]
        if not said:
            return np.zeros(len(spans.firsts))
        counts = np.stack([np.bincount(lines, minlength=len(self._word_counts)) for lines in said], axis=1)
        rarities = np.log(1 + len(self._word_counts) / np.count_nonzero(counts, axis=0))
        inside = spans.sums(counts[spans.lines])
        half_saturation = LEAST_SATURATION + spans.sums(self._word_counts[spans.lines])[:, None] / WORDS_PER_SATURATION
        return (inside / (inside + half_saturation)) @ rarities / np.linalg.norm(rarities)


class _Spans:
    """All spans that overlap a passage and stay within reach of it. `firsts` and `ends` count within `lines`."""

    def __init__(self, transcript: Transcript, passage: Span) -> None:
        before = transcript.words_before
        start = int(np.searchsorted(before, before[passage.first] - REACH_WORDS))
        stop = int(np.searchsorted(before, before[passage.end] + REACH_WORDS, side="right")) - 1
        self.lines, self._words_before = slice(start, stop), before
        firsts, ends = np.arange(start, passage.end), np.arange(passage.first + 1, stop + 1)
        lengths = before[ends] - before[firsts, None]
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


def _overlap(firsts: np.ndarray, ends: np.ndarray, other_firsts: np.ndarray, other_ends: np.ndarray) -> np.ndarray:
    """Intersection over union."""
    common = (np.minimum(ends, other_ends) - np.maximum(firsts, other_firsts)).clip(min=0)
    return common / (np.maximum(ends, other_ends) - np.minimum(firsts, other_firsts))
