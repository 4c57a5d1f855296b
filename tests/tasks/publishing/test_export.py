"""`venet export`, to a folder and to S3."""

import io
import json
import re
import shutil
from pathlib import Path

import duckdb
import pyarrow.parquet as pq
import pytest

from storage.lake import Lake
from storage.snapshots import snapshot_ids
from tasks.publishing import export
from tests.support.courses import command, query, run_directly, small_course, write_files
from tests.support.s3 import Relay, client, s3_server
from venet.errors import RunError

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("without_reranker")]


@pytest.fixture(scope="module")
def two_nights(tmp_path_factory, without_reranker):
    folder = tmp_path_factory.mktemp("export")
    run_directly(folder / "lake", small_course(folder / "course"))
    run_directly(folder / "lake", write_files(folder / "course", {"videos.csv": "video_id,title\nnew,Circles\n"}))
    return folder / "lake"


@pytest.fixture
def ids(two_nights, lake):
    return snapshot_ids(Lake(shutil.copytree(two_nights, lake)))


def test_every_table_and_view_is_plain_parquet_at_a_stable_name(lake, ids):
    out = Path("it's out")
    assert command("export", out, "--snapshot", ids[0]).returncode == 0
    earlier = {file: file.read_bytes() for file in out.glob("snapshots/*/*")}
    assert command("export", out).returncode == 0

    names = [name for (name,) in query(lake, "SELECT view_name FROM duckdb_views() WHERE NOT internal")]
    assert {file.stem for file in out.glob("latest/*.parquet")} == set(names) >= {"clips", "checks", "videos"}
    for name in names:
        exported = duckdb.execute("FROM read_parquet(?) ORDER BY ALL", [f"{out}/latest/{name}.parquet"]).fetchall()
        assert exported == query(lake, f"FROM {name} ORDER BY ALL")
    marker = json.loads((out / "latest.json").read_text())
    assert (marker["snapshot_id"], marker["files"]["videos.parquet"]["row_count"]) == (ids[1], 4)
    assert all(file.read_bytes() == content for file, content in earlier.items())

    write_files(out, {"snapshots/notes/mine.txt": "not ours"})
    assert command("export", out, "--keep", "1").returncode == 0
    assert {each.name for each in out.glob("snapshots/*")} == {ids[1], "notes"}


def test_a_latest_that_is_a_real_folder_and_a_file_system_of_fsspec(lake, ids, tmp_path):
    Path("out/latest").mkdir(parents=True)
    for destination in ("out", f"file://{tmp_path}/by%20url", f"local://{tmp_path}/by-fsspec"):
        assert command("export", destination).returncode == 0
    for name in ("out", "by url", "by-fsspec"):
        assert pq.read_table(f"{name}/latest/videos.parquet").num_rows == 4


@pytest.mark.parametrize("destination", ["lake/out", "lake/manifest.json", "", "nosuch://a/b", "https://127.0.0.1:1/b"])
def test_a_wrong_destination_is_a_wrong_call(ids, destination):
    assert command("export", destination).returncode == 2


def test_an_export_that_fails_fails_the_night_after_it_has_published(lake, ids):
    Path("file").touch()
    with pytest.raises(RunError, match=r"is published, but was not exported.*file/out"):
        run_directly(lake, export_to="file/out")
    assert command("status", "--max-failures", "0").returncode == 1
    published = run_directly(lake, export_to="out").snapshot_id
    assert json.loads(Path("out/latest.json").read_text())["snapshot_id"] == published


def test_s3_with_a_cut_connection_and_wrong_credentials(lake, ids, monkeypatch):
    monkeypatch.setattr(export, "NAMES", ("videos", "segments", "links", "clips"))  # the server is slow
    with s3_server("course") as (port, key, secret), Relay(port) as relay:
        for name, value in {"ACCESS_KEY_ID": key, "SECRET_ACCESS_KEY": secret, "REGION": "us-east-1"}.items():
            monkeypatch.setenv(f"AWS_{name}", value)
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{relay.port}")

        def read(name):
            return client("s3", port, key, secret).get_object(Bucket="course", Key=f"venet/{name}")["Body"].read()

        def marked_videos():
            folder = json.loads(read("latest.json"))["folder"]
            return pq.read_table(io.BytesIO(read(f"{folder}/videos.parquet"))).num_rows

        first = command("export", "s3://course/venet", "--snapshot", ids[0])
        assert first.returncode == 0 and marked_videos() == 3
        assert re.fullmatch(r"(export: \d+ of \d+\n)*", first.stderr)  # progress, and no warning
        for request in (b"/segments.parquet", b"/latest/links.parquet"):
            relay.cut_at = request
            cut = command("export", "s3://course/venet")
            assert cut.returncode == 1 and "the network" in cut.stderr and marked_videos() == 3
            relay.cut_at, relay.is_cut = None, False
        assert command("export", "s3://course/venet", "--keep", "1").returncode == 0 and marked_videos() == 4
        assert pq.read_table(io.BytesIO(read("latest/videos.parquet"))).num_rows == 4
        with pytest.raises(Exception, match="NoSuchKey"):
            read(f"snapshots/{ids[0]}/videos.parquet")

        monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2hunter2")
        refusals = [
            command("export", "s3://course/venet"),
            command("export", f"s3://{key}:hunter2hunter2@course/venet"),
            command("refresh", "--export-to", "s3://course/venet"),
            command("refresh", "--export-to", f"s3://{key}:hunter2hunter2@course/venet"),
        ]
        relay.shutdown()
    assert [each.returncode for each in refusals] == [1, 1, 1, 2]
    assert all("credentials" in each.stderr and "hunter2" not in each.stderr + each.stdout for each in refusals)
    assert not [file for file in lake.rglob("*.json") if "hunter2" in file.read_text()]
