"""yt-dlp's own YouTube extractor. Its requests are sent to a loopback server, whose answers are of our making."""

import json
import sysconfig
import time
from functools import partial
from urllib.parse import urlsplit

import pytest
from yt_dlp import YoutubeDL
from yt_dlp.networking import Request

from flows.settings import load_settings
from tasks.ingest.source_check import check_source
from tasks.runtime.failures import FetchError, SourceError
from tasks.sources.http.hosts import BotCheckError, YoutubePace
from tasks.sources.records import VideoRecord
from tasks.sources.web.youtube import check_js_runtime
from tasks.sources.web.ytdlp_videos import YtdlpVideos
from tests.support.crawls import crawl_into
from tests.support.server import Reply
from venet.errors import CallError

PLAYER = "/youtubei/v1/player"
WATCH = "https://www.youtube.com/watch?v="
NOT_A_BOT = {"status": "LOGIN_REQUIRED", "reason": "Sign in to confirm you\N{RIGHT SINGLE QUOTATION MARK}re not a bot"}
TOO_OFTEN = {"status": "UNPLAYABLE", "reason": "This content isn't available, try again later."}
CAPTCHA = {"status": "ERROR", "reason": "Video unavailable", "errorScreen": {"playerCaptchaViewModel": {"a": 1}}}
PRIVATE = {"status": "LOGIN_REQUIRED", "reason": "This video is private"}
SECRET = "s3cret-value"
COOKIE = f"127.0.0.1\tFALSE\t/\tFALSE\t0\tSID\t{SECRET}"


def stream(itag, codecs, height=None):
    kind = "video" if height else "audio"
    size = {"height": height, "width": height * 16 // 9, "qualityLabel": f"{height}p"} if height else {}
    return {"itag": itag, "url": f"http://127.0.0.1/{itag}", "mimeType": f'{kind}/mp4; codecs="{codecs}"', **size}


@pytest.fixture(autouse=True)
def runtimes(tmp_path, monkeypatch):
    """The only programs that yt-dlp can find."""
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(folder))
    get_path = sysconfig.get_path
    monkeypatch.setattr(sysconfig, "get_path", lambda name, *a, **k: folder if name == "scripts" else get_path(name))

    def install(program, version):
        (folder / program).write_text(f"#!/bin/sh\necho '{version}'\n")
        (folder / program).chmod(0o755)

    return install


@pytest.fixture(autouse=True)
def youtube(server, monkeypatch):
    """Sets what YouTube says of the next videos."""
    urlopen = YoutubeDL.urlopen

    def on_loopback(ydl, request):
        url = request if isinstance(request, str) else request.url
        return urlopen(ydl, Request(server.url + urlsplit(url).path))

    def answer(status=None, **offered):
        streams = {
            "formats": [stream(18, "avc1.42001E, mp4a.40.2", 360)],
            "adaptiveFormats": [
                *(stream(itag, "avc1.4d401e", height) for itag, height in ((134, 360), (137, 1080), (264, 1440))),
                stream(140, "mp4a.40.2"),
            ],
            **offered,
        }
        playable = {"playabilityStatus": {"status": "OK"}, "videoDetails": {"title": "Sums"}, "streamingData": streams}
        server.files[PLAYER] = lambda query: json.dumps({"playabilityStatus": status} if status else playable)
        server.requests.clear()

    monkeypatch.setattr(YoutubeDL, "urlopen", on_loopback)
    server.files = {"/watch": Reply(body=b"<html></html>"), **{f"/{itag}": str(itag) for itag in (18, 137, 140)}}
    server.files["/youtubei/v1/next"] = json.dumps({"contents": {"twoColumnWatchNextResults": {}}})
    answer()
    return answer


def complete(sites, number=0):
    url = f"{WATCH}video{number:06}"
    return sites.details_of({"_type": "url", "url": url}, url)(VideoRecord(url))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("quality", "status"), [("none", NOT_A_BOT), ("low", NOT_A_BOT), ("none", TOO_OFTEN), ("none", CAPTCHA)]
)
def test_a_bot_check_is_not_stored_and_the_next_night_goes_on(youtube, lake, quality, status):
    youtube(status)
    with crawl_into(lake, video_quality=quality) as crawl, pytest.raises(BotCheckError, match="cookies_file"):
        complete(YtdlpVideos(crawl))
    youtube()
    with crawl_into(lake, video_quality=quality) as crawl:
        assert complete(YtdlpVideos(crawl)).title == "Sums"


def test_a_video_has_its_details_while_the_answer_is_recent(lake):
    def listed(**settings):
        sites = YtdlpVideos(crawl_into(lake, **settings))
        return VideoRecord(url, complete=sites.details_of({"_type": "url", "url": url}, url))

    url = f"{WATCH}video000000"
    video = listed()
    assert not video.has_details()
    video.complete(video)
    assert listed().has_details()
    assert not listed(recheck_days=0).has_details()


def test_a_private_video_fails_by_itself_even_if_only_text_is_wanted(youtube, lake):
    youtube(PRIVATE)
    with crawl_into(lake, video_quality="none") as crawl:
        sites = YtdlpVideos(crawl)
        for number in range(4):
            with pytest.raises(FetchError, match="This video is private"):
                complete(sites, number)


