"""What all threads know about one host: whose turn it is, and whether the host is down or has refused us."""

import threading
import time
from collections.abc import Callable

from tasks.runtime.failures import FetchError
from tasks.sources.http.errors import ChallengeError, StoppedError

PROBE_EVERY_SECONDS = 5.0
MAX_PAUSE_SECONDS = 600
# One odd file does not speak for a whole file server.
CHALLENGED_FILES_TO_STOP = 5


class Host:
    """One origin that a crawl sends requests to."""

    def __init__(self, origin: str, stopping: threading.Event) -> None:
        self.origin = origin
        self.crawl_delay_seconds = 0.0
        self.recoveries = 0
        self._stopping = stopping
        self._turns = threading.Lock()
        self._outage = threading.Lock()
        self._next_turn = 0.0
        self._paused_until = 0.0
        self._last_good_url: str | None = None
        self._challenges = 0
        self._refusal: Callable[[], FetchError] | None = None

    def wait_turn(self, interval_seconds: float) -> None:
        """Waits until a request may be sent, and holds back the next for the interval."""
        while True:
            with self._turns:
                if self._refusal:
                    raise self._refusal()
                now = time.monotonic()
                wait = max(self._next_turn, self._paused_until) - now
                if wait <= 0:
                    self._next_turn = now + interval_seconds
                    break
            self.sleep(wait)
        self.sleep(0)

    def sleep(self, seconds: float) -> None:
        if self._stopping.wait(seconds):
            raise StoppedError

    def pause(self, seconds: float) -> None:
        """Holds back every thread, since Retry-After speaks to the whole client."""
        if seconds > MAX_PAUSE_SECONDS:
            self._refuse(f"it asks for a pause of {seconds / 60:,.0f} minutes. Refresh again after that")
        with self._turns:
            self._paused_until = max(self._paused_until, time.monotonic() + min(seconds, MAX_PAUSE_SECONDS))

    def note_success(self, url: str) -> None:
        self._last_good_url = url
        self._challenges = 0

    def note_challenge(self, is_site: bool) -> None:
        with self._turns:
            self._challenges += 1
            if is_site or self._challenges >= CHALLENGED_FILES_TO_STOP:
                self._refusal = ChallengeError

    def outlast_outage(self, recoveries_seen: int, seconds: float, answers: Callable[[str], bool], cause: str) -> bool:
        """Whether the host was down and is back. An address that worked before tells a bad file from an outage.

        A host that stays down is left alone for the rest of the run, so that thousands of files fail at once.
        """
        with self._outage:
            if self.recoveries > recoveries_seen:
                return True
            deadline = time.monotonic() + (seconds if self._last_good_url else 0)
            was_down = False
            self.wait_turn(0)
            while not answers(self._last_good_url or self.origin):
                was_down = True
                if time.monotonic() >= deadline:
                    self._refuse(f"it is down ({cause}). Check the network and the address, then refresh again")
                    return False
                self.sleep(min(PROBE_EVERY_SECONDS, seconds / 20))
            self.recoveries += was_down
            return was_down

    def _refuse(self, reason: str) -> None:
        self._refusal = lambda: FetchError(f"{self.origin} was not asked, because {reason}")


SECONDS_PER_HOUR = 3600
BOT_CHECKS_TO_STOP = 3
MAX_SLOWDOWN = 8
REMEDY = "The next refresh goes on from there. If this recurs, lower youtube_videos_per_hour or give a cookies_file"


class BotCheckError(FetchError):
    """YouTube has taken us for a bot, or says that we ask too often. It is transient, so it is never stored."""


class YoutubePace:
    """Spaces the requests for videos evenly. YouTube counts by client, so a run's sources and threads share one."""

    def __init__(self) -> None:
        self.turn_count = 0
        self._lock = threading.Lock()
        self._last_request = float("-inf")
        self._slowdown = 1
        self._checked_in_a_row: set[str] = set()

    @property
    def has_stopped(self) -> bool:
        return len(self._checked_in_a_row) >= BOT_CHECKS_TO_STOP

    def wait_turn(self, videos_per_hour: float, sleep: Callable[[float], None]) -> None:
        while True:
            with self._lock:
                if self.has_stopped:
                    raise BotCheckError(f"YouTube was not asked, after {BOT_CHECKS_TO_STOP} bot checks. {REMEDY}")
                now = time.monotonic()
                wait = self._last_request + self._slowdown * SECONDS_PER_HOUR / videos_per_hour - now
                if wait <= 0:
                    self._last_request = now
                    self.turn_count += 1
                    return
            sleep(wait)

    def note_success(self) -> None:
        with self._lock:
            if not self.has_stopped:
                self._checked_in_a_row.clear()

    def note_bot_check(self, url: str) -> None:
        """Slows down. Videos are counted, not requests, so that one odd video cannot stop the rest."""
        with self._lock:
            self._checked_in_a_row.add(url)
            self._slowdown = min(2 * self._slowdown, MAX_SLOWDOWN)
