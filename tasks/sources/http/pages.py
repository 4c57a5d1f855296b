"""Fetching a web page, if its site's robots.txt allows it (RFC 9309)."""

from functools import partial
from typing import NamedTuple, cast
from urllib.parse import urljoin

from protego import Protego

from tasks.sources.http.client import MAX_REDIRECTS, ROBOT_NAME, HttpClient, origin_of
from tasks.sources.http.errors import FetchError, StatusError
from tasks.sources.http.replies import declared_length

MAX_PAGE_BYTES = 20_000_000
MAX_ROBOTS_BYTES = 2_000_000
MAX_CRAWL_DELAY_SECONDS = 600


class Page(NamedTuple):
    """What an address has answered."""

    url: str
    """After redirects."""
    content_type: str
    length: int | None
    html: bytes | None
    """None when it is not a web page. Its body was then not read."""


class Pages:
    """Fetches pages, and remembers each site's robots.txt."""

    def __init__(self, client: HttpClient) -> None:
        self._client = client
        self._rules: dict[str, Protego] = {}

    def fetch(self, url: str) -> Page:
        """Redirects are followed here, because each address needs its own permission."""
        for _ in range(MAX_REDIRECTS + 1):
            self.check_allowed(url)
            answer = self._client.retrying(url, partial(self._attempt, url), is_site=True)
            if isinstance(answer, Page):
                return answer
            url = answer
        raise FetchError(f"it redirects more than {MAX_REDIRECTS} times. Check the address")

    def look_at_file(self, url: str) -> Page:
        """A file is no page, so robots.txt is not asked."""
        answer = self._client.retrying(url, partial(self._attempt, url, follows_redirects=True))
        return cast(Page, answer)

    def check_allowed(self, url: str) -> None:
        origin = origin_of(url)
        if origin not in self._rules:
            self._rules[origin] = self._read_rules(origin)
            delay = self._rules[origin].crawl_delay(ROBOT_NAME) or 0
            self._client.host(url).crawl_delay_seconds = min(delay, MAX_CRAWL_DELAY_SECONDS)
        if not self._rules[origin].can_fetch(url, ROBOT_NAME):
            raise FetchError(f"{origin}/robots.txt does not allow it. Ask the site's owner to allow {ROBOT_NAME}")

    def _read_rules(self, origin: str) -> Protego:
        """No file means no rules. A file that cannot be had, or a challenge in its place, is no permission."""
        try:
            return Protego.parse(
                self._client.read(f"{origin}/robots.txt", MAX_ROBOTS_BYTES).decode("utf-8-sig", "replace")
            )
        except FetchError as error:
            if isinstance(error, StatusError) and error.status < 500:
                return Protego.parse("")
            raise FetchError(f"{origin}/robots.txt has to be read first, and {error}") from None

    def _attempt(self, url: str, follows_redirects: bool = False) -> Page | str:
        with self._client.open(url, follows_redirects=follows_redirects) as response:
            if response.is_redirect:
                return urljoin(url, response.headers["Location"])
            content_type = response.headers.get("Content-Type", "" if follows_redirects else "text/html").lower()
            html = self._client.body(response, MAX_PAGE_BYTES) if "html" in content_type else None
            return Page(response.url, content_type, declared_length(response), html)
