"""The `refresh` flow: the whole job.

list source -+- fetch video -+- scenes ------------ board -+
             |               +- captions, else transcribe -+- segments -+
             +- parse exercises ----------------------------------------+- store rows - merge
                                                                                         |
  +--------------------------------------------------------------------------------------+
  +- encode - train -+- score - clips -+- check - publish - report - vacuum
                     +- relate --------+
"""

from typing import Any

from more_itertools import always_iterable
from prefect import flow

from flows._publish import check, publish_and_report
from flows.ingest import ingest_source, merge
from flows.runtime._run import start_run
from flows.runtime.notifications import FLOW_OPTIONS
from flows.runtime.plan import plan_refresh
from flows.score import relate, score_and_clip
from flows.settings import load_settings
from flows.train import encode_and_train
from tasks.publishing.publish import RunSummary
from tasks.runtime.draft import Draft
from tasks.scoring._settings import RelateSettings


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
    with start_run(load_settings(settings, lake=lake, model=model)) as run:
        to_read, to_drop = plan_refresh(list(always_iterable(sources)), forget or [], run.settings)
        start = Draft.start(run.lake).without_sources(to_drop)

        ingested = [ingest_source(run, start, source) for source in to_read]
        merged = merge(run.lake, start, ingested)
        trained = run.place(encode_and_train, merged, gpu_deployment="train/gpu")
        clipped = run.place(score_and_clip, trained, gpu_deployment="score/gpu")
        related = relate(run.tools, trained, run.settings.of(RelateSettings))
        checked = check(run.lake, clipped, related, run.settings.for_the_record())
        return publish_and_report(run, checked)
