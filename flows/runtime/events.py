"""The Prefect events by which a snapshot can set off other deployments."""

from typing import Any

from prefect.events import emit_event

from flows.runtime.logs import is_orchestrated, loggable
from storage.lake import Lake
from tasks.publishing.publish import RunSummary

PUBLISHED, EXPORTED, HELD = (f"venet.snapshot.{what}" for what in ("published", "exported", "held"))


def tell_of_snapshot(event: str, lake: Lake, summary: RunSummary) -> None:
    counts = {name: change.total for name, change in summary.changes.items()}
    details = {"snapshot_id": summary.snapshot_id, **counts, "failures": summary.failure_count, "model": summary.model}
    emit(event, lake, summary.has_changed, details)


def emit(event: str, lake: Lake, has_changed: bool, details: dict[str, Any]) -> None:
    """A trigger can match only on labels, so `has_changed` is one too."""
    if is_orchestrated():
        root = loggable(str(lake.root))
        labels = {"prefect.resource.id": f"venet.lake.{root}", "venet.has-changed": str(has_changed).lower()}
        emit_event(event, labels, payload={"lake": root, "has_changed": has_changed, **details})
