"""Adaptive Block Matching (section 3.2.1 of the paper): where scenes start, and the tick that shows each best.

A lesson's picture only grows until it is cleared, so the last picture of a scene covers all the earlier ones.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from venet.video.blocks import MIN_LOST_CELLS, Board, Matcher
from venet.video.motion import FOOTAGE_TICKS, Motion
from venet.video.samples import TICK_SECONDS, Samples
from venet.video.scenes import AbmSettings

OVERLAY_TICKS = round(8 / TICK_SECONDS)
"""A menu or a pop-up that is gone within this time was no part of the lesson."""
SCROLL_PAUSE_TICKS = round(1.5 / TICK_SECONDS)
FILMED_SCENE_SECONDS = 60
FULLER_SHARE = 1.1


class Cut(NamedTuple):
    start_seconds: float
    keyframe_seconds: float


def find_cuts(samples: Samples, duration_seconds: float, settings: AbmSettings) -> list[Cut]:
    return _Finder(samples, duration_seconds, settings).cuts()


class _Finder:
    def __init__(self, samples: Samples, duration_seconds: float, settings: AbmSettings) -> None:
        self._samples, self._duration, self._settings = samples, duration_seconds, settings
        self._motion, self._matcher = Motion(samples), Matcher(samples.furniture(), settings)
        self._board = lru_cache(maxsize=8)(lambda tick: Board(samples.grey(tick)))

    def cuts(self) -> list[Cut]:
        count = len(self._samples.pictures)
        scenes, first = [], 0
        for footage in self._motion.footage():
            scenes += [*self._scenes(range(first, footage.start)), footage]
            first = footage.stop - 1  # its last movement is the change to whatever follows
        scenes += self._scenes(range(first, count))
        scenes = self._without_camera_cuts(self._without_transitions(scenes)) or [range(count)]
        pictures = self._samples.pictures
        return [Cut(self._seconds(ticks.start), pictures[self._keyframe(ticks)].frame_seconds) for ticks in scenes]

    def _scenes(self, ticks: range) -> list[range]:
        """A stretch that shows nothing new is no scene. While a board is wiped, it joins the one that it leads to."""
        scenes: list[range] = []
        first, before = ticks.start, None
        for end, keyframe in reversed([*self._match_backwards(ticks)]):
            if self._motion.ink_counts[keyframe] < MIN_LOST_CELLS:
                pass
            elif before is None or not self._is_within(keyframe, before) or self._is_rewritten(before, keyframe):
                scenes.append(range(first, first := end))
            elif (
                scenes and end - first > OVERLAY_TICKS and not self._matcher.is_replaced(*self._pair(before, keyframe))
            ):
                scenes[-1] = range(scenes[-1].start, first := end)  # a detail was removed, and the lesson went on
            before = keyframe
        if scenes:
            scenes[-1] = range(scenes[-1].start, ticks.stop)
        return scenes

    def _match_backwards(self, ticks: range) -> Iterator[tuple[int, int]]:
        """The tick at which each scene ends, and its last clean one. The last scene comes first."""
        motion = self._motion
        clean = [tick for tick in ticks if motion.is_clean[tick]]
        if not clean:
            return
        keyframe = covered = clean[-1]  # step 1
        yield ticks.stop, keyframe
        for tick in reversed(clean):  # steps 2 and 3
            if tick >= covered or motion.changed_counts[tick + 1 : covered + 1].sum() < MIN_LOST_CELLS:
                continue
            if self._is_covered(tick, keyframe) and not self._is_rewritten(tick, covered):
                covered = tick
            elif (before := self._before_overlay(tick, covered, ticks.start)) is not None:
                covered = before
            else:
                end = self._start_of_change(self._change(tick, covered, keyframe), ticks.start)
                keyframe = covered = end - 1
                yield end, keyframe

    def _is_covered(self, tick: int, keyframe: int, may_move: bool = True) -> bool:
        return self._matcher.is_covered(*self._pair(tick, keyframe), may_move)

    def _is_rewritten(self, tick: int, later: int) -> bool:
        return self._matcher.is_rewritten(*self._pair(tick, later))

    def _pair(self, tick: int, other: int) -> tuple[Board, Board, np.ndarray]:
        return self._board(tick), self._board(other), self._motion.ignored(tick) | self._motion.ignored(other)

    def _is_within(self, tick: int, other: int) -> bool:
        """All that one shows is at the same place in the other."""
        return self._is_covered(tick, other, may_move=False) and not self._is_rewritten(tick, other)

    def _before_overlay(self, tick: int, after: int, first: int) -> int | None:
        """The tick before something was briefly laid over the scene that goes on `after`, if that is what happened."""
        motion = self._motion
        for earlier in range(tick - 1, max(first, tick - OVERLAY_TICKS) - 1, -1):
            if (
                motion.is_clean[earlier]
                and motion.changed_counts[earlier + 1] >= MIN_LOST_CELLS
                and motion.ink_counts[earlier] >= motion.ink_counts[tick] / 2
                and self._is_within(earlier, after)
                and (
                    not self._matcher.is_replaced(*self._pair(earlier, tick))
                    or self._matcher.is_patched(*self._pair(earlier, tick))
                )
            ):
                return earlier
        return None

    def _change(self, uncovered: int, covered: int, keyframe: int) -> int:
        """Losses add up, and the last straw may be a trifle. The cut is then at the larger loss that soon follows."""
        counts = self._motion.changed_counts[uncovered + 1 : covered + 1]
        if self._is_within(uncovered, covered):
            for tick in range(covered + 1, min(keyframe, covered + OVERLAY_TICKS)):
                if self._motion.is_moving[tick] and not self._is_covered(tick - 1, tick, may_move=False):
                    return tick
        return uncovered + 1 + int(np.argmax(counts >= counts.max() / 4))

    def _start_of_change(self, noticed: int, first: int) -> int:
        """A scroll may come in steps, and ABM notices only the one that takes too much away."""
        is_moving, start = self._motion.is_moving, noticed
        while noticed - start < FOOTAGE_TICKS:
            low = max(first + 1, start - SCROLL_PAUSE_TICKS)
            if not is_moving[low:start].any():
                break
            earlier = low + int(np.flatnonzero(is_moving[low:start])[-1])
            if earlier < start - 1 and not self._is_scroll(earlier):
                break
            start = earlier
        return start

    def _is_scroll(self, tick: int) -> bool:
        return self._matcher.is_replaced(*self._pair(tick - 1, tick)) and self._is_covered(tick - 1, tick)

    def _without_transitions(self, scenes: list[range]) -> list[range]:
        kept, first = [], 0
        for ticks in scenes:
            if self._seconds(ticks.stop) - self._seconds(ticks.start) >= self._settings.min_scene_seconds:
                kept.append(range(first, ticks.stop))
                first = ticks.stop
        return [*kept[:-1], range(kept[-1].start, len(self._samples.pictures))] if kept else []

    def _without_camera_cuts(self, scenes: list[range]) -> list[range]:
        """A camera moves and a lecturer covers the board all the time, which says little about the lesson."""
        kept = scenes[:1]
        for before, ticks in pairwise(scenes):
            is_early = self._seconds(ticks.start) - self._seconds(kept[-1].start) < FILMED_SCENE_SECONDS
            if is_early and self._motion.is_filmed(before) and self._motion.is_filmed(ticks):
                kept[-1] = range(kept[-1].start, ticks.stop)
            else:
                kept.append(ticks)
        return kept

    def _keyframe(self, ticks: range) -> int:
        """The last clean state before any wiping began, unless an earlier one is clearly fuller."""
        ink = self._motion.ink_counts
        clean = [tick for tick in reversed(ticks) if self._motion.is_clean[tick]] or [ticks[len(ticks) // 2]]
        last = clean[0]
        for tick in clean:
            if last - tick <= SCROLL_PAUSE_TICKS and ink[tick] >= ink[last] + MIN_LOST_CELLS:
                last = tick
        fullest = max(clean, key=lambda tick: ink[tick])
        return fullest if ink[fullest] > FULLER_SHARE * ink[last] else last

    def _seconds(self, tick: int) -> float:
        pictures = self._samples.pictures
        return self._duration if tick == len(pictures) else pictures[tick].start_seconds
