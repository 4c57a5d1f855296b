"""The `refresh` flow: the whole job.

sources -+- videos ---+- captions, else Whisper -+- segments -+
         |            +- ABM keyframes - OCR ----+            +- merge - train - score - check - publish
         +- exercises - Perseus and TeX parsing --------------+
"""

from typing import Any

from prefect import flow

from flows.handoff import hand_over
from flows.ingest import ingest
from flows.notifications import FLOW_OPTIONS
from flows.plan import plan_refresh
from flows.score import publish_scored, score
from flows.settings import load_settings
from flows.steps import announce, step, subflow
from flows.train import train
from storage.lake import Lake
from tasks.draft import Draft
from tasks.merge import merge_sources
from tasks.publish import RunSummary
from tasks.work import Work

merge = step(merge_sources, "merge sources")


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
    store = Lake(chosen.lake)
    # The lake's path is fixed here, so that every subflow means the same folder.
    settings = {**chosen.model_dump(mode="json", exclude_unset=True), "lake": str(store.root)}
    with store.locked(chosen.lock_wait_seconds, announce):
        to_read, to_drop = plan_refresh([sources] if isinstance(sources, str) else sources or [], forget or [], chosen)
        draft = Draft.start(store)
        for source in to_drop:
            del draft.manifest.sources[source]
            draft.manifest.crawl_settings.pop(source, None)
            draft.manifest.read_at.pop(source, None)
        for source in to_read:
            draft = subflow(ingest)(source, draft, settings)
        with Work(store, draft.stages).timed("merge"):
            draft.manifest.tables.update(merge(store, draft.manifest.sources, list(draft.manifest.crawl_settings)))
        if chosen.use_gpu_pool:
            for deployment in ("train/gpu", "score/gpu"):
                draft = hand_over(deployment, store, draft, settings, chosen.worker_wait_seconds)
            return publish_scored(draft, chosen)
        summary = subflow(score)(settings=settings, draft=subflow(train)(settings=settings, draft=draft))
    assert summary is not None
    return summary
