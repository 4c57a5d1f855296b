"""Where the `venet` script starts. Every spawned media process imports that script again, so this imports nothing."""


def main() -> None:
    from flows import cli

    cli.main()
