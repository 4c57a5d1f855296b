import json
import shutil
import subprocess
from pathlib import Path

from tests.support.courses import query, small_course

PROJECT = Path(__file__).parents[2]


def prefect(*arguments, **options):
    result = subprocess.run(
        ["prefect", "--no-prompt", *arguments], capture_output=True, text=True, timeout=300, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_nightly_deployment_fills_the_lake_through_a_worker(prefect_server, tmp_path):
    shutil.copy(PROJECT / "prefect.yaml", tmp_path)
    (tmp_path / "flows").symlink_to(PROJECT / "flows")
    small_course(tmp_path / "course")
    for pool in ("venet-cpu", "venet-gpu"):
        prefect("work-pool", "create", pool, "--type", "process")
    deployed = prefect("deploy", "--all")
    assert all(name in deployed for name in ("refresh/nightly", "score/batch", "train/gpu"))

    prefect("deployment", "run", "refresh/nightly", "--params", json.dumps({"sources": ["course"], "model": "tfidf"}))
    prefect("worker", "start", "--pool", "venet-cpu", "--run-once", cwd=tmp_path / "course")
    assert query(tmp_path / "lake", "SELECT count(*) FROM video_similarity") == [(9,)]
