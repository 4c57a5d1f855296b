"""What `venet.open` returns."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import duckdb
from more_itertools import first

from storage.lake import Lake
from storage.query import connect, explaining_errors, require_one_reading_statement
from tasks.queries.match import given_pairs, read_pairs
from tasks.queries.pair_clips import MatchedSegment, matches_with_clips
from tasks.queries.search import FoundClip, FoundExercise, Search
from venet.errors import CallError
from venet.packages import own_packages
from venet.progress import ignore_progress

RELATED = (
    "SELECT video_id, related_video_id, rank, score FROM related_videos WHERE video_id = ? AND rank <= ? ORDER BY rank"
)


class RelatedVideo(NamedTuple):
    """A row of `related_videos`."""

    video_id: str
    related_video_id: str
    rank: int
    score: float


class OpenLake:
    """The snapshot that was current when the lake was opened. Open it again to see a later one."""

    def __init__(self, lake: Path, device: str) -> None:
        self._lake, self._device = Lake(lake), device
        self._manifest = self._lake.manifest()
        self.snapshot_id = self._manifest.snapshot_id
        self.notices: list[str] = []
        """What there is to know about the last search or match, such as that the query was respelled."""
        self._database = connect(self._lake, self.snapshot_id)

    def __repr__(self) -> str:
        return f"<venet lake {self._lake.root}, snapshot {self.snapshot_id}>"

    def sql(self, query: str, parameters: Sequence[object] | None = None) -> duckdb.DuckDBPyRelation:
        """One read-only statement, with a `?` for each parameter. The result has `.df()`, `.fetchall()` and so on."""
        with explaining_errors(self._lake, self._manifest, 'sql("SHOW TABLES") lists the tables.'):
            require_one_reading_statement(self._database, query)
            return self._database.sql(query, params=parameters)

    @own_packages()
    def search(self, text: str, top: int = 10) -> list[FoundClip]:
        """The clips that answer a question, best first."""
        found = self._search.clips(text, top)
        self.notices = self._search.notices
        return found

    @own_packages()
    def exercises(self, text: str, top: int = 10) -> list[FoundExercise]:
        """The exercises that are like a text, best first."""
        found = self._search.exercises(text, top)
        self.notices = self._search.notices
        return found

    @own_packages()
    def match(
        self, pairs: Iterable[Sequence[str]] | str | PathLike[str], clips: bool | None = None
    ) -> list[MatchedSegment]:
        """Scores pairs of a video's id and an exercise's, or a file of them: one row a segment, as `venet match`."""
        places, problems = read_pairs(Path(pairs)) if isinstance(pairs, str | PathLike) else given_pairs(pairs)
        found = matches_with_clips(self._lake, self._manifest, places, clips, self._device, ignore_progress)
        if problems := problems + found.problems:
            raise CallError(f"{len(problems):,} pair(s) cannot be scored, such as {first(problems)}")
        self.notices = found.notices
        return found.rows

    def related(self, video_id: str, top: int = 30) -> list[RelatedVideo]:
        """The videos to watch after this one, best first. The lake holds up to 30."""
        if not self.sql("SELECT 1 FROM videos WHERE video_id = ?", [video_id]).fetchall():
            raise CallError(f"The lake has no video {video_id!r}. Check the id, or refresh its source.")
        return [*map(RelatedVideo._make, self.sql(RELATED, [video_id, top]).fetchall())]

    @cached_property
    def _search(self) -> Search:
        return Search(self._lake.root, self._device, self.snapshot_id)
