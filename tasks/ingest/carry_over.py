"""What stays of a source's earlier rows when tonight's run could not see all of it."""

from collections.abc import Mapping, Sequence
from typing import Any

from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import TableWriter, read_rows, read_table, rows_with, rows_without, write_rows, writing
from storage.tables import FAILURES, SOURCE_TABLES, VIDEO_PARTS
from tasks.runtime.failures import DOWNLOAD_STAGE, Failure
from tasks.sources.records import SOURCE_STAGE, Listing

IDS_SHOWN = 3
ORIGINS = ("none", "whisper", "file")
"""Poorest first."""
FROM_FILES = ("caption_origin", "has_estimated_times", "duration_seconds", "media_path", "language")


def unreachable(source: str, error: Exception) -> Failure:
    reason = f"{source} cannot be reached, so its earlier rows were kept until you drop it with `venet forget`. {error}"
    return Failure(source, SOURCE_STAGE, reason, is_retryable=True)


def sudden_loss(lake: Lake, source: str, earlier: TableFiles, fresh: TableFiles, most_share: float) -> Failure | None:
    """The failure of a source that has lost too many items. Videos are counted apart too, since they may be few."""
    counts = {}
    for name, column in (("videos", "video_id"), ("exercises", "exercise_id")):
        if lake.is_intact(earlier[name]):
            old, new = (set(read_table(lake, files[name], [column])[column].to_pylist()) for files in (earlier, fresh))
            counts[name] = sorted(old - new), len(old)
    lost_count = sum(len(lost) for lost, _ in counts.values())
    total = sum(count for _, count in counts.values())
    has_lost_of_one_kind = any(len(lost) > max(1, most_share * count) for lost, count in counts.values())
    if lost_count <= most_share * total and not has_lost_of_one_kind:
        return None
    losses = " and ".join(
        f"{len(lost):,} of its {count:,} {name} (such as {', '.join(lost[:IDS_SHOWN])})"
        for name, (lost, count) in counts.items()
        if lost
    )
    reason = (
        f"{source} has lost {losses}, which is over {most_share:.0%}, so all its earlier rows were kept. If that is "
        "meant, refresh it with --allow-loss."
    )
    return Failure(source, SOURCE_STAGE, reason, is_retryable=True)


def drop_all(lake: Lake, source: str, error: Exception) -> TableFiles:
    """Empty tables, but for one failure. The lake still knows the source, so its rows return when it does."""
    failure = Failure(source, SOURCE_STAGE, f"{source} cannot be reached, and its loss was allowed. {error}", True)
    files: TableFiles = {}
    with writing(lake, SOURCE_TABLES, into=files) as writers:
        writers["failures"].add_rows([failure.row(source)])
    return files


def keep_all(lake: Lake, files: TableFiles, failure: Failure, causes: Sequence[dict[str, Any]] = ()) -> TableFiles:
    """The earlier rows with one more failure: a drive that is not mounted tonight must not empty the lake.

    `causes` are tonight's failures, such as the unreadable table that explains a loss.
    """
    earlier = [row for row in read_rows(lake, files["failures"]) if row["item_id"] != failure.item_id]
    rows = {tuple(row.items()): row for row in (*causes, *earlier)}
    return {**files, "failures": write_rows(lake, FAILURES, [failure.row(failure.item_id), *rows.values()])}


def carry_over(lake: Lake, listing: Listing, earlier: TableFiles, fresh: TableFiles) -> TableFiles:
    """The fresh rows, with the earlier ones of items that could not be fetched or that a partial listing left out."""
    failures = read_rows(lake, fresh["failures"], ["item_id", "stage"])
    unfetched = {row["item_id"] for row in failures if row["stage"] == DOWNLOAD_STAGE}
    if not unfetched and not listing.is_partial:
        return fresh
    files: TableFiles = {}
    with writing(lake, SOURCE_TABLES, into=files) as writers:
        carrier = _Carrier(lake, listing, earlier, fresh, writers, unfetched)
        carrier.add_videos()
        carrier.add_exercises()
        carrier.add_the_rest()
    return files


