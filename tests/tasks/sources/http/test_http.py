import gzip
import hashlib
import random
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tasks.runtime.failures import FetchError
from tasks.sources.http.downloads import Remote
from tasks.sources.http.errors import ChallengeError, TooLargeError
from tasks.sources.web.pages import Pages
from tests.support.crawls import crawl_into
from tests.support.server import CHALLENGE, Reply

CONTENT = random.Random(0).randbytes(100_000)
MD5 = hashlib.md5(CONTENT).hexdigest()
STALL = pytest.param("stall", marks=pytest.mark.slow)


@pytest.fixture
def fetch(server, lake):
    server.files["/file"] = CONTENT

    def fetch_file(md5=MD5, max_bytes=10**6, **settings):
        with crawl_into(lake, **settings) as crawl:
            remote = Remote(f"{server.url}/file", max_bytes, md5)
            return crawl.downloads.of(remote, ".bin", can_change=not md5).path().read_bytes()

    return fetch_file


@pytest.mark.parametrize("fault", [429, 500, 503, "drop", "cut", STALL, Reply(200, b"other bytes")])
def test_a_transient_fault_is_retried(server, fetch, fault):
    server.fail("/file", fault)
    assert fetch(http_timeout_seconds=0.5) == CONTENT
    assert len(server.asked("/file")) == 2
    assert server.requests[0].headers["User-Agent"].startswith("venet/")


@pytest.mark.parametrize(
    ("reply", "message", "tries"),
    [
        (Reply(403), "HTTP 403", 1),
        (Reply(404), "HTTP 404", 1),
        (Reply(503), "in 3 tries .HTTP 503", 3),
        (Reply(200, b"damaged"), f"not {MD5}", 2),
        (CHALLENGE, "bot challenge", 1),
        (CHALLENGE._replace(status=503), "bot challenge", 1),
        (Reply(200, b"<!doctype html><p>Sign in"), "a web page", 1),
        (Reply(302, headers=[("Location", "/file")]), "no usable address", 11),
        (Reply(302, headers=[("Location", "file:///nothing")]), "no usable address", 1),
    ],
)
def test_a_lasting_fault_is_named_and_leaves_no_file(server, fetch, lake, reply, message, tries):
    server.files["/file"] = reply
    with pytest.raises(FetchError, match=message):
        fetch()
    assert len(server.asked("/file")) == tries
    assert not [*lake.rglob("*.bin"), *lake.rglob("*.partial")]


@pytest.mark.slow
@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["cut", "drop", 503, 429]), max_size=5), st.booleans(), st.booleans(), st.booleans())
def test_any_run_of_faults_ends_in_the_right_bytes(server, tmp_path_factory, faults, has_ranges, has_etags, has_md5):
    server.files["/file"], server.has_ranges, server.has_etags = CONTENT, has_ranges, has_etags
    server.fail("/file", *faults)
    with crawl_into(tmp_path_factory.mktemp("lake"), http_retries=5, backoff_seconds=0) as crawl:
        file = crawl.downloads.of(Remote(f"{server.url}/file", 10**6, MD5 if has_md5 else None), "")
        assert file.path().read_bytes() == CONTENT


@pytest.mark.parametrize("md5", [MD5, None])
def test_a_later_run_resumes_where_this_one_stopped(server, fetch, md5):
    server.fail("/file", "cut")
    with pytest.raises(FetchError, match="cut off"):
        fetch(md5, http_retries=0)
    assert fetch(md5) == CONTENT
    assert server.asked("/file")[-1].headers["Range"] == "bytes=50000-"


def test_the_start_of_an_older_version_is_not_resumed(server, fetch):
    server.fail("/file", "cut")
    with pytest.raises(FetchError):
        fetch(None, http_retries=0)
    server.files["/file"] = CONTENT[::-1]
    assert fetch(None) == CONTENT[::-1]


def test_a_file_is_fetched_again_only_when_it_has_changed(server, fetch, lake):
    assert fetch(None) == fetch(None) == CONTENT
    assert (len(server.asked("/file")), len(server.sent)) == (2, 1)
    server.files["/file"] = b"new"
    assert fetch(None) == b"new"
    next(lake.rglob("*.bin")).write_bytes(b"rot")
    assert fetch(None) == b"new"


