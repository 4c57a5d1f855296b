from unittest.mock import Mock

import pytest

from storage.lake import Lake
from tasks.runtime.stage_cache import Stage, StageCache
from venet.captions.cues import Cue
from venet.errors import InputError, VenetError

STAGE = Stage("stage", version=1)


@pytest.fixture
def cache(tmp_path):
    return StageCache(Lake(tmp_path))


def test_work_is_redone_only_for_a_new_input_a_new_version_or_lost_files(cache):
    compute = Mock(side_effect=range(9))
    assert cache.once(STAGE, ["a"], compute) == cache.once(STAGE, ["a"], compute) == 0
    assert cache.once(STAGE, ["b"], compute) == 1
    assert cache.once(STAGE._replace(version=2), ["a"], compute) == 2
    assert cache.once(STAGE, ["a"], compute, is_intact=lambda _: False) == 3


@pytest.mark.parametrize(("error", "attempts"), [(InputError, 1), (VenetError, 2)])
def test_only_a_fault_in_the_input_is_remembered(cache, error, attempts):
    compute = Mock(side_effect=error("cause"))
    for _ in range(2):
        with pytest.raises(error, match="cause"):
            cache.once(STAGE, [], compute)
    assert compute.call_count == attempts


def test_a_result_has_its_type_whether_it_is_fresh_or_remembered_and_another_shape_counts_as_missing(cache):
    stage, compute = Stage("cues", 1, list[Cue]), Mock(return_value=[(0, 1, "odd \udc80 name")])
    for _ in range(2):
        (cue,) = cache.once(stage, [], compute)
        assert (cue.end_seconds, cue.text, compute.call_count) == (1.0, "odd \udc80 name", 1)
    assert cache.once(stage._replace(result_type=int), [], lambda: 7) == 7
