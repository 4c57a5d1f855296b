"""The only code for lakes that an earlier release has written."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

from storage.lake import Lake
from storage.manifest import Manifest, TableFiles
from storage.parquet import read_rows, read_table, write_rows, write_table
from storage.tables import SENTENCES, SOURCE_TABLES

Row = dict[str, Any]
SplitSentences = Callable[[Sequence[Row], str | None], Sequence[Row]]
"""From one video's rows of `captions` and its language to its sentences."""


def add_missing_tables(lake: Lake, manifest: Manifest, split: SplitSentences) -> None:
    """Gives the snapshot and each of its sources the tables that were added after they were stored."""
    for files in filter(None, (manifest.tables, *manifest.sources.values())):
        if SENTENCES.name not in files and lake.is_intact(files["captions"]) and lake.is_intact(files["videos"]):
            files[SENTENCES.name] = write_table(lake, SENTENCES, read_sentences(lake, files, split))
        files.update({table.name: write_rows(lake, table, []) for table in SOURCE_TABLES if table.name not in files})


def read_sentences(lake: Lake, tables: TableFiles, split: SplitSentences) -> pa.Table:
    """Before format 3 no sentences were stored, so they are split from the captions now."""
    if SENTENCES.name in tables:
        return read_table(lake, tables[SENTENCES.name])
    return pa.Table.from_pylist(list(_split_captions(lake, tables, split)), schema=SENTENCES.arrow_schema)


def _split_captions(lake: Lake, tables: TableFiles, split: SplitSentences) -> Iterator[Row]:
    languages = {
        row["video_id"]: row["language"] for row in read_rows(lake, tables["videos"], ["video_id", "language"])
    }
    cues = sorted(read_rows(lake, tables["captions"]), key=itemgetter("video_id", "cue_index"))
    for video_id, own in groupby(cues, itemgetter("video_id")):
        for index, sentence in enumerate(split(list(own), languages.get(video_id))):
            yield {"video_id": video_id, "sentence_index": index, **sentence}
