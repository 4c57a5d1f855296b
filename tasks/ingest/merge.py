"""The stage `merge`: every source's rows become the lake's tables. Links may cross sources, and are resolved here."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any

import pyarrow as pa

from storage.courses import union_of
from storage.journal import Journal
from storage.lake import Lake
from storage.manifest import NO_COURSE, TableFiles
from storage.marks import REVIEW_SOURCE, MarkRow, in_force, settle, to_renew
from storage.parquet import TableWriter, read_rows, row_count, rows_with, writing
from storage.patching import is_large
from storage.tables import FAILURES, LINKS, MARKS, REVIEWS, SKILLS, SOURCE_TABLES, VIDEO_PARTS, Table
from tasks.ingest.courses import SourceTables
from tasks.ingest.dealing import Dealer, MergeInput
from tasks.ingest.marks.bindings import Bindings
from tasks.ingest.marks.content import Content
from tasks.ingest.marks.following import Follower
from tasks.ingest.marks.reading import as_given
from tasks.ingest.source_rows import SourceRows, with_source_rows
from tasks.runtime.draft import Draft
from tasks.runtime.failures import Failure
from tasks.runtime.stage_cache import Stage, StageCache, log

STAGE = "merge"
_PARTS = Stage("merged parts", version=1, result_type=TableFiles)
ITEM_TABLES = {"video_id": "videos", "exercise_id": "exercises"}
_TABLE_OF_KIND = {
    **ITEM_TABLES,
    "skill_id": "exercises",
    "topic_id": "topics",
    "link": "links",
    "co-view": "coviews",
    "review": "reviews",
}


def merge(lake: Lake, start: Draft, ingested: Sequence[SourceRows]) -> Draft:
    """For a lake without courses. Sources that were not read in this run take part with their earlier rows."""
    draft = reduce(with_source_rows, ingested, start)
    if draft.manifest.by_course:  # its last course has gone
        own = draft.manifest.by_course[NO_COURSE]
        draft = draft.extended(by_course={}, model=own.model, rejected_record=own.rejected_record, reading=own.reading)
    dealer = Dealer(lake, draft.manifest)
    merged = merge_course(lake, draft, dealer.input_of(NO_COURSE), dealer.bindings)
    Journal(lake).update(draft.run_id, failure_count=row_count(lake, merged.manifest.tables["failures"]))
    return merged.extended(notices=stale_marks_notices(lake, merged.manifest.tables))


def merge_course(lake: Lake, start: Draft, given: MergeInput, bindings: Bindings) -> Draft:
    """A draft with one course's tables, which have the shared videos too."""
    cache = StageCache(lake)
    with cache.timed(STAGE):
        tables, without_shared = merge_sources(lake, given, bindings)
    counts = (f"{row_count(lake, tables[name]):,} {name}" for name in ("videos", "exercises", "links", "failures"))
    log.info(f"Merged {len(given.sources):,} source(s) into {', '.join(counts)}.")
    draft = start.extended(cache.records, tables)
    draft.without_shared = without_shared
    return draft


def stale_marks_notices(lake: Lake, tables: TableFiles) -> list[str]:
    if stale := to_renew(read_rows(lake, tables["marks"])):
        return [
            f"{len(stale):,} mark(s) do not count, since what they judged has changed or gone. The view stale_marks "
            "lists them, and `venet review` has a queue of them."
        ]
    return []


