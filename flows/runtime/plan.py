"""Checking a call to refresh. It needs no Prefect, so the command can refuse a mistake at once."""

from collections.abc import Sequence

from flows.settings import Settings
from storage.lake import Lake
from storage.repair import last_known_manifest
from tasks.sources.dispatch import source_name
from tasks.sources.names import normal_name
from venet.errors import CallError
from venet.models import check_model_name


def plan_refresh(sources: Sequence[str], forget: Sequence[str], settings: Settings) -> tuple[list[str], list[str]]:
    """The sources to read and the sources to drop, by the names that the lake uses."""
    if settings.model:
        check_model_name(settings.model)
    lake = Lake(settings.lake)
    known = last_known_manifest(lake).sources
    to_drop = list(dict.fromkeys(map(normal_name, forget)))
    for source in to_drop:
        if source not in known:
            raise CallError(f"The lake {lake.root} has no source {source}. It has: {', '.join(known) or 'none'}.")
    # A known source that is gone tonight is no wrong call: it keeps its rows.
    named = (name if (name := normal_name(each)) in known and each.strip() else source_name(each) for each in sources)
    to_read = list(dict.fromkeys(named)) if sources or forget else list(known)
    if not to_read and not to_drop:
        raise CallError(f"The lake {lake.root} knows no sources yet. Name one: `venet refresh FOLDER`.")
    return to_read, to_drop
