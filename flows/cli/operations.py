"""The commands that look after a lake and its deployments."""

from typing import Annotated

import typer

from flows.cli.options import FormatOption, LakeOption, load_settings
from flows.cli.output import Format


def status(
    lake: LakeOption = None,
    verify: Annotated[bool, typer.Option("--verify", help="Check the SHA-256 of the snapshot's files.")] = False,
    snapshots: Annotated[bool, typer.Option("--snapshots", help="List the kept snapshots instead.")] = False,
    output_format: FormatOption = Format.table,
) -> None:
    """Show the snapshot, its age, counts, failures and disk use."""
    from flows.cli import maintenance

    maintenance.status(load_settings(lake=lake), verify, snapshots, output_format)


def rollback(
    snapshot: Annotated[str | None, typer.Argument(help="An id. None: the last one with other content.")] = None,
    lake: LakeOption = None,
) -> None:
    """Make an earlier snapshot the current one, with its model."""
    from flows.cli import maintenance

    maintenance.rollback(load_settings(lake=lake), snapshot)


def vacuum(
    lake: LakeOption = None,
    keep: Annotated[int | None, typer.Option(help="The newest snapshots to keep.", show_default="7", min=1)] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be freed.")] = False,
) -> None:
    """Free the files that no kept snapshot needs."""
    from flows.cli import maintenance

    maintenance.vacuum(load_settings(lake=lake, keep_snapshots=keep), dry_run)


def serve(port: Annotated[int, typer.Option(help="On 127.0.0.1.", min=1, max=65535)] = 4200) -> None:
    """Run a Prefect server, both work pools and the deployments, until Ctrl-C."""
    from flows.runtime.serve import serve as run_all

    run_all(port)


def deployments() -> None:
    """Print prefect.yaml, for deploying an installed package to your own server."""
    from flows.runtime.serve import packaged_deployments

    print(packaged_deployments().read_text(encoding="utf-8"), end="")
