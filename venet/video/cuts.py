"""Adaptive Block Matching (section 3.2.1 of the paper): where scenes start, and the tick that shows each best.

A lesson's picture only grows until it is cleared, so the last picture of a scene covers all the earlier ones.
That picture is the scene's keyframe. Pictures are named by their tick, and a scene is a range of ticks.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from venet.video.blocks import MIN_LOST_CELLS, BlockMatcher, Board
from venet.video.motion import FOOTAGE_TICKS, Motion
from venet.video.samples import TICK_SECONDS, Samples
from venet.video.scenes import AbmSettings

OVERLAY_TICKS = round(8 / TICK_SECONDS)
"""A menu or a pop-up that is gone within this time was no part of the lesson."""
SCROLL_PAUSE_TICKS = round(1.5 / TICK_SECONDS)
FILMED_SCENE_SECONDS = 60
FULLER_SHARE = 1.1


class Cut(NamedTuple):
    """When a scene starts, and when it is best seen."""

    start_seconds: float
    keyframe_seconds: float


def find_cuts(samples: Samples, duration_seconds: float, settings: AbmSettings) -> list[Cut]:
    return _Finder(samples, duration_seconds, settings).cuts()


class _Finder:
    """Divides one video's ticks into scenes."""

    def __init__(self, samples: Samples, duration_seconds: float, settings: AbmSettings) -> None:
        self._pictures = samples.pictures
        self._duration = duration_seconds
        self._settings = settings
        self._all_ticks = range(len(samples.pictures))
        self._motion = Motion(samples)
        self._matcher = BlockMatcher(samples.furniture(), settings)
        self._board = lru_cache(maxsize=8)(lambda tick: Board(samples.grey(tick)))

    def cuts(self) -> list[Cut]:
        scenes = self._scenes_and_footage()
        scenes = self._without_transitions(scenes) or [self._all_ticks]
        scenes = self._without_camera_cuts(scenes)
        return [Cut(self._seconds(each.start), self._pictures[self._best_tick(each)].frame_seconds) for each in scenes]

    def _scenes_and_footage(self) -> list[range]:
        """Camera footage is one scene as it stands. ABM divides what lies around it."""
        scenes = []
        start = 0
        for footage in self._motion.footage():
            scenes += self._scenes(range(start, footage.start))
            scenes.append(footage)
            start = footage.stop - 1  # its last movement is the change to whatever follows
        return scenes + self._scenes(range(start, self._all_ticks.stop))

    def _scenes(self, ticks: range) -> list[range]:
        """The stretches that show something new. While a board is wiped, it joins the scene that it leads to."""
        ends: list[int] = []
        previous = None
        for end, keyframe in reversed(list(self._match_backwards(ticks))):
            has_ink = self._motion.ink_counts[keyframe] >= MIN_LOST_CELLS
            if has_ink:
                if previous is None or self._shows_something_new(keyframe, previous):
                    ends.append(end)
                elif ends and end - ends[-1] > OVERLAY_TICKS and not self._is_replaced(previous, keyframe):
                    ends[-1] = end  # a detail was removed, and the lesson went on
            previous = keyframe
        return _divided(ticks, ends)

    def _match_backwards(self, ticks: range) -> Iterator[tuple[int, int]]:
        """ABM itself: the tick at which each stretch ends, and its keyframe. The last stretch comes first."""
        clean = [tick for tick in ticks if self._motion.is_clean[tick]]
        if not clean:
            return
        keyframe = clean[-1]  # step 1
        covered = keyframe  # the earliest tick that is known to belong to the keyframe's stretch
        yield ticks.stop, keyframe
        for tick in reversed(clean):  # steps 2 and 3
            if tick >= covered or self._changes_between(tick, covered).sum() < MIN_LOST_CELLS:
                continue
            if self._is_covered(tick, keyframe) and not self._is_rewritten(tick, covered):
                covered = tick
            elif (before_overlay := self._before_overlay(tick, covered, ticks.start)) is not None:
                covered = before_overlay
            else:
                change = self._main_change(tick, covered, keyframe)
                end = self._start_of_change(change, ticks.start)
                keyframe = covered = end - 1
                yield end, keyframe

    def _before_overlay(self, tick: int, after: int, first: int) -> int | None:
        """The tick before something was briefly laid over the scene that goes on `after`, if that is what happened."""
        motion = self._motion
        for earlier in reversed(range(max(first, tick - OVERLAY_TICKS), tick)):
            is_before_change = motion.is_clean[earlier] and motion.changed_counts[earlier + 1] >= MIN_LOST_CELLS
            has_enough_ink = motion.ink_counts[earlier] >= motion.ink_counts[tick] / 2
            comes_back = is_before_change and has_enough_ink and self._is_within(earlier, after)
            if comes_back and self._is_only_overlaid(earlier, tick):
                return earlier
        return None

    def _main_change(self, uncovered: int, covered: int, keyframe: int) -> int:
        """The tick to cut at. Losses add up, and if the last is a trifle, it is that of the next scroll or loss."""
        if self._is_within(uncovered, covered):
            for tick in range(covered + 1, keyframe + 1):
                if self._motion.is_moving[tick] and not self._is_covered(tick - 1, tick, may_move=False):
                    return tick
        changes = self._changes_between(uncovered, covered)
        large_changes = np.flatnonzero(changes >= changes.max() / 4)
        return uncovered + 1 + int(large_changes[0])

    def _start_of_change(self, noticed: int, first: int) -> int:
        """The first step of a scroll. ABM notices only the one that takes too much away."""
        start = noticed
        while noticed - start < FOOTAGE_TICKS:
            just_before = range(max(first + 1, start - SCROLL_PAUSE_TICKS), start)
            last_move = max((tick for tick in just_before if self._motion.is_moving[tick]), default=None)
            if last_move is None:
                break
            has_paused = last_move < start - 1
            if has_paused and not self._is_scroll(last_move):
                break
            start = last_move
        return start

    def _without_transitions(self, scenes: list[range]) -> list[range]:
        """A scene that is too short joins the next one or, at the video's end, the one before it."""
        shortest = self._settings.min_scene_seconds
        ends = [each.stop for each in scenes if self._seconds(each.stop) - self._seconds(each.start) >= shortest]
        return [each for each in _divided(self._all_ticks, ends) if each]  # stretches may overlap, leaving one empty

    def _without_camera_cuts(self, scenes: list[range]) -> list[range]:
        """Joins short filmed scenes. A camera moves and a lecturer covers the board, whatever the lesson does."""
        kept = scenes[:1]
        for before, scene in pairwise(scenes):
            is_early = self._seconds(scene.start) - self._seconds(kept[-1].start) < FILMED_SCENE_SECONDS
            if is_early and self._motion.is_filmed(before) and self._motion.is_filmed(scene):
                kept[-1] = range(kept[-1].start, scene.stop)
            else:
                kept.append(scene)
        return kept

    def _best_tick(self, scene: range) -> int:
        """The last clean state before any wiping began, unless an earlier one is clearly fuller."""
        ink = self._motion.ink_counts
        latest_first = [tick for tick in reversed(scene) if self._motion.is_clean[tick]]
        if not latest_first:
            return scene[len(scene) // 2]
        unwiped = latest_first[0]
        for tick in latest_first:
            if unwiped - tick <= SCROLL_PAUSE_TICKS and ink[tick] >= ink[unwiped] + MIN_LOST_CELLS:
                unwiped = tick
        fullest = max(latest_first, key=lambda tick: ink[tick])
        return fullest if ink[fullest] > FULLER_SHARE * ink[unwiped] else unwiped

    def _seconds(self, tick: int) -> float:
        return self._duration if tick == len(self._pictures) else self._pictures[tick].start_seconds

    def _changes_between(self, earlier: int, later: int) -> np.ndarray:
        """How many cells changed at each step from one to the other."""
        return self._motion.changed_counts[earlier + 1 : later + 1]

    def _shows_something_new(self, tick: int, earlier: int) -> bool:
        return not self._is_within(tick, earlier) or self._is_rewritten(earlier, tick)

    def _is_only_overlaid(self, tick: int, later: int) -> bool:
        return not self._is_replaced(tick, later) or self._matcher.is_patched(*self._pair(tick, later))

    def _is_scroll(self, tick: int) -> bool:
        return self._is_replaced(tick - 1, tick) and self._is_covered(tick - 1, tick)

    def _is_within(self, tick: int, other: int) -> bool:
        """All that one shows is at the same place in the other."""
        return self._is_covered(tick, other, may_move=False) and not self._is_rewritten(tick, other)

    def _is_covered(self, tick: int, keyframe: int, may_move: bool = True) -> bool:
        return self._matcher.is_covered(*self._pair(tick, keyframe), may_move)

    def _is_rewritten(self, tick: int, later: int) -> bool:
        return self._matcher.is_rewritten(*self._pair(tick, later))

    def _is_replaced(self, tick: int, later: int) -> bool:
        return self._matcher.is_replaced(*self._pair(tick, later))

    def _pair(self, tick: int, other: int) -> tuple[Board, Board, np.ndarray]:
        """What `BlockMatcher` compares: two boards, and the cells to ignore in both."""
        ignored = self._motion.ignored(tick) | self._motion.ignored(other)
        return self._board(tick), self._board(other), ignored


def _divided(ticks: range, ends: list[int]) -> list[range]:
    """A scene for each end, each starting where the one before it ends. The last is drawn out to cover `ticks`."""
    edges = [ticks.start, *ends[:-1], ticks.stop] if ends else []
    return [range(start, end) for start, end in pairwise(edges)]
