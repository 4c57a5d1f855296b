import io
import json
from functools import partial

import av
import pytest

from tasks.runtime.failures import SourceError
from tasks.sources.kolibri.database import content_id
from tests.support.channels import channel_files, topic, video, vtt
from tests.support.courses import query
from tests.support.crawls import refresh_from
from tests.support.khan_site import EXPORT, export
from tests.support.server import CHALLENGE, Reply

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("media_in_this_process")]

TEXTS = (
    "SELECT title, string_agg(text, ' ' ORDER BY cue_index) FROM videos LEFT JOIN captions USING (video_id) GROUP BY 1"
)
ROLLING = (
    "WEBVTT\n\n00:00.000 --> 00:01.000\n \none<00:00.500><c> two</c>\n\n"
    "00:01.000 --> 00:01.010\none two\n \n\n"
    "00:01.010 --> 00:02.000\none two\nthree<00:01.500><c> four</c>\n"
)


@pytest.fixture
def run(server, lake):
    return partial(refresh_from, server, lake)


@pytest.fixture
def publish(server, clips):
    """A video on the site of the plug-in in tests/support/plugins."""

    def track(name, text):
        server.files[f"/{name}.vtt"] = text
        return [{"ext": "vtt", "url": f"{server.url}/{name}.vtt"}]

    def add(name, manual=None, automatic=None, formats=None):
        formats = formats or {"small": (clips[0], {"height": 360}), "large": (clips[1], {"height": 1080})}
        server.files.update({f"/{name}-{kind}.mp4": content for kind, (content, _) in formats.items()})
        info = {
            "title": name,
            "license": "CC BY",
            "uploader": "Our school",
            "chapters": [{"start_time": 0, "end_time": 2, "title": "Start"}],
            "formats": [
                {"format_id": kind, "url": f"{server.url}/{name}-{kind}.mp4", **facts}
                for kind, (_, facts) in formats.items()
            ],
            "subtitles": {"de": track(f"{name}-de", vtt("Deutsch")), **({"en": track(name, manual)} if manual else {})},
            "automatic_captions": {"en": track(f"{name}-auto", automatic)} if automatic else {},
            "language": "en",
        }
        server.files[f"/videos/{name}.json"] = json.dumps(info)
        return f"/watch?v={name}"

    return add


def playlist(server, name, *pages):
    server.files.update(
        {f"/lists/{name}/{number}.json": json.dumps(page) for number, page in enumerate([*pages, []], 1)}
    )
    return f"/playlist?list={name}"


def test_a_channel_takes_manual_captions_then_automatic_ones_then_whisper(server, lake, run, publish, clips):
    apart = {"picture": (clips[2], {"acodec": "none", "vcodec": "h264"}), "sound": (clips["sound"], {"vcodec": "none"})}
    first = playlist(server, "first", [publish("manual", vtt("Typed."), ROLLING)], [publish("auto", None, ROLLING)])
    second = playlist(server, "second", [publish("heard", formats=apart), "/watch?v=manual", "/watch?v=private"])
    server.fail("/auto-auto.vtt", Reply(429, headers=[("Retry-After", "1")]))
    server.fail("/manual-small.mp4", "cut", 503)
    run(server.url + playlist(server, "channel", [first, second]), keep_media=False)

    texts = dict(query(lake, TEXTS))
    assert (texts["manual"], texts["auto"]) == ("Typed.", "one two three four") and "usual kind" in texts["heard"]
    assert query(lake, "SELECT item_id, reason LIKE '%404%' FROM failures") == [("loopbackvideo:private", True)]
    assert query(lake, "SELECT DISTINCT license, attribution FROM videos") == [("CC BY", "Our school")]
    assert query(lake, "SELECT len(topic_ids) FROM videos WHERE title = 'manual'") == [(2,)]
    assert query(
        lake,
        "SELECT count(keyframe_path), count(DISTINCT moment_index) FROM segments JOIN key_moments USING (video_id)",
    ) == [(3, 1)]
    assert not [path for path in server.sent if "large" in path or "-de" in path] and not [*lake.glob("downloads/*/*")]

    assert not run().has_changed
    assert all(path.startswith("/lists/") for path in server.sent)


def test_captions_that_stay_rationed_mean_whisper_until_they_come(server, lake, run, publish, clips):
    source = server.url + publish("talk", None, ROLLING, {"only": (clips["spoken"], {})})
    server.files["/talk-auto.vtt"] = Reply(429)
    assert "429" in run(source).first_failures[0]
    assert query(lake, "SELECT caption_origin FROM videos") == [("whisper",)]
    server.files["/talk-auto.vtt"] = ROLLING
    assert run().failure_count == 0 and dict(query(lake, TEXTS)) == {"talk": "one two three four"}


def test_a_playlist_that_fails_halfway_loses_no_video(server, lake, run, publish):
    one, two, three = (publish(name, vtt(name)) for name in ("one", "two", "three"))
    run(server.url + playlist(server, "all", [one], [two]), video_quality="none")
    playlist(server, "all", [three, one])
    server.files["/lists/all/2.json"] = Reply(500)
    assert run().failure_count == 1 and dict(query(lake, TEXTS)) == {name: name for name in ("one", "two", "three")}
    playlist(server, "all", [three, one])
    assert run(allow_loss=True).changes["videos"].removed == 1


