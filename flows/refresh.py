"""The `refresh` flow: the whole job.

list source -+- fetch video -+- scenes ------------ board -+
             |               +- captions, else transcribe -+- segments -+
             +- parse exercises ----------------------------------------+- store rows - merge
                                                                                         |
  +--------------------------------------------------------------------------------------+
  +- encode - train -+- score - clips -+- check - publish -+- export
                     +- relate --------+                   +- report - vacuum
"""

from typing import Any

from more_itertools import always_iterable
from prefect import flow

from flows.ingest import ingest_source, merge
from flows.publish import check, publish_and_report
from flows.runtime.night import recorded_night
from flows.runtime.notifications import FLOW_OPTIONS
from flows.runtime.plan import plan_refresh
from flows.runtime.run import start_run
from flows.score import relate, score_and_clip
from flows.settings import load_settings
from flows.train import encode_and_train
from tasks.publishing.publish import RunSummary
from tasks.publishing.settings import CheckSettings
from tasks.scoring.settings import RelateSettings


@flow(name="refresh", **FLOW_OPTIONS)
def refresh(
    sources: list[str] | str | None = None,
    lake: str | None = None,
    model: str | None = None,
    settings: dict[str, Any] | None = None,
    forget: list[str] | None = None,
) -> RunSummary:
    """Read the sources, train, score and publish.

    Args:
        sources: Folders, files, URLs, khan:PATH or kolibri:CHANNEL_ID. With none, every source that the lake knows.
        lake: The lake's folder. On a worker, give an absolute path.
        model: Such as venet-plus, embedding, tfidf or venet. With none, the last one named for this lake.
        settings: Any other settings by name, such as {"transcribe": false}.
        forget: Sources whose rows are dropped from the lake.
    """
    chosen = load_settings(settings, lake=lake, model=model)
    with start_run(chosen) as run, recorded_night(run) as start:
        to_read, to_drop = plan_refresh(list(always_iterable(sources)), forget or [], chosen)
        kept = start.without_sources(to_drop)

        ingested = [ingest_source(run, kept, source) for source in to_read]
        merged = merge(run.lake, kept, ingested)
        trained = run.place(encode_and_train, merged, gpu_deployment="train/gpu")
        clipped = run.place(score_and_clip, trained, gpu_deployment="score/gpu")
        related = relate(run.context, trained, chosen.of(RelateSettings))
        checked = check(run.lake, clipped, related, chosen.for_the_record(), chosen.of(CheckSettings))
        return publish_and_report(run, checked)
