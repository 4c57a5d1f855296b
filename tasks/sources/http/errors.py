"""What can go wrong in a crawl, from one try of one request up to the whole source."""

from tasks.runtime.failures import FetchError, SourceError

ADVICE = {
    401: "It needs a sign-in. Put the host's name and password in ~/.netrc",
    403: "The server refuses it. Check that it is public",
    404: "The server has no such file. Check the address, or tell its publisher",
    410: "It has been removed. Check the address, or tell its publisher",
}


class FailedTryError(Exception):
    """One try failed, and another may not."""

    def __init__(self, cause: str, retry_after_seconds: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after_seconds = retry_after_seconds
        self.made_progress = False


class StatusError(FetchError):
    """The server answered with a status that no retry will change."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status

    def __str__(self) -> str:
        return f"the answer was HTTP {self.status}. {ADVICE.get(self.status, 'Check the address')}"


class ChallengeError(FetchError):
    """The site asked for proof that we are a browser. We are not one."""

    def __str__(self) -> str:
        return (
            "the site answered with a bot challenge page, so the crawl stopped: venet does not work around those. "
            "Use a route that the publisher offers for download, or ask the publisher for access"
        )


class TooLargeError(FetchError):
    """The answer is past the limit of size for its kind."""

    def __init__(self, max_bytes: int) -> None:
        super().__init__(max_bytes)
        self.max_bytes = max_bytes

    def __str__(self) -> str:
        return (
            f"it is larger than the limit of {self.max_bytes / 1e6:,g} MB for its kind. Check the address or, for a "
            "video, raise VENET_MAX_MEDIA_BYTES"
        )


class StoppedError(SourceError):
    """The crawl was closed while a thread was still at work."""

    def __str__(self) -> str:
        return "The crawl was stopped."
