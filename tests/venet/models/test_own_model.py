"""A user's own model, from the example in the manual."""

import shutil
import sys
from pathlib import Path

import pytest

import venet
from tests.support.courses import command, content, last_run_work, query, run_directly
from venet.errors import CallError, RunError
from venet.models import check_model_name
from venet.models.own import own_model_class

EXAMPLE = Path(__file__).parents[3] / "examples" / "word_counts.py"
NAME = "word_counts:WordCounts"
FIRST_VIDEOS = "SELECT exercise_id, video_id FROM matches WHERE rank_for_exercise = 1"


def forget_import():
    sys.modules.pop("word_counts", None)
    own_model_class.cache_clear()


@pytest.fixture(autouse=True)
def module(tmp_path, monkeypatch):
    """The example lies in the working folder."""
    monkeypatch.setattr(sys, "path", sys.path[:])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield Path(shutil.copy(EXAMPLE, tmp_path))
    forget_import()


def edit(module, old, new):
    assert old in module.read_text()
    module.write_text(module.read_text().replace(old, new))
    forget_import()


@pytest.mark.slow
def test_it_scores_is_remembered_is_searched_and_is_redone_after_an_edit(lake, course, module, without_reranker):
    assert command("refresh", course, "--model", NAME).returncode == 0
    assert dict(query(lake, FIRST_VIDEOS)) == {f"{name}-1": name for name in ("fractions", "circles", "chance")}
    assert venet.open(lake).search("the radius of a circle")[0].video_id == "circles"
    assert run_directly(lake, model=None).model == NAME and last_run_work(lake) == {}

    before = content(lake)["video_similarity"]
    edit(module, 'stop_words="english"', "stop_words=None")
    run_directly(lake, model=None)
    assert content(lake)["video_similarity"] != before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("[whole, *segments]", "[whole]", "a row for all of it, and one a segment"),
        ("each.title", "each.heading", r"word_counts.py line \d+: AttributeError"),
    ],
)
def test_a_fault_in_it_names_the_model(lake, course, module, old, new, message):
    edit(module, old, new)
    with pytest.raises(RunError, match=f"The model {NAME} has failed.*{message}"):
        run_directly(lake, course, model=NAME)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no_such_module:Model", "cannot be imported.*no_such_module"),
        ("json:Missing", "cannot be imported.*Missing"),
        ("json:loads", "not a subclass"),
        ("venet.models:Model", "lacks encode_exercises and encode_videos"),
        ("tfdif", "package.module:Class"),
    ],
)
def test_a_wrong_name_is_refused_with_its_cause(name, message):
    with pytest.raises(CallError, match=message):
        check_model_name(name)
