import json
import os
import signal
import subprocess
import time
from functools import partial

import pytest

from tasks.sources.kolibri.database import content_id
from tests.support.channels import CHANNEL, DATABASE, channel_files, exercise, perseus, stored, topic, video, vtt
from tests.support.courses import LESSONS, QUESTIONS, command, last_run_work, query, without_server, write_files
from tests.support.crawls import QUICK, refresh_from, urls_of
from tests.support.server import Reply

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("media_in_this_process")]

SOURCE = f"kolibri:{CHANNEL}"
ORIGINS = "SELECT title, caption_origin, media_path IS NOT NULL FROM videos"
FAILURES = "SELECT item_id, stage, is_retryable FROM failures"


def archive_of(name):
    return perseus({f"{name}-1": QUESTIONS[name]})


def lesson(name, clip, text=None, questions=None):
    leaves = (
        video(name, name, clip, en=vtt(text or LESSONS[name])),
        exercise(f"{name}-skill", name, questions or archive_of(name)),
    )
    return topic(f"{name}-lesson", name.title(), *leaves)


@pytest.fixture
def lessons(clips):
    return {name: lesson(name, clips[number]) for number, name in enumerate(LESSONS)}


@pytest.fixture
def run(server, lake, lessons):
    one, two, three = lessons.values()
    server.files = channel_files(topic("math", "Math", topic("a", "A", one, two), topic("b", "B", two, three)))
    return partial(refresh_from, server, lake)


@pytest.fixture
def venet(server, lake, run, monkeypatch):
    """The command, with the server and the lake in its environment."""
    for name, value in {**urls_of(server), **QUICK, "lake": lake, "read_board": False}.items():
        monkeypatch.setenv(f"VENET_{name.upper()}", str(value))
    return command


def test_a_channel_is_scored_and_the_next_night_fetches_only_what_changed(server, lake, run, lessons, clips):
    summary = run("khan:math", keep_media=False)
    assert summary.failure_count == 0 and "TSV export is unavailable" in summary.notices[0]
    best = "SELECT title, skill_id FROM skill_similarity JOIN videos USING (video_id) WHERE rank_for_video = 1"
    assert dict(query(lake, best)) == {name: content_id(f"{name}-skill") for name in LESSONS}
    assert sorted(query(lake, "SELECT title, len(topic_ids) FROM videos")) == [
        ("chance", 1),
        ("circles", 2),
        ("fractions", 1),
    ]
    assert query(lake, "SELECT count(*) FROM links") == [(3,)]
    assert query(lake, "SELECT DISTINCT license, attribution FROM videos") == [("CC BY-NC-SA", "Our school")]
    assert query(lake, "SELECT DISTINCT license FROM exercises") == [("Special Permissions: Not for sale",)]
    assert len(server.sent) == len(set(server.sent)) == 10

    assert not run().has_changed
    assert (server.sent, last_run_work(lake)) == ([], {})

    edited = lesson("circles", clips[1], "A circle has no corners.")
    server.files = channel_files(topic("math", "Math", lessons["fractions"], edited))
    assert run(allow_loss=True).changes["videos"].removed == 1
    assert server.sent == [DATABASE, stored(vtt("A circle has no corners."), "vtt")]
    assert [file.suffix for file in lake.glob("downloads/*/*")] == [".sqlite3"]


def test_each_missing_or_damaged_file_is_one_failure_until_it_is_there(server, lake, run, lessons, clips):
    spoken = video("spoken", "spoken", clips["spoken"], en=vtt("Written words."))
    foreign = video("foreign", "foreign", clips[3], es=vtt("Hola."))
    whole = channel_files(*lessons.values(), spoken, foreign)
    server.files = whole | {
        stored(vtt("Written words."), "vtt"): Reply(404),
        stored(clips[0], "mp4"): clips[0][:-1] + b"?",
        stored(archive_of("chance"), "perseus"): Reply(403),
    }
    run(SOURCE)
    assert sorted(query(lake, FAILURES)) == sorted(
        (content_id(name), "download", True) for name in ("spoken", "fractions", "chance-skill")
    )
    assert set(query(lake, ORIGINS)) >= {
        ("spoken", "whisper", True),
        ("fractions", "file", False),
        ("foreign", "none", True),
    }
    assert query(lake, "SELECT count(*) FROM links") == [(2,)]

    server.files = whole
    assert run().failure_count == 0 and len(server.sent) == 3
    assert set(query(lake, ORIGINS)) >= {("spoken", "file", True), ("fractions", "file", True)}


def test_what_cannot_be_fetched_tonight_is_not_deleted(server, lake, run, clips):
    run(SOURCE)
    tables = ("captions", "segments", "exercises", "links")
    before = [sorted(query(lake, f"FROM {table}")) for table in tables]
    for broken in (Reply(503), server.files[DATABASE][:5000]):
        server.files[DATABASE] = broken
        assert "earlier rows were kept" in run().notices[0]
        assert query(lake, FAILURES) == [(SOURCE, "source", True)]
        assert [sorted(query(lake, f"FROM {table}")) for table in tables] == before

    renewed = [lesson(name, b"new" + name.encode(), f"New {name}.", perseus({name: "New"})) for name in LESSONS]
    server.files = {DATABASE: channel_files(*renewed)[DATABASE]}
    assert run().failure_count == 9
    assert [sorted(query(lake, f"FROM {table}")) for table in tables] == before


