"""Where a long stretch of speech changes subject: the gaps that the fewest repeated words reach across."""

from collections.abc import Sequence

import numpy as np

from venet.text.analyser import analyser_for

REACH_WORDS = 80
"""A word's repeat ties the text together less and less over this distance."""
# Of the wanted length of a part.
SHORTEST_SHARE = 0.5
LONGEST_SHARE = 1.6
# Costs are in units of the mean cohesion. A part of 1.5 times the wanted length costs 0.25.
CUT_COST = 0.25
ABRUPTNESS_COST = 0.5


def topic_cuts(words: Sequence[str], abruptness: Sequence[int], length: int, language: str) -> list[int]:
    """The positions of the words that start a new part of about `length` words.

    `abruptness` is 0 for a word that ends a sentence, and more where a cut after it would be worse.
    """
    count = len(words)
    if round(count / length) < 2:
        return []
    cut_costs = np.zeros(count + 1)
    cut_costs[1:count] = _cohesion(words, language) - 1 + CUT_COST + ABRUPTNESS_COST * np.array(abruptness[:-1])
    sizes = np.arange(int(SHORTEST_SHARE * length), int(LONGEST_SHARE * length) + 1)
    size_costs = (sizes / length - 1) ** 2
    # For each number of words, the least cost of dividing them, and where the last part then starts.
    cheapest = np.full(count + 1, np.inf)
    last_start = np.zeros(count + 1, int)
    cheapest[0] = 0
    for first in range(sizes[0], count + 1, sizes[0]):  # no part both starts and ends within one such run
        ends = np.arange(first, min(first + sizes[0], count + 1))
        starts = ends[:, None] - sizes
        totals = np.where(starts >= 0, cheapest[np.maximum(starts, 0)], np.inf) + size_costs
        cheapest[ends] = totals.min(axis=1) + cut_costs[ends]
        last_start[ends] = ends - sizes[totals.argmin(axis=1)]
    cuts = []
    start = last_start[count]
    while start > 0:
        cuts.append(int(start))
        start = last_start[start]
    return cuts[::-1]


def _cohesion(words: Sequence[str], language: str) -> np.ndarray:
    """How firmly repeats tie each gap between words, with a mean of 1. Numbers count, as each problem has its own."""
    stems_of_word = {word: analyser_for(language).stems(word) for word in set(words)}
    steps = np.zeros(len(words))
    last_seen: dict[str, int] = {}
    for position, word in enumerate(words):
        for stem in stems_of_word[word]:
            earlier = last_seen.get(stem, position)
            last_seen[stem] = position
            tie = np.exp((earlier - position) / REACH_WORDS)
            steps[earlier] += tie
            steps[position] -= tie
    gaps = np.arange(1, len(words))
    room = 1 - np.exp(-2 * np.minimum(gaps, gaps[::-1]) / REACH_WORDS)  # near an end, fewer repeats can cross
    ties = np.cumsum(steps)[:-1] / room
    return ties / ties.mean() if ties.mean() > 1e-6 else np.ones(len(gaps))
