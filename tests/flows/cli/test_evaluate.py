import json

import pytest

from tests.support.courses import command, query, run_directly, small_course, write_files

pytestmark = pytest.mark.slow

SUBJECTS = ["circles", "fractions", "probability", "angles", "matrices", "decimals", "vectors", "logarithms", "ratios"]


@pytest.fixture
def lake(tmp_path):
    """Each video has a part on its own subject, and then one on the next."""
    files = {
        "videos.jsonl": [
            {"video_id": name, "title": name, "captions": f"{name}.txt", "duration_seconds": 40} for name in SUBJECTS
        ],
        "exercises.jsonl": [{"exercise_id": f"{name}-1", "skill_id": name, "text": name} for name in SUBJECTS],
        "links.csv": "video_id,skill_id\n" + "".join(f"{name},{name}\n" for name in SUBJECTS if name != "angles"),
    }
    for name, following in zip(SUBJECTS, [*SUBJECTS[1:], SUBJECTS[0]], strict=True):
        files[f"{name}.txt"] = f"We study {name} now. " * 25 + f"Then {following} come next. " * 25
    run_directly(tmp_path / "lake", write_files(tmp_path / "course", files))
    return tmp_path / "lake"


def figures_of(result):
    assert result.returncode == 0, result.stderr
    return {row["metric"]: row["value"] for row in json.loads(result.stdout)}


def test_figures_are_printed_stored_and_outlast_a_refresh(lake):
    result = command("evaluate", "--model", "tfidf", "--format", "json")
    figures = figures_of(result)
    assert len(figures) == 8 and set(figures.values()) == {1} and "2 linked video(s) are held out" in result.stderr
    assert not run_directly(lake, model=None).has_changed
    assert dict(query(lake, "SELECT metric, value FROM metrics WHERE low <= value AND query_count = 2")) == figures


def test_own_labels_with_a_wrong_link_and_a_bad_row(lake, tmp_path):
    write_files(
        tmp_path,
        {
            "links.csv": "Our links\nVideo ID;Skill ID\ncircles;circles\n\nangles;matrices\nnobody;circles\n",
            "grades.csv": "video_id,exercise_id,start_seconds,end_seconds,Score\n"
            'circles,circles-1,0:00,0:20,"3,5"\ncircles,fractions-1,0,20,4\ncircles,angles-1,0,20,9\n',
        },
    )
    result = command(
        "evaluate", "--model", "tfidf", "--links", "links.csv", "--segment-labels", "grades.csv", "--format", "json"
    )
    figures = figures_of(result)
    assert (figures["video_to_skill_mrr"], figures["segment_auc"]) == (0.75, 0.5)
    assert "links.csv line 6: the lake has no video 'nobody'" in result.stderr and "from 0 to 4" in result.stderr
    assert 'its skill "matrices" is at rank 2, and "angles" is first' in result.stderr


def test_too_few_links_is_a_wrong_call(tmp_path):
    run_directly(tmp_path / "lake", small_course(tmp_path / "course"))
    result = command("evaluate")
    assert result.returncode == 2 and "give --links" in result.stderr