class _Carrier:
    """Writes a source's fresh rows, with the earlier rows of the items that were missed."""

    def __init__(
        self,
        lake: Lake,
        listing: Listing,
        earlier: TableFiles,
        fresh: TableFiles,
        writers: Mapping[str, TableWriter],
        unfetched: set[str],
    ) -> None:
        self._lake = lake
        self._listing = listing
        self._earlier = earlier
        self._fresh = fresh
        self._writers = writers
        self._unfetched = unfetched
        self._unlisted: set[str] = set()
        """Ids of kept items for which the listing has no links."""

    def add_videos(self) -> None:
        listed = {video.video_id for video in self._listing.videos}
        videos = {row["video_id"]: row for row in read_rows(self._lake, self._fresh["videos"])}
        kept = []
        for old in read_rows(self._lake, self._earlier["videos"]):
            video_id = old["video_id"]
            if self._was_missed(video_id, listed) and _is_poorer(new := videos.get(video_id), old):
                videos[video_id] = {**(new or old), **{name: old[name] for name in FROM_FILES}}
                kept.append(video_id)
        self._unlisted |= set(kept) - listed
        self._writers["videos"].add_rows(videos.values())
        for name in (table.name for table in VIDEO_PARTS):
            self._writers[name].add_table(rows_without(read_table(self._lake, self._fresh[name]), "video_id", kept))
            self._writers[name].add_table(rows_with(read_table(self._lake, self._earlier[name]), "video_id", kept))

    def add_exercises(self) -> None:
        listed = {each.skill_id or each.exercise_id for each in self._listing.exercises}
        listed |= {skill.skill_id for skill in self._listing.skills}
        new, old = (read_table(self._lake, files["exercises"]) for files in (self._fresh, self._earlier))
        kept = {skill_id for skill_id in old["skill_id"].to_pylist() if self._was_missed(skill_id, listed)}
        rows = rows_without(rows_with(old, "skill_id", kept), "exercise_id", new["exercise_id"].to_pylist())
        self._unlisted |= kept - listed
        self._unlisted.update(rows_without(rows, "skill_id", listed)["exercise_id"].to_pylist())
        self._writers["exercises"].add_table(new)
        self._writers["exercises"].add_table(rows)

    def add_the_rest(self) -> None:
        for name, columns in (
            ("links", ("video_id", "skill_id", "exercise_id")),
            ("coviews", ("video_id", "other_video_id")),
            ("reviews", ("video_id", "exercise_id")),
            ("marks", ("video_id", "skill_id", "exercise_id")),
            ("failures", ("item_id",)),
        ):
            new, old = (read_rows(self._lake, files[name]) for files in (self._fresh, self._earlier))
            present = {tuple(row[column] for column in columns) for row in new}
            keys = ((tuple(row[column] for column in columns), row) for row in old)
            kept = [row for key, row in keys if key not in present and not self._unlisted.isdisjoint(key)]
            self._writers[name].add_rows([*new, *kept])
        topics = {row["topic_id"]: row for row in read_rows(self._lake, self._fresh["topics"])}
        for row in read_rows(self._lake, self._earlier["topics"]) if self._unlisted else []:
            topics.setdefault(row["topic_id"], row)
        self._writers["topics"].add_rows(topics.values())

    def _was_missed(self, item_id: str, listed: set[str]) -> bool:
        return item_id in self._unfetched or (self._listing.is_partial and item_id not in listed)


def _is_poorer(new: dict[str, Any] | None, old: dict[str, Any]) -> bool:
    if new is None or (old["media_path"] and not new["media_path"]):
        return True
    return ORIGINS.index(new["caption_origin"]) < ORIGINS.index(old["caption_origin"])