@pytest.mark.parametrize(("can_change", "later"), [(False, hashlib.sha256(CONTENT).hexdigest()), (True, None)])
def test_a_digest_is_known_only_where_no_server_has_to_be_asked(server, lake, can_change, later):
    def file_of_a_new_run():
        return crawl_into(lake).downloads.of(Remote(f"{server.url}/file", 10**6), ".bin", can_change=can_change)

    server.files["/file"] = CONTENT
    file = file_of_a_new_run()
    assert file.known_digest() is None
    assert file.digest() == file.known_digest()
    assert file_of_a_new_run().known_digest() == later
    assert len(server.requests) == 1


@pytest.mark.slow
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_honoured(server, fetch, as_date):
    server.fail(
        "/file", Reply(429, headers=[("Retry-After", formatdate(time.time() + 2, usegmt=True) if as_date else 1)])
    )
    assert fetch() == CONTENT
    first, second = server.asked("/file")
    assert second.time - first.time >= 0.9


def test_a_very_long_retry_after_ends_the_run_for_that_host(server, fetch):
    server.fail("/file", Reply(503, headers=[("Retry-After", 86400)]))
    with pytest.raises(FetchError, match="asks for a pause"):
        fetch()
    assert len(server.requests) == 1


@pytest.mark.parametrize("reply", [CONTENT, Reply(200, gzip.compress(bytes(10**6)), [("Content-Encoding", "gzip")])])
def test_the_size_limit_counts_unpacked_bytes(server, fetch, reply):
    server.files["/file"] = reply
    with pytest.raises(TooLargeError):
        fetch(None, max_bytes=50_000)


def fetch_many(crawl, server, count):
    server.files.update({f"/{number}": b"x" for number in range(count)})
    files = [crawl.downloads.of(Remote(f"{server.url}/{number}", 10), "") for number in range(count)]
    with ThreadPoolExecutor(count) as threads:
        return [*threads.map(lambda file: file.path().read_bytes(), files)]


@pytest.mark.slow
def test_downloads_are_bounded_in_number_and_rate(server, lake):
    server.latency_seconds = 0.2
    fetch_many(crawl_into(lake, downloads=3), server, 9)
    assert server.most_active == 3
    server.latency_seconds, started = 0, time.monotonic()
    fetch_many(crawl_into(lake / "other", file_requests_per_second=10), server, 6)
    assert time.monotonic() - started >= 0.5


@pytest.mark.slow
def test_an_outage_longer_than_the_retries_is_waited_out(server, lake):
    crawl = crawl_into(lake, outage_seconds=5)
    fetch_many(crawl, server, 1)
    server.down_until = time.monotonic() + 1
    assert fetch_many(crawl, server, 5) == [b"x"] * 5


def test_a_host_that_stays_down_is_left_alone(server, lake):
    crawl, server.down_until = crawl_into(lake, downloads=1), float("inf")
    with pytest.raises(FetchError):
        fetch_many(crawl, server, 30)
    assert len(server.requests) == 4


@pytest.mark.slow
def test_robots_txt_is_obeyed_at_every_redirect(server, lake):
    robots = "User-agent: *\nDisallow: /\n\nUser-agent: venet\nDisallow: /*.php$\nCrawl-delay: 0.3\n"
    server.files = {"/robots.txt": robots, "/a.html": "<p>a", "/moved": Reply(302, headers=[("Location", "/b.php")])}
    pages = Pages(crawl_into(lake).client)
    assert pages.fetch(f"{server.url}/a.html").html == b"<p>a"
    with pytest.raises(FetchError, match="does not allow"):
        pages.fetch(f"{server.url}/moved")
    assert [request.path for request in server.requests] == ["/robots.txt", "/a.html", "/moved"]
    assert server.requests[2].time - server.requests[1].time > 0.2


@pytest.mark.parametrize("reply", [CHALLENGE, Reply(503)])
def test_a_robots_txt_that_cannot_be_read_is_no_permission(server, lake, reply):
    server.files = {"/robots.txt": reply, "/a.html": "<p>a"}
    with pytest.raises(FetchError, match="has to be read first"):
        Pages(crawl_into(lake).client).fetch(f"{server.url}/a.html")
    assert not server.asked("/a.html")


def test_a_site_that_has_challenged_is_not_asked_again(server, lake):
    server.files["/api"], client = CHALLENGE, crawl_into(lake).client
    for _ in range(3):
        with pytest.raises(ChallengeError):
            client.read(f"{server.url}/api", 10_000)
    assert len(server.requests) == 1
