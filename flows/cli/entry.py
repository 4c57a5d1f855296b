"""Where the `venet` script starts. Every spawned media process imports that script again, so this imports little."""

import sys


def main() -> None:
    from flows.cli.exits import run_command
    from flows.cli.sql import plain_call

    if sys.argv[1:2] == ["sql"] and (call := plain_call(sys.argv[2:])):
        run_command(call)
    else:
        from flows.cli.app import build_app

        run_command(build_app(next(iter(sys.argv[1:]), None)))
