"""A snapshot's videos, topics and co-views, in the form that recommenders take."""

from collections import defaultdict
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from storage.lake import Lake
from storage.manifest import Manifest, TableFiles
from storage.parquet import read_rows, read_table
from tasks.matching.cached_encoder import CachedEncoder
from tasks.runtime.stage_cache import Stage, StageCache, in_order
from venet.neural.encoder import EncoderError
from venet.progress import Progress
from venet.recommend.base import Lecture, LectureLibrary, Topic, coview_matrix, short_stems

LECTURE_STEMS = Stage("lecture stems", version=1, result_type=str)
LECTURES_PER_PACK = 10_000
TABLES_READ = ("videos", "segments", "topics", "coviews")
ENCODED_WORDS = 80
"""A lecture's subject is in its title and its opening."""
_FIELDS = ("language", "published", "authors", "views", "topic_ids")


def load_library(lake: Lake, tables: TableFiles) -> tuple[list[str], LectureLibrary]:
    """The ids in order, which is how ties are broken, and the lectures in that order."""
    said: dict[str, list[str | None]] = defaultdict(list)
    for row in read_rows(lake, tables["segments"], ["video_id", "text", "board_text"]):
        said[row["video_id"]] += [row["text"], row["board_text"]]
    columns = ["video_id", "title", "description", "slide_titles", *_FIELDS]
    videos = read_table(lake, tables["videos"], columns).sort_by("video_id")
    lectures = []
    for row in videos.to_pylist():
        parts = (row["title"], row["description"], *row["slide_titles"], *said.pop(row["video_id"], ()))
        lectures.append(Lecture(" ".join(filter(None, parts)), **{name: row[name] for name in _FIELDS}))
    ids: pa.Array = videos["video_id"].combine_chunks()
    pairs = read_table(lake, tables["coviews"])
    first, second = (pc.index_in(pairs[name], ids).to_numpy() for name in ("video_id", "other_video_id"))
    topics = {row["topic_id"]: Topic(row["parent_id"], row["kind"]) for row in read_rows(lake, tables["topics"])}
    return ids.to_pylist(), LectureLibrary(
        lectures, coview_matrix(len(ids), first, second, pairs["count"].to_numpy()), topics
    )


def encoder_for(method: str, manifest: Manifest, encoder: str) -> str | None:
    """The encoder that a method uses. A lake whose model is `tfidf` downloads nothing, so its `best` has none."""
    return encoder if method == "best" and manifest.chosen_model != "tfidf" else None


def openings(library: LectureLibrary) -> list[list[str]]:
    return [[" ".join(each.text.split(maxsplit=ENCODED_WORDS)[:ENCODED_WORDS])] for each in library.lectures]


def with_stems(lake: Lake, library: LectureLibrary) -> LectureLibrary:
    compute = partial(map, short_stems)
    found = StageCache(lake).many(LECTURE_STEMS, library.lectures, stem_inputs, compute, LECTURES_PER_PACK)
    return replace(library, stems=in_order(found))


def stem_inputs(lecture: Lecture) -> list[str]:
    return [lecture.text]


def with_sentence_vectors(
    lake: Lake, library: LectureLibrary, encoder: str | None, device: str, progress: Progress
) -> LectureLibrary:
    if encoder is None or not library.lectures:
        return library
    vectors = CachedEncoder(encoder, device, StageCache(lake)).item_vectors(
        openings(library), progress, "reading lectures"
    )
    return replace(library, sentence_vectors=np.vstack(vectors))


def with_vectors_if_possible(
    lake: Lake, library: LectureLibrary, encoder: str | None, device: str, progress: Progress
) -> tuple[LectureLibrary, list[str]]:
    """The library with its sentence vectors or, if the encoder cannot be loaded, without them and with a note."""
    try:
        return with_sentence_vectors(lake, library, encoder, device, progress), []
    except EncoderError as error:
        return library, [f"Related videos were found without sentence vectors. {error}"]
