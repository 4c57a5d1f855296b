"""`venet status`, `rollback` and `vacuum`. They need no Prefect."""

from rich.filesize import decimal

from flows.cli.output import Format, print_rows
from flows.runtime.terminal import listing, say, without_control_codes
from flows.settings import Settings
from storage.errors import LakeError
from storage.lake import Lake
from storage.rollback import roll_back
from storage.snapshots import damaged_files
from tasks.publishing.vacuum import vacuum_lake
from tasks.queries.status import SNAPSHOT_COLUMNS, snapshot_rows, status_rows

KEPT_BY_DEFAULT = 7


def status(settings: Settings, verify: bool, lists_snapshots: bool, output_format: Format) -> None:
    lake = Lake(settings.lake)
    manifest = lake.manifest()
    if lists_snapshots:
        print_rows(SNAPSHOT_COLUMNS, snapshot_rows(lake), output_format)
    elif output_format == Format.table:
        rows = (
            (name.removesuffix("_bytes"), decimal(value))
            if name.endswith("_bytes") and isinstance(value, int)
            else (name, value)
            for name, value in status_rows(lake)
        )
        print_rows(("item", "value"), rows, output_format)
    else:
        print_rows(("item", "value"), status_rows(lake), output_format)
    if verify and (damaged := damaged_files(lake, manifest)):
        remedy = "`venet refresh` makes them again from the sources. Otherwise restore a backup, or `venet rollback`."
        raise LakeError(listing(f"{len(damaged):,} file(s) are missing or damaged. {remedy}", damaged))
    if verify:
        say("Every file of the snapshot matches its SHA-256.")


def rollback(settings: Settings, snapshot_id: str | None) -> None:
    lake = Lake(settings.lake)
    if not lake.snapshots_path.is_dir():
        lake.require()
    with lake.locked(settings.lock_wait_seconds, say):
        restored = roll_back(lake, snapshot_id)
    model = f"its {restored.model.name} model" if restored.model else "no model"
    print(
        without_control_codes(
            f"The current snapshot is {restored.snapshot_id}, with {model}. The next refresh reads the sources again."
        )
    )


def vacuum(settings: Settings, is_dry_run: bool) -> None:
    lake = Lake(settings.lake)
    lake.require()
    with lake.locked(settings.lock_wait_seconds, say):
        done = vacuum_lake(lake, settings.keep_snapshots or KEPT_BY_DEFAULT, is_dry_run)
    print(
        f"{'Would free' if is_dry_run else 'Freed'} {decimal(done.freed_bytes)} in {done.removed_files:,} file(s), "
        f"with {done.removed_snapshots:,} snapshot(s). {done.kept_snapshots:,} snapshot(s) are kept."
    )
