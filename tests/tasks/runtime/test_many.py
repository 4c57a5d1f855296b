"""The cache for batches of small results."""

import numpy as np
import pytest

from storage.lake import Lake
from tasks.runtime.stage_cache import Stage, StageCache

SQUARES = Stage("squares", 1, int)


def squares(cache, numbers, asked, stage=SQUARES):
    def compute(missing):
        for number in missing:
            if number < 0:
                raise KeyboardInterrupt
            asked.append(number)
            yield number**2

    found = dict(cache.many(stage, numbers, lambda number: [number], compute, saved_together=2))
    return [found[position] for position in range(len(numbers))]


def test_each_item_is_computed_once_for_each_version(tmp_path):
    cache, asked = StageCache(Lake(tmp_path)), []
    assert squares(cache, [3, 2, 3], asked) == [9, 4, 9]
    assert squares(cache, [5, 2, 3], asked) == [25, 4, 9]
    assert squares(cache, [2], asked, SQUARES._replace(version=2)) == [4]
    assert asked == [3, 2, 5, 2]


def test_a_batch_that_is_cut_off_keeps_what_was_saved(tmp_path):
    cache, asked = StageCache(Lake(tmp_path)), []
    with pytest.raises(KeyboardInterrupt):
        squares(cache, [1, 2, 3, -1], [])
    assert squares(cache, [1, 2, 3], asked) == [1, 4, 9] and asked == [3]


def test_a_read_only_cache_gives_what_is_there_and_adds_nothing(tmp_path):
    squares(StageCache(Lake(tmp_path)), [1], [])
    before, asked = set(tmp_path.rglob("*")), []
    assert squares(StageCache(Lake(tmp_path), is_read_only=True), [1, 2], asked) == [1, 4]
    assert asked == [2] and set(tmp_path.rglob("*")) == before


def test_an_array_keeps_its_shape_and_type(tmp_path):
    cache, stage, array = StageCache(Lake(tmp_path)), Stage("rows", 1, np.ndarray), np.eye(2, 3, dtype=np.float16)
    list(cache.many(stage, ["a"], list, lambda _: [array], 1))
    ((_, stored),) = cache.many(stage, ["a"], list, None, 1)
    assert stored.dtype == array.dtype and stored.tolist() == array.tolist()
