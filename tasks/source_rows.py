"""The rows of a source that need no processing, and what stays of a source that cannot be reached."""

from collections.abc import Mapping

from storage.lake import Lake
from storage.manifest import TableFiles
from storage.parquet import TableWriter, read_rows, write_rows
from storage.tables import FAILURES
from tasks.failures import Failure
from tasks.sources.records import Listing
from tasks.sources.tables import STAGE


def write_listed_rows(listing: Listing, writers: Mapping[str, TableWriter]) -> None:
    for name, rows in (("topics", listing.topics), ("links", listing.links), ("coviews", listing.coviews)):
        writers[name].add_rows({**row, "source": listing.source} for row in rows)
    writers["failures"].add_rows(failure.row(listing.source) for failure in listing.failures)


def keep_unreachable(lake: Lake, source: str, files: TableFiles, error: OSError) -> TableFiles:
    """A drive that is not mounted tonight must not empty the lake."""
    reason = (
        f"{source} cannot be reached ({error.strerror}), so its earlier rows were kept. Restore it, or drop it with "
        "`venet forget`."
    )
    earlier = [row for row in read_rows(lake, files["failures"]) if row["item_id"] != source]
    failures = [*earlier, Failure(source, STAGE, reason, is_retryable=True).row(source)]
    return {**files, "failures": write_rows(lake, FAILURES, failures)}
