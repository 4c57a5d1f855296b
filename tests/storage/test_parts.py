import tempfile
from operator import itemgetter
from pathlib import Path
from unittest import mock

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from more_itertools import map_reduce

from storage import catalog, patching
from storage.catalog import sql_text, table_scan
from storage.courses import union_of
from storage.errors import LakeError
from storage.lake import Lake
from storage.manifest import Manifest
from storage.parquet import KeptRows, read_rows, row_count, write_rows, writing
from storage.parts import Parts, files_behind, is_in_parts
from storage.repair import roll_back
from storage.snapshots import damaged_files
from storage.tables import TABLES
from storage.vacuum import free_files
from tests.support.courses import content, linked_course, run_directly, write_files

CAPTIONS = TABLES["captions"]


@pytest.fixture(autouse=True)
def every_table_counts_as_large(monkeypatch):
    monkeypatch.setattr(patching, "LEAST_BYTES", 0)
    monkeypatch.setattr(catalog, "_ROWS_PER_SLICE", 15)


def cues(texts):
    return [
        {"video_id": f"v{n // 4:02}", "cue_index": n % 4, "start_seconds": 0.0, "end_seconds": 1.0, "text": text}
        for n, text in sorted(texts.items())
    ]


def publish(lake, rows):
    file = write_rows(lake, CAPTIONS, rows)
    lake.manifest_path.write_text(Manifest(tables={"captions": file}).model_dump_json())
    return file


@pytest.mark.slow
@settings(max_examples=12)
@given(
    st.lists(st.dictionaries(st.integers(0, 50), st.sampled_from([None, "old", "new", "it's"]), max_size=9), max_size=5)
)
def test_any_run_of_edits_reads_back_as_it_was_written(nights):
    with tempfile.TemporaryDirectory(suffix="it's") as folder:
        lake, texts = Lake(Path(folder)), dict.fromkeys(range(40), "old")
        for edits in [{}, *nights]:
            texts = {n: text for n, text in (texts | edits).items() if text}
            file = publish(lake, cues(texts))
            assert write_rows(lake, CAPTIONS, cues(texts)) == file
            assert row_count(lake, file) == len(texts)
            assert read_rows(lake, file, list(cues(texts)[0])) == cues(texts)
            captions = table_scan(lake.root, file, sql_text(f"{lake.root}/"))
            found = duckdb.execute(f"SELECT text FROM {captions} ORDER BY video_id, cue_index").fetchall()
            assert found == [(row["text"],) for row in cues(texts)]


@pytest.mark.slow
def test_a_patch_holds_only_the_changed_rows_until_there_are_too_many(lake, monkeypatch):
    monkeypatch.setattr(patching, "MOST_FILES", 3)
    lake, texts, stored = Lake(lake), dict.fromkeys(range(40), "old"), []
    for night in range(4):
        texts[night] = "new"
        file = publish(lake, cues(texts))
        stored.append(Parts.read(lake.root / file).row_counts if is_in_parts(file) else "whole")
    assert stored == ["whole", [40, 1], [40, 1, 1], "whole"]
    assert not is_in_parts(publish(lake, cues(dict.fromkeys(texts, "other"))))


def amend(lake, file, earlier, later):
    """Writes only the rows of the videos that differ, and of one that does not."""
    old, new = (map_reduce(cues(texts), itemgetter("video_id")) for texts in (earlier, later))
    kept_ids = {video_id for video_id, rows in new.items() if old.get(video_id) == rows} - {"v00"}
    files = {}
    with writing(lake, [CAPTIONS], into=files, kept=KeptRows({"captions": file}, "video_id", kept_ids)) as writers:
        writers["captions"].add_rows(row for row in cues(later) if row["video_id"] not in kept_ids)
    return files["captions"]


@pytest.mark.slow
@pytest.mark.parametrize("least_bytes", [0, 10**9])
@settings(max_examples=8)
@given(st.lists(st.dictionaries(st.integers(0, 50), st.sampled_from([None, "old", "new"]), max_size=12), max_size=5))
def test_kept_rows_and_written_ones_read_back_as_one_table(least_bytes, nights):
    with tempfile.TemporaryDirectory() as folder, mock.patch.multiple(patching, LEAST_BYTES=least_bytes, MOST_FILES=3):
        lake, texts = Lake(Path(folder)), dict.fromkeys(range(40), "old")
        file = write_rows(lake, CAPTIONS, cues(texts))
        for edits in nights:
            earlier, texts = texts, {n: text for n, text in (texts | edits).items() if text}
            file = amend(lake, file, earlier, texts)
            rows = read_rows(lake, file, list(cues(texts)[0]))
            assert sorted(rows, key=itemgetter(*CAPTIONS.key)) == cues(texts)
            assert row_count(lake, file) == len(texts)
            assert amend(lake, file, texts, texts) == file


def test_a_patch_beside_kept_rows_holds_only_those_that_differ(lake):
    lake, texts = Lake(lake), dict.fromkeys(range(40), "old")
    file = amend(lake, write_rows(lake, CAPTIONS, cues(texts)), texts, texts | {9: "new"})
    assert Parts.read(lake.root / file).row_counts == [40, 1]


def test_a_repeated_row_is_kept_for_the_checks_to_find(lake):
    lake, rows = Lake(lake), cues(dict.fromkeys(range(40), "old"))
    publish(lake, rows)
    assert row_count(lake, publish(lake, [*rows, rows[0]])) == 41


@pytest.mark.slow
def test_a_lake_in_parts_is_rolled_back_vacuumed_and_mended(tmp_path, lake, monkeypatch, without_reranker):
    monkeypatch.setattr(catalog, "_ROWS_PER_SLICE", 50)
    course = linked_course(tmp_path / "course", 6)
    run_directly(lake, course)
    before = content(lake)
    write_files(course, {"barax.txt": "Quite another lesson."})
    run_directly(lake, course)
    after, stored = content(lake), Lake(lake)
    parts = Parts.read(lake / stored.manifest().tables["captions"])

    roll_back(stored, None)
    assert content(lake) == before
    run_directly(lake, course)
    free_files(stored, keep=1)
    assert content(lake) == after and damaged_files(stored, stored.manifest()) == []

    (lake / parts.files[0]).write_bytes(b"")
    assert parts.files[0] in damaged_files(stored, stored.manifest())
    with pytest.raises(LakeError, match="damaged"):
        read_rows(stored, stored.manifest().tables["captions"])
    run_directly(lake, course)
    assert content(lake) == after


def test_a_union_reads_patched_whole_and_empty_tables_as_one(tmp_path):
    lake, texts = Lake(tmp_path / "it's a lake"), dict.fromkeys(range(40), "old")
    lake.root.mkdir()
    publish(lake, cues(texts))
    members = [texts | {3: "new"}, {}, {50: "other"}, {60: "last"}]
    files = [write_rows(lake, CAPTIONS, cues(each)) for each in members]
    union = union_of(lake, "captions", files)
    expected = [row["text"] for each in members for row in cues(each)]
    scan = table_scan(lake.root, union, sql_text(f"{lake.root}/"))
    found = duckdb.execute(f"SELECT text FROM {scan} ORDER BY video_id, cue_index").fetchall()
    assert [text for (text,) in found] == [row["text"] for row in read_rows(lake, union)] == expected
    assert row_count(lake, union) == len(expected)
    assert set(Parts.read(lake.root / files[0]).all_files()) < set(files_behind(lake.root, union))
