"""How often a run may ask YouTube for a video, and when it has to stop for the night."""

import threading
import time
from collections.abc import Callable

from tasks.runtime.failures import FetchError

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
