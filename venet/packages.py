"""Finding our own `flows`, `tasks` and `storage`, whose plain names other code may have too.

A user's folder may have a `tasks.py` or a `flows/`, and a worker runs a flow's hooks beside Prefect's `storage.py`.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.machinery import PathFinder
from pathlib import Path
from threading import RLock
from types import ModuleType

PACKAGES = ("flows", "tasks", "storage")
ROOT = Path(__file__).resolve().parents[1]

_set_aside: dict[str, ModuleType] = {}
"""Our modules, while those of the user have their names."""
_swapping = RLock()


def prefer_own_packages() -> None:
    """Makes the names ours for the rest of this process, and for the processes that it spawns."""
    if clash := _clash():
        if any(_is_foreign(name) for name in PACKAGES if name in sys.modules):
            raise ImportError(
                f"{clash} has the name of one of venet's own packages, and is imported already. Use `venet.refresh` "
                "and `venet.open`, which work beside it, or rename it."
            )
        sys.path.insert(0, str(ROOT))
    for name in PACKAGES:
        import_module(name)


@contextmanager
def own_packages() -> Iterator[None]:
    """Makes the names ours for one call. Before and after it, they are the user's."""
    if not (_set_aside or _clash()):
        yield
        return
    with _swapping:
        theirs = _take_modules()
        path = sys.path[:]
        sys.modules.update(_set_aside)
        _set_aside.clear()
        sys.path.insert(0, str(ROOT))
        try:
            yield
        finally:
            _set_aside.update(_take_modules())
            sys.modules.update(theirs)
            sys.path[:] = path


def _clash() -> str | None:
    """The file or folder that an import would find in place of one of our packages."""
    return next((_origin(name) for name in PACKAGES if _is_foreign(name)), None)


def _origin(name: str) -> str | None:
    if module := sys.modules.get(name):
        return getattr(module, "__file__", None) or repr(module)
    spec = PathFinder.find_spec(name)
    return spec.origin if spec else None


def _is_foreign(name: str) -> bool:
    origin = _origin(name)
    return origin is not None and Path(origin).resolve() != ROOT / name / "__init__.py"


def _take_modules() -> dict[str, ModuleType]:
    return {name: sys.modules.pop(name) for name in list(sys.modules) if name.partition(".")[0] in PACKAGES}
