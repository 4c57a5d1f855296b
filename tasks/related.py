"""Filling `related_videos`."""

import numpy as np
import pyarrow as pa

from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import writing
from storage.tables import RELATED_VIDEOS
from tasks.draft import Draft
from tasks.library import TABLES_READ, encoder_for, load_library, with_sentence_vectors
from tasks.work import Stage, Work
from venet.models.encoder import EncoderError
from venet.progress import Progress
from venet.recommend.base import MissingFieldsError

RELATED = Stage("related", version=2)
TOP = 30


def relate_videos(lake: Lake, draft: Draft, method: str, encoder: str, device: str, progress: Progress) -> Draft:
    """A method that lacks its fields leaves the table empty and says so. It does not hold back the other tables."""
    used_encoder = encoder_for(method, draft.manifest, encoder)
    try:
        return _relate(lake, draft, method, used_encoder, device, progress)
    except EncoderError as error:
        draft.notices.append(f"related_videos was made without sentence vectors. {error}")
        return _relate(lake, draft, method, None, device, progress)


def _relate(lake: Lake, draft: Draft, method: str, used_encoder: str | None, device: str, progress: Progress) -> Draft:
    tables = draft.manifest.tables

    def relate() -> tuple[str, list[str]]:
        from venet.recommend.methods import recommender  # a quiet night does not load scikit-learn for it

        ids, library = load_library(lake, tables)
        files: TableFiles = {}
        notes: list[str] = []
        with writing(lake, [RELATED_VIDEOS], into=files) as writers:
            try:
                if len(ids) > 1:
                    ranking = recommender(method, with_sentence_vectors(lake, library, used_encoder, device, progress))
                    names, everything, notes = pa.array(ids), np.arange(len(ids)), ranking.notes
                    for block in ranking.recommend(everything, everything, TOP):
                        writers[RELATED_VIDEOS.name].add_columns(
                            video_id=names.take(block.queries),
                            related_video_id=names.take(block.related),
                            rank=block.ranks,
                            score=block.scores,
                        )
                        progress("related videos", int(block.queries[-1]) + 1, len(ids))
            except MissingFieldsError as error:
                notes = [f"related_videos is empty. {error}"]
        return files[RELATED_VIDEOS.name], notes

    inputs = [method, used_encoder, TOP, [tables[name] for name in TABLES_READ]]
    file, notes = Work(lake, draft.stages).once(RELATED, inputs, relate, is_intact=lambda made: lake.is_intact(made[0]))
    tables[RELATED_VIDEOS.name] = file
    draft.notices += notes
    return draft
