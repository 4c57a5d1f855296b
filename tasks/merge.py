"""Merging every source's own rows into the lake's tables. Links may cross sources, so they are resolved here."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import TableWriter, read_rows, read_table, writing
from storage.tables import LINKS, SKILLS, SOURCE_TABLES
from tasks.failures import Failure

STAGE = "merge"


def merge_sources(lake: Lake, sources: Mapping[str, TableFiles]) -> TableFiles:
    """When two sources use one id, the older source keeps it: refreshing a source never changes another's rows."""
    merged: TableFiles = {}
    with writing(lake, [*SOURCE_TABLES, SKILLS], into=merged) as writers:
        merger = _Merger(lake, writers)
        for source, files in sources.items():
            merger.add_items(source, files)
        writers["skills"].add_rows(merger.skills())
        for source, files in sources.items():
            writers["links"].add_rows(merger.links(source, files))
            writers["coviews"].add_rows(merger.coviews(source, files))
        writers["failures"].add_rows(merger.failures)
    return merged


class _Merger:
    def __init__(self, lake: Lake, writers: Mapping[str, TableWriter]) -> None:
        self._lake, self._writers = lake, writers
        self.failures: list[dict[str, Any]] = []
        self._owners: dict[str, dict[str, str]] = {"video_id": {}, "exercise_id": {}}
        self._skill_of: dict[str, str] = {}
        self._skill_titles: dict[str, Counter[str]] = defaultdict(Counter)
        self._topics: dict[str, dict[str, Any]] = {}
        self._seen_links: set[tuple[str | None, ...]] = set()
        self._seen_coviews: dict[tuple[str, str], str] = {}

    def add_items(self, source: str, files: TableFiles) -> None:
        self.failures += read_rows(self._lake, files["failures"])
        for id_column, names in (("video_id", ("videos", "captions", "segments")), ("exercise_id", ("exercises",))):
            taken = self._claim(source, id_column, files[names[0]])
            for name in names:
                rows = read_table(self._lake, files[name])
                self._writers[name].add_table(rows.filter(pc.invert(pc.is_in(rows[id_column], taken))))
        for row in read_rows(self._lake, files["exercises"], ["exercise_id", "skill_id", "title"]):
            if self._owners["exercise_id"][row["exercise_id"]] == source:
                self._skill_of[row["exercise_id"]] = row["skill_id"]
                self._skill_titles[row["skill_id"]][row["title"]] += 1
        self._writers["topics"].add_rows(self._new_topics(source, files))

    def skills(self) -> Iterator[dict[str, Any]]:
        for skill_id, titles in sorted(self._skill_titles.items()):
            title = next((title for title, _ in titles.most_common() if title), "")
            yield {"skill_id": skill_id, "title": title, "exercise_count": titles.total()}

    def links(self, source: str, files: TableFiles) -> Iterator[dict[str, Any]]:
        for link in read_rows(self._lake, files["links"]):
            column = "exercise_id" if link["exercise_id"] else "skill_id"
            known = {
                "video_id": self._owners["video_id"],
                column: self._skill_of if link["exercise_id"] else self._skill_titles,
            }
            if self._refers_to_known(source, "link", link, known):
                link["skill_id"] = self._skill_of.get(link["exercise_id"], link["skill_id"])
                if (key := tuple(link[name] for name in LINKS.key)) not in self._seen_links:
                    self._seen_links.add(key)
                    yield link

    def coviews(self, source: str, files: TableFiles) -> Iterator[dict[str, Any]]:
        known = dict.fromkeys(("video_id", "other_video_id"), self._owners["video_id"])
        for row in read_rows(self._lake, files["coviews"]):
            if self._refers_to_known(source, "co-view", row, known):
                pair = (row["video_id"], row["other_video_id"])
                if (owner := self._seen_coviews.setdefault(pair, source)) == source:
                    yield row
                else:
                    self._note_taken(source, "/".join(pair), "co-view", owner)

    def _claim(self, source: str, id_column: str, file: str) -> pa.Array:
        """Register this source's ids, and return those that another source already has."""
        taken = []
        for item_id in read_table(self._lake, file, [id_column])[id_column].to_pylist():
            if (owner := self._owners[id_column].setdefault(item_id, source)) != source:
                self._note_taken(source, item_id, id_column, owner)
                taken.append(item_id)
        return pa.array(taken, pa.string())

    def _new_topics(self, source: str, files: TableFiles) -> Iterator[dict[str, Any]]:
        """Courses may share a topic, as long as they agree on it."""
        for topic in read_rows(self._lake, files["topics"]):
            first = self._topics.setdefault(topic["topic_id"], topic)
            if first is topic:
                yield topic
            elif first != {**topic, "source": first["source"]}:
                self._note_taken(source, topic["topic_id"], "topic_id", first["source"])

    def _refers_to_known(self, source: str, kind: str, row: dict[str, Any], known: Mapping[str, Any]) -> bool:
        unknown = [f"{column} {row[column]!r}" for column, ids in known.items() if row[column] not in ids]
        if unknown:
            reason = f"The {kind} names {' and '.join(unknown)}, which the lake lacks. Correct the id, or add the item."
            self.failures.append(Failure("/".join(row[column] for column in known), STAGE, reason).row(source))
        return not unknown

    def _note_taken(self, source: str, item_id: str, kind: str, owner: str) -> None:
        reason = (
            f"The source {owner} has the same {kind}, and its row was kept. Change one of them, or drop that source "
            "with `venet forget`."
        )
        self.failures.append(Failure(item_id, STAGE, reason).row(source))