def merge_sources(lake: Lake, given: MergeInput, bindings: Bindings) -> tuple[TableFiles, TableFiles]:
    """Writes a course's tables. Those that have shared rows come a second time, without them.

    When two sources use one id, the older source keeps it: refreshing a source never changes another's rows.
    Between crawled sources that is no fault. It is one item, which lies in the topics of both.
    """
    own: TableFiles = {}
    last_tables = [MARKS, REVIEWS, FAILURES]
    first_tables = [SKILLS, *(table for table in SOURCE_TABLES if table not in (*last_tables, *VIDEO_PARTS))]
    with writing(lake, first_tables, into=own) as writers:
        merger = _Merger(lake, writers, given)
        for source in given.sources:
            merger.claim_items(source)
        for source in given.sources:
            merger.add_items(source)
        writers["skills"].add_rows(merger.skills())
        for source in given.sources:
            writers["links"].add_rows(merger.links(source))
            writers["coviews"].add_rows(merger.coviews(source))
    own |= _merge_parts(lake, [(tables, merger.video_ids(source)) for source, tables in given.sources.items()])
    merged = own | {name: union_of(lake, name, [own[name], file]) for name, file in given.shared.items()}

    published = Content(lake, lake.manifest_or_empty().of_course(given.course).tables)
    marks = settle(merger.marks(Follower(bindings, Content(lake, merged), published, given.course)))
    bindings.save()
    with writing(lake, last_tables, into=merged) as writers:
        writers["marks"].add_rows(marks)
        writers["reviews"].add_rows(in_force(marks, merger.skill_of).values())
        writers["failures"].add_rows(merger.failures)
    return merged, {name: file for name, file in own.items() if file != merged[name]}


def _merge_parts(lake: Lake, sources: Sequence[tuple[SourceTables, list[str]]]) -> TableFiles:
    """The captions, segments and so on of these videos of each source. They are large, and most nights leave them."""
    sources = [(tables, video_ids) for tables, video_ids in sources if video_ids]

    def write() -> TableFiles:
        return {part.name: _merged_part(lake, part, sources) for part in VIDEO_PARTS}

    inputs = [([tables.files[part.name] for part in VIDEO_PARTS], ids) for tables, ids in sources]
    return StageCache(lake).once(
        _PARTS, inputs, write, is_intact=lambda files: all(map(lake.is_intact, files.values()))
    )


def _merged_part(lake: Lake, part: Table, sources: Sequence[tuple[SourceTables, list[str]]]) -> str:
    """A source's large table is not copied if the lake takes it as it is."""
    taken, copied = [], TableFiles()
    with writing(lake, [part], into=copied) as writers:
        for tables, video_ids in sources:
            file = tables.files[part.name]
            if is_large(lake, part, file) and tables.is_taken_whole(video_ids) and lake.is_intact(file):
                taken.append(file)
            else:
                writers[part.name].add_table(rows_with(tables.table(part.name), "video_id", video_ids))
    return union_of(lake, part.name, [copied[part.name], *taken])


