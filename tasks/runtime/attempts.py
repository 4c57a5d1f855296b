"""How a stage tells its caller that it has real work to do, or that a later try may go better.

The caller says which attempt this is. A stage that is simply called makes the last one, and raises neither signal.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from enum import Enum, auto

from venet.errors import RunError


class Attempt(Enum):
    """What the caller of a stage will do next."""

    FROM_CACHE = auto()
    """It starts a task if the cache does not have the whole result."""
    EARLY = auto()
    """It tries again after a passing fault."""
    LAST = auto()
    """It takes the result as it is."""


class WorkDueError(RunError):
    """The cache does not have the result."""


class RetryError(RunError):
    """This try met a fault that the next may not."""


_attempt = ContextVar("attempt", default=Attempt.LAST)


@contextmanager
def attempting(attempt: Attempt) -> Iterator[None]:
    token = _attempt.set(attempt)
    try:
        yield
    finally:
        _attempt.reset(token)


def begin_work() -> None:
    """Call this before work that deserves a task of its own."""
    if _attempt.get() is Attempt.FROM_CACHE:
        raise WorkDueError


def leave_to_next_try(cause: str) -> None:
    """Call this after a passing fault. It returns only if there is no next try."""
    if _attempt.get() is not Attempt.LAST:
        raise RetryError(cause)
