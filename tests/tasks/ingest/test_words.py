"""The stages that give a video its words, without a flow around them."""

import pytest

from storage.lake import Lake
from tasks.ingest.media import MediaReader
from tasks.ingest.settings import SceneSettings, SegmentSettings, SpeechSettings
from tasks.ingest.stages import cut_segments, find_scenes, read_caption_files, transcribe
from tasks.ingest.video import Video, Words
from tasks.runtime.stage_cache import StageCache
from tasks.sources.files import LocalFile
from tasks.sources.records import VideoRecord
from tests.support.captions import srt
from tests.support.media import board, held, join_streams, write_media
from tests.support.processes import in_this_process


@pytest.fixture
def cache(lake):
    with Lake(lake).locked(0, print):
        yield StageCache(Lake(lake))


@pytest.fixture
def read(tmp_path, cache):
    """A video of six seconds, with captions beside it and inside it."""

    def read(beside=None, inside=None):
        parts, media = (
            [write_media(tmp_path / "plain.mp4", held((board(1), 6)))],
            MediaReader(cache, in_this_process, 60),
        )
        record = VideoRecord("a", media=LocalFile(tmp_path, "a.mkv", cache))
        if inside:
            (tmp_path / "inside.srt").write_text(inside)
            parts.append(tmp_path / "inside.srt")
        if beside:
            (tmp_path / "a.txt").write_text(beside)
            record.caption_files.append(LocalFile(tmp_path, "a.txt", cache))
        join_streams(tmp_path / "a.mkv", parts)
        scanned = find_scenes(Video(record), media, SceneSettings())
        return transcribe(read_caption_files(Video(record), cache), scanned, media, SpeechSettings())

    return read


@pytest.mark.parametrize(
    ("beside", "text"), [(None, "inside"), ("no times", "inside"), (srt((3601, 3602, "beside")), "beside")]
)
def test_timed_captions_beside_a_video_come_before_those_inside_it(read, beside, text):
    video = read(beside, inside=srt((1, 2, "inside")))
    assert video.words == Words([(1, 2, text)], "file") and not video.failures


def test_times_that_miss_the_video_are_reported_and_the_words_kept(read):
    video = read(srt((100, 102, "Too late.")))
    assert video.words == Words([(0, 6, "Too late.")], "file", are_estimated=True)
    assert [failure.reason[:37] for failure in video.failures] == ["a.txt: its times do not fit the video"]


def test_times_of_day_are_estimates(read):
    words = read("[Ann] 10:02:11\nOne.\n\n[Bo] 10:02:14\nTwo.").words
    assert words.are_estimated and [cue.start_seconds for cue in words.cues] == [0, 3]


@pytest.mark.parametrize(("spoken", "language"), [("en", "en"), ("pt", "pt-BR"), (None, "pt-BR")])
def test_a_video_has_the_language_that_is_spoken_in_it(cache, spoken, language):
    video = Video(VideoRecord("a", language="pt-BR"), words=Words(language=spoken), has_settled_words=True)
    assert cut_segments(video, video, cache, SegmentSettings()).record.language == language
