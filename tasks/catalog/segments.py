"""The videos' segments with their sentences. They stay in Arrow until they are read, since a search reads few."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import read_table, rows_by_video
from storage.upgrade import read_sentences
from venet.captions.sentences import Sentence, sentence_rows
from venet.models.content import SegmentContent


class StoredSegments(Sequence[SegmentContent]):
    """One video's segments. They compare and pickle as a list."""

    def __init__(self, root: Path, segments: pa.Table, sentences: pa.Table) -> None:
        self._root = root
        self._content: tuple[pa.Table, pa.Table] | list[SegmentContent] = segments, sentences

    def __len__(self) -> int:
        return len(self._read())

    def __getitem__(self, position: Any) -> Any:
        return self._read()[position]

    def __iter__(self) -> Iterator[SegmentContent]:
        return iter(self._read())

    def __eq__(self, other: object) -> bool:
        return self._read() == other

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (self._read(),)

    def _read(self) -> list[SegmentContent]:
        content = self._content
        if isinstance(content, tuple):
            self._content = content = _with_sentences(self._root, *content)
        return content


def segments_by_video(lake: Lake, tables: TableFiles) -> dict[str, StoredSegments]:
    segments = rows_by_video(read_table(lake, tables["segments"]), "segment_index")
    all_sentences = read_sentences(lake, tables, sentence_rows)
    sentences, none = rows_by_video(all_sentences, "sentence_index"), all_sentences.schema.empty_table()
    return {each: StoredSegments(lake.root, own, sentences.get(each, none)) for each, own in segments.items()}


def _with_sentences(root: Path, segments: pa.Table, sentences: pa.Table) -> list[SegmentContent]:
    """A sentence belongs to the segment that holds its middle."""
    rows = segments.to_pylist()
    later_starts = [row["start_seconds"] for row in rows[1:]]
    middles = (sentences["start_seconds"].to_numpy() + sentences["end_seconds"].to_numpy()) / 2
    firsts = np.maximum.accumulate(middles).searchsorted(later_starts)  # they stay in order, even where cues overlap
    every = [*map(Sentence, *(sentences[name].to_pylist() for name in Sentence._fields))]
    said = [every[first:end] for first, end in pairwise([0, *firsts.tolist(), len(every)])]
    return [
        SegmentContent(
            text=row["text"],
            keyframe=root / row["keyframe_path"] if row["keyframe_path"] else None,
            board_text=row["board_text"] or "",
            sentences=own,
            start_seconds=row["start_seconds"],
            end_seconds=row["end_seconds"],
        )
        for row, own in zip(rows, said, strict=True)
    ]
