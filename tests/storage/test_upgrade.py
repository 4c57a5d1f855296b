"""Lakes that earlier releases have written. Never make their files again: a new format gets one beside them."""

import io
import json
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from storage.cache import cache_key, write_entry
from storage.lake import Lake
from storage.parquet import read_rows
from storage.query import connect
from storage.snapshots import damaged_files
from storage.tables import TABLES
from storage.upgrade import EVERY_MARK, add_missing_tables
from storage.vacuum import free_files
from storage.views import VIEWS
from tests.support.courses import command, query, run_directly, write_files

FIXTURES = Path(__file__).parents[1] / "fixtures"

pytestmark = pytest.mark.tries_every_catalog


def stored_lake(version, folder):
    with zipfile.ZipFile(FIXTURES / f"lake-format-{version}.zip") as archive:
        archive.extractall(folder)
    return Lake(folder)


def assert_export_has_the_stored_rows(lake, folder):
    assert command("export", folder).returncode == 0
    names = {*TABLES, *(view.name for view in VIEWS if not view.parameter)}
    exported = {name: pq.read_table(f"{folder}/latest/{name}.parquet") for name in names}
    for name, table in TABLES.items():
        assert set(exported[name].column_names) >= set(table.arrow_schema.names)
    for name, expected in json.loads((lake.root / "expected.json").read_text()).items():
        assert len(exported[name]) == len(expected)
    assert len(exported["clips"]) > 0


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2])
def test_an_older_lake_is_exported_refreshed_and_rolled_back(lake, tmp_path, version, without_reranker):
    lake = stored_lake(version, lake)
    stored = lake.manifest()
    assert_export_has_the_stored_rows(lake, "before")

    run_directly(lake.root, write_files(tmp_path / "more", {"videos.csv": "video_id,title\nextra,Circles again\n"}))
    assert lake.manifest().format_version == 3
    unsplit = "SELECT video_id FROM captions EXCEPT SELECT video_id FROM sentences"
    assert query(lake.root, "FROM sentences") and not query(lake.root, unsplit)

    assert command("rollback").returncode == 0
    assert lake.manifest() == stored and stored.format_version == version
    assert damaged_files(lake, stored) == []
    assert_export_has_the_stored_rows(lake, "after")


@pytest.mark.slow
def test_verdicts_from_before_the_table_marks_are_marks(lake, tmp_path):
    lake = stored_lake(1, lake)
    verdict = {"video_id": "circles", "exercise_id": "circles-1", "verdict": "wrong", "source": "course"}
    pq.write_table(pa.Table.from_pylist([verdict]), tmp_path / "reviews.parquet")
    manifest = lake.manifest()
    (source,) = manifest.sources.values()
    manifest.tables["reviews"] = source["reviews"] = lake.adopt(tmp_path / "reviews.parquet", "tables/reviews")
    (lake.snapshots_path / f"{manifest.snapshot_id}.json").write_text(manifest.model_dump_json())

    with connect(lake, manifest.snapshot_id) as database:
        assert database.execute(f"SELECT verdict, reviewer FROM ({EVERY_MARK})").fetchall() == [("wrong", None)]
    add_missing_tables(lake, manifest, split=lambda cues, language: [])
    assert read_rows(lake, source["marks"], list(verdict)) == [verdict]
    assert read_rows(lake, source["reviews"]) == []


def test_a_vacuum_frees_the_cache_that_nothing_reads_any_more(lake):
    lake = stored_lake(2, lake)
    array = io.BytesIO()
    np.save(array, np.zeros(3))
    key = cache_key("an item")
    arrays = (f"{folder}/{key[:2]}/{key}" for folder in ("vectors", "encode/a-model"))
    write_files(lake.cache_path, dict.fromkeys(arrays, zlib.compress(array.getvalue(), 0)))
    write_entry(lake.cache_path, "answers", key, {})
    write_files(lake.cache_path, {"packs/vectors/new.pack": array.getvalue()})
    for folder in ("scenes", "speech", "board", "vectors"):
        write_entry(lake.cache_path, folder, cache_key(folder), {"result": None})

    assert free_files(lake, keep=1, is_dry_run=True).removed_files == free_files(lake, keep=1).removed_files == 3
    folders = ["board", "packs", "scenes", "speech", "vectors"]
    assert sorted(folder.name for folder in lake.cache_path.iterdir()) == folders
    files = (file.relative_to(lake.cache_path) for file in lake.cache_path.rglob("*") if file.is_file())
    assert sorted(file.parts[0] for file in files) == folders
