"""The scores that are kept from one night to the next, so that only new and changed items are scored.

A course of moderate size keeps every score. A larger one keeps the best of each video, exercise and skill.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from zipfile import BadZipFile

import numpy as np

from storage.cache import cache_key
from storage.files import move_durably
from storage.lake import Lake
from tasks.scoring.candidates import candidates_by_video
from tasks.scoring.pair_scores import VIDEOS_PER_BLOCK, PairScores
from tasks.training.contents import ItemContents, content_key, short_keys
from venet.best_pairs import NO_CELLS, BestPairs, Cells, ranks_of
from venet.models.content import ExerciseContent, VideoContent
from venet.ranking import RankedRow, Ranking

MOST_PAIRS_KEPT = 50_000_000
"""At 4 bytes each."""
MOST_PAIRS_SCORED = 2_000_000_000
"""When more are new, only candidates are scored."""
SPARE_PLACES = 15
"""Kept below the top of each line, to move up when better items are removed."""

Arrays = dict[str, np.ndarray]


class Ranked(NamedTuple):
    """Each video's pairs that are in the top of either side."""

    exercises: Iterator[RankedRow]
    skills: Iterator[RankedRow]


def rank_pairs(lake: Lake, scorer: PairScores, contents: ItemContents, made_by: str, top: int) -> Ranked:
    """`made_by` names all but the two items that a score depends on."""
    keeps_all = np.prod(scorer.shape) <= MOST_PAIRS_KEPT
    label = np.array(cache_key(made_by, top, bool(keeps_all)))
    file = lake.cache_path / "scores" / "kept.npz"
    earlier = _load(file)
    earlier = earlier if earlier.get("label") == label else {}
    keys = {"videos": _item_keys(contents.videos), "exercises": _item_keys(contents.exercises)}
    kept, ranked = (_keep_all if keeps_all else _keep_best)(lake, scorer, keys, earlier, top)
    with lake.scratch() as scratch:
        np.savez(scratch / file.name, allow_pickle=False, label=label, **keys, **kept)
        move_durably(scratch / file.name, file)
    return ranked


