"""Everything that a source needs while it is listed and fetched."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

from storage.cache import work_key
from tasks.crawl.client import HttpClient
from tasks.crawl.downloads import Downloads
from tasks.crawl.errors import FetchError, SourceError
from tasks.crawl.pages import Pages
from tasks.crawl.settings import CrawlSettings
from tasks.work import Work
from venet.progress import Progress, ignore_progress

DETAILS_STAGE = "details"
SECONDS_PER_DAY = 86_400


class Step(NamedTuple):
    """A row of `venet check`."""

    step: str
    result: str
    detail: str


class Crawl:
    def __init__(self, work: Work, settings: CrawlSettings, progress: Progress = ignore_progress) -> None:
        self.work, self.settings = work, settings
        self.client = HttpClient(settings)
        self.pages = Pages(self.client)
        self.downloads = Downloads(work, self.client)
        self.steps: list[Step] = []
        self.notices: list[str] = []
        """What the user should know, although no item failed."""
        self._progress = progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.client.close()

    @contextmanager
    def step(self, name: str, place: str) -> Iterator[None]:
        """A part of the listing. What cannot be fetched here stops the source."""
        self._progress(name, 0, 1)
        try:
            try:
                yield
            except FetchError as error:
                raise SourceError.at(place, error) from error
        except Exception as error:
            self.steps.append(Step(name, "failed", str(error)))
            raise
        self.steps.append(Step(name, "ok", place))
        self._progress(name, 1, 1)

    def remembered(self, identity: Any, ask: Callable[[], Any]) -> tuple[Any, float]:
        """An answer and its time, for sites that cannot say what changed. It is asked for again when it is old.

        An old answer serves when the site fails, so a bad night removes nothing.
        """
        key = work_key(identity)
        known = self.work.cache.get(DETAILS_STAGE, key)
        if known is None or time.time() - known[1] >= self.settings.recheck_days * SECONDS_PER_DAY:
            try:
                with self.work.timed(DETAILS_STAGE):
                    known = [ask(), time.time()]
            except FetchError:
                if known is None:
                    raise
            else:
                self.work.cache.put(DETAILS_STAGE, key, known)
                self.work.count(DETAILS_STAGE, processed=1)
                return known[0], known[1]
        self.work.count(DETAILS_STAGE, reused=1)
        return known[0], known[1]