def test_a_limit_fetches_little_and_removes_nothing(server, lake, run):
    summary = run(SOURCE, limit=1)
    assert ([change.total for change in summary.changes.values()], len(server.sent)) == ([1, 1, 1], 4)
    run()
    summary = run(limit=1)
    assert [(change.total, change.removed) for change in summary.changes.values()] == [(3, 0)] * 3
    assert not summary.has_changed


def test_courses_that_share_content_share_its_rows(server, lake, run):
    assert run("khan:math/a", "khan:math/b").failure_count == 0
    assert query(lake, "SELECT len(topic_ids) FROM videos WHERE title = 'circles'") == [(2,)]
    assert len(server.asked(stored(archive_of("circles"), "perseus"))) == 1
    run(forget=["khan:/math/a/"])
    assert sorted(query(lake, "SELECT title, len(topic_ids) FROM videos")) == [("chance", 1), ("circles", 1)]


def test_a_question_in_several_skills_stays_in_each(server, lake, run):
    skills = [exercise(name, name, perseus({"same": "Why?", name: "How?"})) for name in "abc"]
    server.files = channel_files(topic("one", "One", *skills[:2]), topic("two", "Two", *skills[1:]))
    assert run(f"{SOURCE}/one", f"{SOURCE}/two").failure_count == 0
    assert sorted(query(lake, "SELECT title, exercise_count FROM skills")) == [("a", 2), ("b", 2), ("c", 2)]


def test_a_content_folder_is_read_in_place(server, lake, run, clips, tmp_path):
    files = {path.lstrip("/"): content for path, content in server.files.items()}
    home = write_files(tmp_path / "kolibri", files | {stored(clips[0], "mp4").lstrip("/"): b"damaged"})
    run(home, keep_media=False)
    assert query(lake, "SELECT item_id FROM failures WHERE reason LIKE '%its MD5 is%'") == [(content_id("fractions"),)]
    assert query(lake, "SELECT count(*) FROM videos JOIN links USING (video_id)") == [(3,)]
    assert not server.requests and all((home / name).is_file() for name in files)
    assert run(f"{SOURCE}/math/b", kolibri_url=str(home)).failure_count == 1


def test_a_killed_crawl_costs_only_the_file_in_flight(server, lake, run, venet, clips):
    slow = stored(clips[2], "mp4")
    server.fail(slow, "stall")
    process = subprocess.Popen(
        ["venet", "refresh", SOURCE], stderr=subprocess.DEVNULL, start_new_session=True, env=without_server()
    )
    try:
        deadline = time.monotonic() + 120
        while len([*lake.glob("cache/download/*/[!.]*")]) < 8 or not any(
            each.stat().st_size for each in lake.glob("downloads/*/*.partial")
        ):
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert run(SOURCE).failure_count == 0
    assert server.sent == [slow, stored(vtt(LESSONS["chance"]), "vtt")]
    assert server.asked(slow)[0].headers["Range"] == f"bytes={len(clips[2]) // 2}-"


def test_a_dry_run_counts_bytes_and_fetches_only_the_listing(server, lake, run, venet):
    total = sum(len(content) for path, content in server.files.items() if path != DATABASE)
    result = venet("refresh", "khan:math", "--dry-run")
    assert result.returncode == 0 and f"to download  9 files, {total:,} bytes" in result.stdout
    assert server.sent == [DATABASE] and not lake.exists()
    run("khan:math")
    assert "to download  0 files" in venet("refresh", "--dry-run").stdout


def test_check_says_which_step_fails(server, lake, venet, clips):
    def check():
        result = venet("check", "khan:math", "--format", "json")
        return result.returncode, {row["step"]: row for row in json.loads(result.stdout)}

    code, steps = check()
    assert code == 0 and {name: row["result"] for name, row in steps.items()} == {
        **dict.fromkeys(("channel database", "path", "captions", "media", "questions"), "ok"),
        "TSV export": "warning",
    }
    server.files[stored(clips[0], "mp4")] = Reply(403)
    code, steps = check()
    assert (code, steps["questions"]["result"]) == (1, "ok") and "HTTP 403" in steps["media"]["detail"]
    assert not lake.exists()


def test_a_new_source_that_fails_gets_one_message(server, lake, venet):
    wrong = venet("refresh", "khan:math/c")
    assert wrong.returncode == 2 and "Choose from:\n  A\n  B" in wrong.stderr
    server.files[DATABASE] = Reply(503)
    down = venet("refresh", "khan:math")
    assert down.returncode == 1 and "HTTP 503" in down.stderr
    assert "Traceback" not in wrong.stderr + down.stderr and not (lake / "manifest.json").exists()