class _Merger:
    """Knows which source owns each id, and writes every row once."""

    def __init__(self, lake: Lake, writers: Mapping[str, TableWriter], given: MergeInput) -> None:
        self._writers = writers
        self._given = given
        self._sources = given.sources
        self.failures: list[dict[str, Any]] = []
        self._owners: dict[str, dict[str, str]] = {column: {} for column in ITEM_TABLES}
        self._topic_ids: dict[str, dict[str, list[str]]] = {column: {} for column in ITEM_TABLES}
        self._merged_ids: dict[tuple[str, str], list[str | None]] = defaultdict(list)
        """For each source and id column, every row's id in the lake. None when the row is left out."""
        self._lost_ids: dict[tuple[str, str], set[str]] = defaultdict(set)
        """For each source and id column, the ids under which the lake has another source's item."""
        self.skill_of: dict[str, str] = {}
        self._skill_titles: dict[str, Counter[str]] = defaultdict(Counter)
        self._topics: dict[str, dict[str, Any]] = {}
        self._seen_links: set[tuple[str | None, ...]] = set()
        self._seen_coviews: dict[tuple[str, str], str] = {}
        self._taken_skills = {row["skill_id"]: row["source"] for row in given.namesakes}
        self._owners["exercise_id"] |= {row["exercise_id"]: row["source"] for row in given.namesakes}
        if shared := given.shared:
            videos = read_rows(lake, shared["videos"], ["video_id", "source"])
            self._owners["video_id"] |= {row["video_id"]: row["source"] for row in videos}
            self._topics |= {row["topic_id"]: row for row in read_rows(lake, shared["topics"])}
        self._shared_video_ids = set(self._owners["video_id"])

    def claim_items(self, source: str) -> None:
        self.failures += self._sources[source].rows("failures")
        for row in self._sources[source].rows("videos", ["video_id", "topic_ids"]):
            self._claim(source, "video_id", row["video_id"], row["topic_ids"])
        kept_skills, lost_skills = set[str](), set[str]()
        for row in self._sources[source].rows("exercises", ["exercise_id", "skill_id", "title", "topic_ids"]):
            exercise_id, skill_id = row["exercise_id"], row["skill_id"]
            if owner := self._taken_skills.get(skill_id):
                self._merged_ids[source, "exercise_id"].append(None)
                self._note_taken(source, exercise_id, "skill_id", owner)
                continue
            is_in_another_skill = self.skill_of.get(exercise_id, skill_id) != skill_id
            if is_in_another_skill and self._share(source, self._owners["exercise_id"][exercise_id]):
                exercise_id = f"{skill_id}/{exercise_id}"
            if self._claim(source, "exercise_id", exercise_id, row["topic_ids"]):
                self.skill_of[exercise_id] = skill_id
                self._skill_titles[skill_id][row["title"]] += 1
            (lost_skills if exercise_id in self._lost_ids[source, "exercise_id"] else kept_skills).add(skill_id)
        self._lost_ids[source, "skill_id"] = lost_skills - kept_skills

    def add_items(self, source: str) -> None:
        for column, name in ITEM_TABLES.items():
            ids = pa.array(self._merged_ids[source, column], pa.string())
            rows = self._sources[source].table(name).filter(ids.is_valid())
            own_ids = ids.drop_null().to_pylist()
            columns = dict(zip(rows.column_names, rows.columns, strict=True))
            columns |= {column: own_ids, "topic_ids": [self._topic_ids[column][each] for each in own_ids]}
            self._writers[name].add_columns(**columns)
        self._writers["topics"].add_rows(self._new_topics(source))

    def video_ids(self, source: str) -> list[str]:
        """Those of a source's videos that the lake takes."""
        return [video_id for video_id in self._merged_ids[source, "video_id"] if video_id is not None]

    def skills(self) -> Iterator[dict[str, Any]]:
        for skill_id, titles in sorted(self._skill_titles.items()):
            title = next((title for title, _ in titles.most_common() if title), "")
            yield {"skill_id": skill_id, "title": title, "exercise_count": titles.total()}

    def links(self, source: str) -> Iterator[dict[str, Any]]:
        for link in self._sources[source].rows("links"):
            if self._refers_to_its_own(source, "link", link, self._targets_of(link)):
                link["skill_id"] = self.skill_of.get(link["exercise_id"], link["skill_id"])
                if (key := tuple(link[name] for name in LINKS.key)) not in self._seen_links:
                    self._seen_links.add(key)
                    yield link

    def coviews(self, source: str) -> Iterator[dict[str, Any]]:
        known = dict.fromkeys(("video_id", "other_video_id"), self._owners["video_id"])
        for row in self._sources[source].rows("coviews"):
            if self._refers_to_its_own(source, "co-view", row, known):
                pair = (row["video_id"], row["other_video_id"])
                if self._shared_video_ids.issuperset(pair):
                    cause = "neither video of the co-view is in this course. Move it to a source of no course."
                    self._note(source, "/".join(pair), "co-view", cause)
                elif (owner := self._seen_coviews.setdefault(pair, source)) == source:
                    yield row
                else:
                    self._note_taken(source, "/".join(pair), "co-view", owner)

    def marks(self, follower: Follower) -> Iterator[MarkRow]:
        """Each with the ids and the times that its content has tonight. Those of `venet review` come last."""
        for source in self._sources:
            yield from self._marks_of(source, follower)
        faults = self._given.log_faults
        self.failures += [Failure(place, STAGE, f"{place}: {cause}").row(REVIEW_SOURCE) for place, cause in faults]
        yield from map(follower.follow, self._given.saved_marks)

    def _marks_of(self, source: str, follower: Follower) -> Iterator[MarkRow]:
        for mark in map(as_given, self._sources[source].rows("marks")):
            targets = self._targets_of(mark)
            if follower.has_binding(mark):  # its items may have gone, or have other ids by now
                targets = {column: [mark[column]] for column in targets}
            if self._refers_to_its_own(source, "review", mark, targets, mark["place"]):
                if fault := follower.fault_in_times(mark):
                    self._note(source, "/".join(mark[column] for column in targets), "review", fault, mark["place"])
                yield follower.follow(mark)

    def _targets_of(self, row: dict[str, Any]) -> dict[str, Container[str]]:
        """For a link or a mark: the columns that name its two ends, each with the ids that the lake has."""
        if row["exercise_id"]:
            return {"video_id": self._owners["video_id"], "exercise_id": self.skill_of}
        return {"video_id": self._owners["video_id"], "skill_id": self._skill_titles}

    def _claim(self, source: str, column: str, item_id: str, topic_ids: list[str]) -> bool:
        is_new = item_id not in self._owners[column]
        owner = self._owners[column].setdefault(item_id, source)
        self._merged_ids[source, column].append(item_id if is_new else None)
        known_topic_ids = self._topic_ids[column].setdefault(item_id, topic_ids)
        if not is_new and self._share(source, owner):
            known_topic_ids += [each for each in topic_ids if each not in known_topic_ids]
        elif not is_new:
            if owner != source:
                self._lost_ids[source, column].add(item_id)
            self._note_taken(source, item_id, column, owner)
        return is_new

    def _share(self, source: str, other: str) -> bool:
        return source in self._given.crawled and other in self._given.crawled

    def _new_topics(self, source: str) -> Iterator[dict[str, Any]]:
        """Courses may share a topic, as long as they agree on it."""
        for topic in self._sources[source].rows("topics"):
            first = self._topics.setdefault(topic["topic_id"], topic)
            if first is topic:
                yield topic
            elif first != {**topic, "source": first["source"]} and not self._share(source, first["source"]):
                self._note_taken(source, topic["topic_id"], "topic_id", first["source"])

    def _refers_to_its_own(
        self, source: str, kind: str, row: dict[str, Any], known: Mapping[str, Container[str]], place: str | None = None
    ) -> bool:
        """Whether the lake has the items that a row means. If not, that is a failure."""
        item_id = "/".join(row[column] for column in known)
        unknown = [f"{column} {row[column]!r}" for column, ids in known.items() if row[column] not in ids]
        lost = [
            f"{column} {row[column]!r}"
            for column in known
            if row[column] in self._lost_ids[source, column.removeprefix("other_")]
        ]
        if lost:
            cause = f"the {kind} was left out, since another source has taken {' and '.join(lost)}. Change one's id."
            self._note(source, item_id, kind, cause, place)
        elif (
            unknown and source not in self._given.crawled
        ):  # a crawled item that is missing has its own row in failures
            lacks = "lacks or has in another course" if self._given.has_courses else "lacks"
            cause = (
                f"the {kind} names {' and '.join(unknown)}, which the lake {lacks}. Correct the id, or add the item."
            )
            self._note(source, item_id, kind, cause, place)
        return not unknown and not lost

    def _note_taken(self, source: str, item_id: str, kind: str, owner: str) -> None:
        cause = (
            f"the source {owner} has the same {kind}, and its row was kept. If they are different courses, or two "
            "runs of one, give each a name: `venet refresh SOURCE --course NAME`. Otherwise change one id, or drop a "
            "source with `venet forget`."
        )
        self._note(source, item_id, kind, cause)

    def _note(self, source: str, item_id: str, kind: str, cause: str, place: str | None = None) -> None:
        table = _TABLE_OF_KIND[kind]
        place = place or self._sources[source].place_of(table, item_id) or f"the {table} of {source}"
        self.failures.append(Failure(item_id, STAGE, f"{place}: {cause}").row(source))
