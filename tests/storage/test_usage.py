"""A vacuum frees what only a forgotten source has used."""

import pytest

from storage.cache import Packs
from storage.lake import Lake
from tasks.publishing.afterwards import vacuum_lake
from tests.support.channels import vtt
from tests.support.courses import COURSE_EXPORT, write_files
from tests.support.crawls import QUICK
from tests.support.kitchen import kitchen_course
from tests.support.lakes import night
from tests.support.packages import tarred
from venet.neural.encoder import TextEncoder

pytestmark = pytest.mark.slow


def files_in(lake, *folders):
    return {file for folder in folders for file in (lake / folder).rglob("*") if file.is_file()}


def test_downloads_and_cached_work_go_with_their_last_source(server, lake, course, tmp_path):
    server.files = {
        "/page.html": '<html><title>A</title><video src="a.mp4"><track src="a.vtt"></video>',
        "/a.vtt": vtt("Add them."),
    }
    package = write_files(tmp_path / "other", {"export.tar.gz": tarred(COURSE_EXPORT)})
    write_files(package, {"videos.csv": "video_id\nsame\n", "same.txt": (course / "chance.txt").read_text()})
    folders = ("downloads", "cache/captions", "cache/exercises", "cache/download", "cache/packages", "cache/usage")
    night(lake, course)
    own = files_in(lake, *folders)
    night(lake, package, f"{server.url}/page.html", **QUICK, video_quality="none")
    assert len(files_in(lake, "downloads")) >= 2
    night(lake, forget=[package, f"{server.url}/page.html"])
    vacuum_lake(Lake(lake), keep=7)
    assert files_in(lake, *folders) == own


def test_a_forgotten_sources_vectors_go_and_the_others_stay(lake, course, tmp_path, monkeypatch):
    vectors = Packs(lake / "cache", "vectors")
    night(lake, course, model="venet-plus", reranker="none")
    others = [Packs(lake / "cache", name) for name in ("forward indexes", "plain texts", "lecture stems")]
    own_count, other_counts = len(vectors), [*map(len, others)]
    night(lake, kitchen_course(tmp_path / "kitchen"), model=None)
    night(lake, forget=[tmp_path / "kitchen"], model=None)
    assert len(vectors) > own_count + 10
    vacuum_lake(Lake(lake), keep=7)
    assert len(vectors) <= own_count
    assert [*map(len, others)] == other_counts and all(other_counts)

    encoded, encode = [], TextEncoder.vectors
    monkeypatch.setattr(TextEncoder, "vectors", lambda self, texts: encoded.extend(texts) or encode(self, texts))
    night(lake, retrain=True, model=None)
    assert not [text for text in encoded if "circle" in text]
