"""Which tasks made a value, so that the task which takes it gets an edge from them in Prefect's graph.

Prefect's own tracking walks through every record of an argument, and goes by `id` also for the parts that two results
share, which draws false edges. Nor can it follow a value through a stage that made no task.
"""

import weakref
from collections.abc import Iterable
from typing import TypeVar
from uuid import UUID

Value = TypeVar("Value")

_makers: dict[int, frozenset[UUID]] = {}
"""By the `id` of a value, for as long as that value lives."""


def made_by(value: Value, task_run_ids: Iterable[UUID]) -> Value:
    _makers[id(value)] = frozenset(task_run_ids)
    weakref.finalize(value, _makers.pop, id(value), None)
    return value


def makers_of(*values: object) -> frozenset[UUID]:
    """A list of results counts as all of them."""
    each = (item for value in values for item in (value if type(value) is list else [value]))
    return frozenset().union(*(_makers.get(id(item), ()) for item in each))
