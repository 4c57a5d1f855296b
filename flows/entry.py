"""Where the `venet` script starts. Every spawned media process imports that script again, so this imports little."""

import gc
import sys

_OBJECTS_PER_COLLECTION = 100_000
"""A run holds millions of sentences and words. At Python's 700, going through them takes several seconds a night."""


def main() -> None:
    from flows.exits import run_command
    from flows.sql import plain_call

    if sys.argv[1:2] == ["sql"] and (call := plain_call(sys.argv[2:])):
        run_command(call)
    else:
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        from flows import cli

        cli.main()
