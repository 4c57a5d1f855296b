"""A program that was written against an earlier release."""

from importlib import import_module

import pytest

from tasks._moved import MOVED
from tests.support.courses import query, run_directly, write_files


def test_every_old_module_imports_and_refuses_a_name_that_it_never_had():
    for old in MOVED:
        assert not hasattr(import_module(old), "no_such_name")
    assert import_module("tasks.work") is import_module("tasks.runtime.work")
    with pytest.raises(ModuleNotFoundError):
        import_module("tasks.no_such_module")


def test_the_released_stages_change_their_draft_and_give_the_tables_of_a_refresh(lake, course, tmp_path):
    from tasks.draft import Draft
    from tasks.merge import merge_sources
    from tasks.related import relate_videos
    from tasks.score import score_all
    from tasks.train import Policy, train_model

    from flows.ingest import ingest
    from flows.score import publish_scored
    from flows.settings import load_settings
    from storage.lake import Lake
    from venet.progress import ignore_progress

    store, settings = Lake(lake), load_settings(lake=lake)
    with store.locked():
        draft = ingest.fn(str(course), Draft.start(store), {"lake": str(lake)})
        draft.manifest.tables.update(merge_sources(store, draft.manifest.sources, []))
        train_model(store, draft, "tfidf", settings.for_models, ignore_progress, Policy())
        score_all(store, draft, "cpu", ignore_progress)
        relate_videos(store, draft, "best", settings.encoder, "cpu", ignore_progress)
        assert publish_scored(draft, settings).model == "tfidf"
    run_directly(tmp_path / "refreshed", course)
    for table in ("videos", "segments", "video_similarity", "related_videos"):
        assert query(lake, f"FROM {table}") == query(tmp_path / "refreshed", f"FROM {table}") != []


def test_the_released_video_processor_gives_the_rows_of_a_refresh(lake, tmp_path, clips):
    from tasks.media import MediaSettings, MediaStages
    from tasks.media_pool import MediaPool
    from tasks.videos import VideoProcessor, batches
    from tasks.work import Work

    from storage.lake import Lake
    from tasks.sources.folder import list_folder

    course = write_files(tmp_path / "course", {"board.mp4": clips[0], "board.txt": "A board with some words."})
    work = Work(Lake(lake), {})
    with MediaPool(1) as pool:
        processor = VideoProcessor(str(course), work, MediaStages(work, pool, MediaSettings(read_board=False)), 100)
        (batch,) = batches(list_folder(course, work.lake, None).videos)
        segments = processor.process(batch)["segments"]
    run_directly(lake, course, read_board=False)
    assert [tuple(row.values()) for row in segments.to_pylist()] == query(lake, "FROM segments")
