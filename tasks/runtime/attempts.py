"""How a stage leaves a transient fault to its next try, if its caller will make one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from venet.errors import RunError

_has_next_try: ContextVar[Callable[[], bool]] = ContextVar("has_next_try", default=lambda: False)


class TransientError(RunError):
    """Ends one try of a stage, which has met a fault that the next try may not."""


def leave_to_next_try(cause: str) -> None:
    """Call this after a transient fault. On the last try it returns, so that the fault can become an item's failure."""
    if _has_next_try.get()():
        raise TransientError(cause)


@contextmanager
def retried_while(has_next_try: Callable[[], bool]) -> Iterator[None]:
    """For a caller that tries a stage again. A stage that is simply called has one try."""
    token = _has_next_try.set(has_next_try)
    try:
        yield
    finally:
        _has_next_try.reset(token)
