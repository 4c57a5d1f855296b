"""Which videos the plan takes to be due."""

from dataclasses import replace

import pytest

from tasks.ingest.kept_videos import KeptVideos
from tasks.ingest.plan import Batch, FinishedVideos, plan_videos
from tasks.ingest.settings import SegmentSettings, SpeechSettings
from tasks.ingest.video import Video
from tasks.runtime.failures import Failure
from tasks.sources.dispatch import list_source
from tasks.sources.records import PendingDetails, VideoRecord
from tests.support.courses import write_files
from tests.support.crawls import crawl_into


@pytest.fixture
def plan(lake, course):
    """Plans a night and gives the names of its due batches. Their videos then finish, with these failures."""

    def plan(*failures, retries_failed=False, **settings):
        with crawl_into(lake, **settings) as crawl:
            chosen = [crawl.settings.of(SpeechSettings), crawl.settings.of(SegmentSettings)]
            finished = FinishedVideos(crawl.cache, chosen, retries_failed)
            batches = plan_videos(list_source(str(course), crawl).videos, finished, KeptVideos(crawl.cache, "", ""))
            due = [batch for batch in batches if batch.is_due]
            for video in (video for batch in due for video in batch.videos):
                finished.add(video, replace(video, failures=failures))
            return [batch.name for batch in due]

    return plan


def test_media_start_largest_first_and_texts_share_a_batch(plan, course):
    write_files(course, {"small.mp4": b"x", "large.mp4": b"xx"})
    assert plan() == ["large", "small", "fractions and 2 more"]


def test_a_video_is_due_again_when_its_file_or_a_setting_of_its_stages_changes(plan, course):
    plan()
    assert plan() == plan(device="cpu") == []
    write_files(course, {"chance.txt": "Other words."})
    assert plan() == ["chance"]
    assert plan(segment_words=20) == ["fractions and 2 more"]


def test_a_retryable_failure_is_due_every_night_and_a_permanent_one_when_asked(plan):
    failure = Failure("a", "captions", "cause")
    assert plan(replace(failure, is_retryable=True)) == plan(failure) == ["fractions and 2 more"]
    assert plan() == []
    assert plan(retries_failed=True) == ["fractions and 2 more"]
    assert plan(retries_failed=True) == []


@pytest.mark.parametrize("are_known", [True, False])
def test_the_plan_takes_only_the_details_that_need_no_request(lake, are_known):
    details = PendingDetails(lambda record: replace(record, title="Found"), lambda _: are_known)
    with crawl_into(lake) as crawl:
        finished, kept = FinishedVideos(crawl.cache, [], False), KeptVideos(crawl.cache, "", "")
        (batch,) = plan_videos([VideoRecord("a", complete=details)], finished, kept)
    assert (batch.is_due, batch.videos[0].record.title) == ((False, "Found") if are_known else (True, ""))


def test_any_id_gives_a_name_that_a_server_takes():
    assert Batch([Video(VideoRecord("a\udc80\x1b é"))]).name == "a\ufffd\ufffd é"
