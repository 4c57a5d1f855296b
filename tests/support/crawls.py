"""Crawling with short waits."""

from flows.settings import load_settings
from storage.lake import Lake
from tasks.runtime.stage_cache import StageCache
from tasks.sources.http.crawl import Crawl
from tests.support.courses import run_directly

QUICK = {
    "backoff_seconds": 0.01,
    "task_backoff_seconds": 0.01,
    "http_retries": 2,
    "outage_seconds": 0,
    "site_requests_per_second": 1000,
    "file_requests_per_second": 1000,
    "youtube_videos_per_hour": 3_600_000,
}


def urls_of(server):
    return dict.fromkeys(("kolibri_url", "khan_url", "khan_export_url", "youtube_url"), server.url)


def crawl_into(lake, **settings):
    return Crawl(StageCache(Lake(lake)), load_settings(QUICK, **settings))


def refresh_from(server, lake, *sources, forget=(), **settings):
    """A refresh without Prefect, the reranker or reading boards. The server then knows only this run's requests."""
    server.requests.clear()
    server.sent.clear()
    settings = {**QUICK, **urls_of(server), "reranker": "none", "read_board": False, **settings}
    return run_directly(lake, *sources, forget=forget, **settings)