@pytest.mark.slow
def test_repeated_bot_checks_stop_the_night(youtube, server, lake):
    with crawl_into(lake) as crawl:
        sites = YtdlpVideos(crawl)
        for number, status in enumerate([NOT_A_BOT, None, NOT_A_BOT, NOT_A_BOT, NOT_A_BOT]):
            youtube(status)
            try:
                complete(sites, number)
            except BotCheckError as error:
                assert status and "answered with a bot check" in str(error)
        youtube()
        with pytest.raises(BotCheckError, match="was not asked"):
            complete(sites, 9)
        assert complete(sites, 1).title == "Sums" and not server.requests
    assert sum("stopped asking" in notice for notice in crawl.notices) == 1


def test_the_pace_is_even_and_halves_with_each_bot_check(monkeypatch):
    waits, pace = [], YoutubePace()
    monkeypatch.setattr(time, "monotonic", lambda: sum(waits))
    take_turn = partial(pace.wait_turn, 225, waits.append)
    take_turn()
    for _ in range(5):
        take_turn()
        pace.note_bot_check("the same video")
    assert waits == [16, 32, 64, 128, 128] and load_settings().youtube_videos_per_hour < 300


@pytest.mark.slow
def test_requests_for_videos_keep_to_the_rate(server, lake):
    with crawl_into(lake, youtube_videos_per_hour=3600) as crawl:
        sites, started = YtdlpVideos(crawl), time.monotonic()
        complete(sites, 0), complete(sites, 1)
    assert server.asked("/watch")[-1].time - started >= 1


@pytest.mark.parametrize(("quality", "itags"), [("high", ["137", "140"]), ("low", ["18"])])
def test_the_quality_decides_before_the_number_of_files(lake, quality, itags):
    with crawl_into(lake, video_quality=quality) as crawl:
        assert [file.path().read_text() for file in complete(YtdlpVideos(crawl)).files] == itags


@pytest.mark.slow
def test_a_video_that_was_offered_only_small_is_fetched_again_once_it_is_offered_large(youtube, lake):
    for offered, itags in (({"adaptiveFormats": []}, ["18"]), ({}, ["137", "140"])):
        youtube(**offered)
        with crawl_into(lake, video_quality="high", recheck_days=0) as crawl:
            assert [file.path().read_text() for file in complete(YtdlpVideos(crawl)).files] == itags


@pytest.mark.parametrize(
    "content",
    [
        f"# Netscape HTTP Cookie File\n\n.other.example\tTRUE\t/\tFALSE\t0\tOTHER\t1\n{COOKIE}\n".encode(),
        f"#HttpOnly_{COOKIE}\r\n".encode("utf-8-sig"),
        COOKIE.encode("utf-16"),
    ],
    ids=["plain", "as Windows saves it", "UTF-16"],
)
def test_cookies_go_to_their_own_site_and_nowhere_else(server, lake, tmp_path, content):
    (file := tmp_path / "cookies.txt").write_bytes(content)
    with crawl_into(lake, cookies_file=file) as crawl:
        complete(YtdlpVideos(crawl)).media.path()
    assert server.asked(PLAYER)[0].headers["Cookie"] == f"SID={SECRET}" and file.read_bytes() == content
    assert not [path for path in lake.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        ("# nothing\n", "holds no cookies"),
        (json.dumps([{"value": SECRET}]), "line 1 is not a cookie"),
        (COOKIE + "\n" + COOKIE.replace("\t", " "), "line 2 is not a cookie"),
        (f".{COOKIE}", "line 1 is not a cookie"),
        (f"{COOKIE}\N{SNOWMAN}", "line 1 has a character"),
    ],
)
def test_a_bad_cookies_file_is_named_and_never_quoted(lake, tmp_path, capfd, content, cause):
    if content:
        (tmp_path / "cookies.txt").write_text(content)
    with crawl_into(lake, cookies_file="cookies.txt") as crawl, pytest.raises(SourceError, match=cause) as caught:
        YtdlpVideos(crawl)
    assert SECRET not in str(caught.value) + "".join(capfd.readouterr())


@pytest.mark.parametrize("pasted", [COOKIE, f"SID={SECRET}; a=b/c"])
def test_cookies_pasted_into_the_setting_are_refused_unquoted(pasted):
    with pytest.raises(CallError, match="path of a file") as caught:
        load_settings(cookies_file=pasted)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("installed", "result", "words"),
    [
        ({}, "failed", "none is on the PATH"),
        ({"node": "v20.19.0", "deno": "deno 2.2.9 (stable)"}, "failed", "deno 2.2.9 is too old and node 20.19.0 is"),
        ({"node": "v99.1.0", "deno": "deno 1.46.0"}, "ok", "node 99.1.0"),
        ({"deno": "deno 99.0.0 (stable)"}, "ok", "deno 99.0.0"),
    ],
)
def test_the_version_of_the_javascript_runtime_is_tested(runtimes, installed, result, words):
    for program, version in installed.items():
        runtimes(program, version)
    step = check_js_runtime(is_needed=True)
    assert step.result == result and words in step.detail


def test_check_names_a_bot_check_and_an_old_runtime(youtube, runtimes, server, lake):
    def results(source):
        with crawl_into(lake) as crawl:
            return {step.step: (step.result, step.detail) for step in check_source(source, crawl)}

    youtube(NOT_A_BOT)
    runtimes("node", "v20.19.0")
    steps = results(f"{WATCH}video000000")
    assert "bot check" in steps["listing"][1] and steps["JavaScript runtime"][0] == "failed"
    assert results(f"{server.url}/page.html")["JavaScript runtime"][0] == "warning"