def test_bot_checks_stop_all_of_a_runs_sources(server, run, publish):
    names = ["one", "two", "three"]
    server.files.update(
        {f"/videos/{name}.json": '{"refusal": "Sign in to confirm you\'re not a bot"}' for name in names}
    )
    first = playlist(server, "first", [f"/watch?v={name}" for name in names])
    second = playlist(server, "second", [publish("four", vtt("four"))])
    server.files["/page.html"] = '<html><a href="a.mp4">A file</a>'
    summary = run(*(server.url + path for path in (first, second, "/page.html")), video_quality="none")
    assert summary.failure_count == 4 and not server.asked("/videos/four.json")
    assert sum("stopped asking" in notice for notice in summary.notices) == 1


def test_a_limit_reads_no_more_of_a_playlist_than_it_needs(server, run, publish):
    source = server.url + playlist(server, "long", *([publish(f"v{number}", vtt("Hi"))] for number in range(9)))
    assert run(source, limit=2, video_quality="none").changes["videos"].total == 2
    assert not server.asked("/lists/long/4.json")


def test_a_course_page_gives_its_videos_and_their_tracks(server, lake, run, publish, clips):
    page = f"""<html lang="en"><title>Course</title><a rel="license" href="/terms">CC0</a>
        <h2>First</h2><video><source src="a/1.mp4"><track srclang="fr" src="fr.vtt"><track srclang="en" src="en.vtt">
          <track kind="chapters" src="chapters.vtt"></video>
        <a href="b/1.mp4">Second</a> <a href="b/1.en.vtt">captions</a> <a href="about.html">About</a>
        <iframe src="{publish("framed", vtt("In a frame."))}"></iframe> <video src="file:///lesson.mp4"></video>"""
    files = {
        "index.html": page,
        "a/1.mp4": clips[2],
        "b/1.mp4": clips[3],
        "en.vtt": vtt("One."),
        "b/1.en.vtt": vtt("Two."),
    }
    server.files.update({f"/course/{name}": content for name, content in files.items()})
    assert run(f"{server.url}/course/index.html").failure_count == 0
    assert dict(query(lake, TEXTS)) == {"First": "One.", "Second": "Two.", "framed": "In a frame."}
    assert query(lake, "SELECT license FROM videos") == [("CC0",), ("CC0",), ("CC BY",)]

    assert not run().has_changed and server.sent == ["/course/index.html"]
    server.files["/course/en.vtt"] = vtt("Edited.")
    run()
    assert dict(query(lake, TEXTS))["First"] == "Edited."
    server.files["/course/index.html"] = "<html><p>Please sign in."
    assert run().changes["videos"].total == 3


def test_a_file_a_feed_and_a_stream(server, lake, run, clips):
    stream = io.BytesIO()
    with av.open(io.BytesIO(clips[2])) as source, av.open(stream, "w", "mpegts") as copy:
        picture = copy.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.dts is not None:
                packet.stream = picture
                copy.mux(packet)
    item = f'<item><title>Episode</title><enclosure url="{server.url}/episode.mp4" type="video/mp4"/></item>'
    server.files = {
        "/alone.mp4": clips[0],
        "/episode.mp4": clips[1],
        "/feed.xml": f'<?xml version="1.0"?><rss version="2.0"><channel><title>Feed</title>{item}</channel></rss>',
        "/part.ts": stream.getvalue(),
        "/stream.m3u8": "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\npart.ts\n#EXT-X-ENDLIST\n",
    }
    assert run(*(f"{server.url}/{name}" for name in ("alone.mp4", "feed.xml", "stream.m3u8"))).failure_count == 0
    assert query(lake, "SELECT count(DISTINCT keyframe_path), min(round(end_seconds)) FROM segments") == [(3, 3)]
    assert not run().has_changed and not {"/part.ts", "/episode.mp4"} & set(server.sent)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"/robots.txt": "User-agent: *\nDisallow: /page"}, "does not allow"),
        ({"/page.html": CHALLENGE}, "bot challenge"),
        ({"/page.html": Reply(404)}, "HTTP 404"),
        ({"/page.html": "<html><p>No video here."}, "no videos"),
    ],
)
def test_a_page_that_gives_nothing_says_why(server, run, files, message):
    server.files = files
    with pytest.raises(SourceError, match=message):
        run(f"{server.url}/page.html")


def test_a_channel_video_without_a_file_comes_from_youtube(server, lake, run, publish):
    server.files = channel_files(topic("math", "Math", video("known", "Known"), video("unknown", "Unknown")))
    server.files[EXPORT] = export({"id": "x1", "kind": "Video", "slug": "a", "youtube_id": "known"})
    publish("known", vtt("From the other site."))
    run("khan:math")
    assert dict(query(lake, TEXTS)) == {"Known": "From the other site.", "Unknown": None}
    assert query(lake, "SELECT item_id FROM failures") == [(content_id("unknown"),)]