def _keep_all(lake: Lake, scorer: PairScores, keys: Arrays, earlier: Arrays, top: int) -> tuple[Arrays, Ranked]:
    rows, columns = (_places(keys[side], earlier.get(side)) for side in ("videos", "exercises"))
    # A new item gets some earlier item's scores here, and its own below.
    scores = earlier.pop("scores")[np.ix_(rows, columns)] if earlier else np.empty(scorer.shape, np.float32)
    for block in scorer.of_changes(rows < 0, columns < 0):
        scores[np.ix_(block.videos, block.exercises)] = block.scores
    skills, means = scorer.skill_means(np.arange(len(columns)))
    blocks = np.array_split(scores, 1 + len(scores) // VIDEOS_PER_BLOCK)
    by_skill = (block @ means for block in blocks)
    ranked = Ranked(_ranked(lake, iter(blocks), len(columns), top), _ranked(lake, by_skill, len(skills), top))
    return {"scores": scores}, ranked


def _ranked(lake: Lake, blocks: Iterator[np.ndarray], column_count: int, top: int) -> Iterator[RankedRow]:
    with lake.scratch() as scratch, (scratch / "scores").open("w+b") as spool:
        ranking = Ranking(column_count, top, spool)
        for block in blocks:
            ranking.add_rows(block)
        yield from ranking.kept()


def _keep_best(lake: Lake, scorer: PairScores, keys: Arrays, earlier: Arrays, top: int) -> tuple[Arrays, Ranked]:
    skill_keys = short_keys(map(cache_key, scorer.skill_ids))
    np.add.at(skill_keys, scorer.skills, keys["exercises"])  # so a skill's key changes with any of its exercises
    depth = top + SPARE_PLACES
    by_exercise = _CarriedOver("exercises", keys["videos"], keys["exercises"], earlier, depth)
    by_skill = _CarriedOver("skills", keys["videos"], skill_keys, earlier, depth)

    # A skill's score needs all its exercises, so they are scored together.
    is_video_due = by_exercise.is_row_due | by_skill.is_row_due
    is_skill_due = by_skill.is_column_due | (np.bincount(scorer.skills, by_exercise.is_column_due) > 0)
    due_count = scorer.count_changes(is_video_due, is_skill_due[scorer.skills])
    if due_count > MOST_PAIRS_SCORED and scorer.model._is_dot_product:
        is_video_due[:] = is_skill_due[:] = True
        blocks = scorer.of_candidates(candidates_by_video(scorer, depth))
    else:
        blocks = scorer.of_changes(is_video_due, is_skill_due[scorer.skills])
    best_exercises = by_exercise.without(is_video_due, is_skill_due[scorer.skills])
    best_skills = by_skill.without(is_video_due, is_skill_due)
    for block in blocks:
        skills, means = scorer.skill_means(block.exercises)
        best_exercises.add_block(block.videos, block.exercises, block.scores)
        best_skills.add_block(block.videos, skills, block.scores @ means)
    kept = {"skills": skill_keys, **by_exercise.arrays(best_exercises), **by_skill.arrays(best_skills)}
    return kept, Ranked(best_exercises.ranked(top), best_skills.ranked(top))


class _CarriedOver:
    """The best pairs of an earlier night, at tonight's positions. A *line* is a row or a column.

    A line is due to be scored if it is new, or has lost more of its best than there are spare places.
    """

    def __init__(self, side: str, video_keys: np.ndarray, column_keys: np.ndarray, earlier: Arrays, depth: int) -> None:
        self._side, self._shape, self._depth = side, (len(video_keys), len(column_keys)), depth
        self._cells = NO_CELLS
        self._row_losses, self._column_losses = (np.full(count, depth) for count in self._shape)
        if earlier:
            self._carry_over(_places(earlier["videos"], video_keys), _places(earlier[side], column_keys), earlier)
        self.is_row_due, self.is_column_due = self._row_losses > SPARE_PLACES, self._column_losses > SPARE_PLACES

    def without(self, is_row_due: np.ndarray, is_column_due: np.ndarray) -> BestPairs:
        """Ready for the scores of these lines, which then have lost nothing."""
        self._row_losses[is_row_due] = self._column_losses[is_column_due] = 0
        cells = self._cells.where(~is_row_due[self._cells.rows] & ~is_column_due[self._cells.columns])
        return BestPairs(self._shape, self._depth, cells)

    def arrays(self, best: BestPairs) -> Arrays:
        arrays = {"cells": np.stack(best.cells()), "row_losses": self._row_losses, "column_losses": self._column_losses}
        return {f"{self._side}_{name}": array for name, array in arrays.items()}

    def _carry_over(self, new_rows: np.ndarray, new_columns: np.ndarray, earlier: Arrays) -> None:
        """The two give each earlier line's position tonight, or -1."""
        cells = Cells(*earlier.pop(f"{self._side}_cells"))
        in_row, in_column = ranks_of(cells, (len(new_rows), len(new_columns)))
        moved = Cells(new_rows[cells.rows], new_columns[cells.columns], cells.steps)
        is_gone = (moved.rows < 0) | (moved.columns < 0)
        self._cells = moved.where(~is_gone)
        for name, losses, new_lines, lines, ranks in (
            ("row", self._row_losses, new_rows, cells.rows, in_row),
            ("column", self._column_losses, new_columns, cells.columns, in_column),
        ):
            lost_tonight = np.bincount(lines[is_gone & (ranks <= self._depth)], minlength=len(new_lines))
            is_still_there = new_lines >= 0
            losses[new_lines[is_still_there]] = (earlier[f"{self._side}_{name}_losses"] + lost_tonight)[is_still_there]


def _item_keys(items: Mapping[str, VideoContent | ExerciseContent]) -> np.ndarray:
    return short_keys(cache_key(item_id, content_key(content)) for item_id, content in items.items())


def _places(keys: np.ndarray, among: np.ndarray | None) -> np.ndarray:
    """-1 for a key that is not there."""
    places = {} if among is None else {key: place for place, key in enumerate(among.tolist())}
    return np.array([places.get(key, -1) for key in keys.tolist()], np.int32)


def _load(file: Path) -> Arrays:
    """A damaged file counts as missing. Each array in it has a checksum."""
    with suppress(OSError, ValueError, EOFError, BadZipFile, NotImplementedError), np.load(file) as arrays:
        return dict(arrays)
    return {}
