"""Where a stage's heavy work runs: on this machine, or on a cluster that a flow supplies. A stage cannot tell."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from tasks.runtime.media_pool import MediaPool, MediaRunner
from venet.neural.devices import device_in_use

Item = TypeVar("Item")
Result = TypeVar("Result")

Job = tuple[str, Callable[[], Result]]
"""A name for people, and work that can be pickled."""


class Workers:
    """This machine. Blocks of work run in the caller's thread, and media jobs in a few spawned processes."""

    is_remote = False
    """If so, jobs share only the lake's folder with their caller."""
    thread_count = 1
    """How many media jobs run at once."""

    def results(self, jobs: Iterable[Job[Result]]) -> Iterator[Result]:
        """In the order of the jobs."""
        return (work() for _, work in jobs)

    def in_blocks(
        self, name: str, work: Callable[[Sequence[Item]], Result], items: Sequence[Item], size: int
    ) -> Iterator[Result]:
        """The result of `work` on each block of `size` items, in order."""
        starts = range(0, len(items), size)
        return self.results(
            (f"{name} from {start + 1:,}", partial(work, items[start : start + size])) for start in starts
        )

    def shared(self, value: Any, folder: Path) -> Callable[[], Any]:
        """How jobs get a large value that they all need. `folder` lies in the lake, and outlasts those jobs."""
        return lambda: value

    def device(self, wanted: str) -> str:
        """The device that a job gets when it asks for this one."""
        return device_in_use(wanted)

    def media_runner(self, file_count: int) -> AbstractContextManager[MediaRunner]:
        return MediaPool(max(1, min(self.thread_count, file_count)))


IN_PROCESS = Workers()
