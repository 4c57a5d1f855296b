"""Filling `video_vectors` and `exercise_vectors`. They need no trained model, so training never changes them."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
from more_itertools import flatten, sliced

from storage.manifest import TableFiles
from storage.parquet import TableWriter, writing
from storage.tables import EXERCISE_VECTORS, VIDEO_VECTORS
from tasks.catalog.catalog import Catalog, content_files
from tasks.matching.cached_encoder import CachedEncoder, video_inputs
from tasks.runtime.draft import Draft
from tasks.runtime.stage_cache import Stage, StageCache, in_order
from venet.models.content import ExerciseContent
from venet.models.texts import stems_asked
from venet.models.untrained import UntrainedModel
from venet.progress import Progress
from venet.retrieval.bm25 import checksums
from venet.vectors import unit

VECTORS = Stage("item vectors", version=1, result_type=TableFiles)
VIDEO_VECTOR = Stage("video vectors", version=1, result_type=np.ndarray)
ITEMS_PER_BLOCK = 512
HASHED_DIMENSIONS = 512


def vector_tables(cache: StageCache, draft: Draft, device: str, progress: Progress) -> TableFiles:
    """Of the course's own videos, and of its exercises."""
    manifest = draft.manifest
    lake = cache.lake
    encoder_name = manifest.reading.encoder if manifest.reading else None

    def write() -> TableFiles:
        catalog, files = Catalog.for_run(lake, manifest.tables), TableFiles()
        encoder = CachedEncoder(encoder_name, device, cache) if encoder_name else None

        def inputs_of(video: int) -> list[str | None]:
            return video_inputs(encoder_name, catalog.videos[video])

        with writing(lake, [VIDEO_VECTORS, EXERCISE_VECTORS], into=files) as writers:
            own = catalog.videos_of(draft.course).tolist()
            compute = partial(_of_videos, catalog, encoder, progress)
            found = cache.many(VIDEO_VECTOR, own, inputs_of, compute, ITEMS_PER_BLOCK)
            if own:
                ids = [catalog.video_ids[video] for video in own]
                _add(writers[VIDEO_VECTORS.name], "video_id", ids, np.stack(in_order(found)))
            blocks = (sliced(each, ITEMS_PER_BLOCK) for each in (catalog.exercise_ids, catalog.exercises))
            for ids, exercises in zip(*blocks, strict=True):
                _add(writers[EXERCISE_VECTORS.name], "exercise_id", ids, exercise_vectors(exercises, encoder))
        return files

    inputs = [draft.course, encoder_name, content_files(manifest.tables)]
    return cache.once(VECTORS, inputs, write, is_intact=lambda files: all(map(lake.is_intact, files.values())))


def _of_videos(
    catalog: Catalog, encoder: CachedEncoder | None, progress: Progress, videos: Sequence[int]
) -> Iterator[np.ndarray]:
    done_count = 0
    for some in sliced(videos, ITEMS_PER_BLOCK):
        if encoder:
            yield from np.vstack(UntrainedModel(encoder, None).encode_videos([catalog.videos[each] for each in some]))
        else:
            transcripts = (catalog.transcripts[video] for video in some)
            yield from (unit(_hashed(each.title_stems) + _hashed(flatten(each.stems))) for each in transcripts)
        done_count += len(some)
        progress("video vectors", done_count, len(videos))


def exercise_vectors(exercises: Sequence[ExerciseContent], encoder: CachedEncoder | None) -> np.ndarray:
    if encoder:
        return UntrainedModel(None, encoder).encode_exercises(exercises)
    return np.stack([_hashed(stems_asked(each)) for each in exercises])


def _hashed(stems: Iterable[str]) -> np.ndarray:
    """A stem's checksum gives it a dimension and a sign, so that stems which collide tend to cancel."""
    terms, counts = np.unique(checksums(stems), return_counts=True)
    signs = np.where(terms // HASHED_DIMENSIONS % 2, 1, -1)
    return unit(np.bincount(terms % HASHED_DIMENSIONS, signs * np.log1p(counts), HASHED_DIMENSIONS).astype(np.float32))


def _add(writer: TableWriter, id_column: str, ids: Sequence[str], vectors: np.ndarray) -> None:
    """An item without a word is left out, since a vector of zeros has no cosine."""
    has_words = vectors.any(axis=1)
    rows = pa.FixedSizeListArray.from_arrays(vectors[has_words].astype(np.float32).ravel(), vectors.shape[1])
    writer.add_table(pa.table({id_column: pa.array(ids).filter(pa.array(has_words)), "vector": rows}))
