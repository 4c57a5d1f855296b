"""Where blocks of work run: in this process, or on a cluster that a flow supplies."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

Job = tuple[str, Callable[[], Any]]
"""A name for people, and work that can be pickled."""


class Workers:
    is_remote = False
    """If so, jobs share only the lake's folder with their caller."""

    def results(self, jobs: Iterable[Job]) -> Iterator[Any]:
        """In the order of the jobs."""
        return (work() for _, work in jobs)


IN_PROCESS = Workers()
