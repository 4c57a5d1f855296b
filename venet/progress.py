"""How long-running library code reports progress without knowing who listens."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""


def ignore_progress(stage: str, done: int, total: int) -> None:
    pass
