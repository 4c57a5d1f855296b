"""What an analyst waits for: `venet sql` against a bare Python start, help, and a warm search.

python -m benchmarks.queries LAKE
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from storage.lake import Lake
from storage.parquet import read_rows
from tasks.queries.search import Search

VENET = Path(sys.executable).with_name("venet")
BARE = "import sys, duckdb; print(duckdb.connect(sys.argv[1], read_only=True).execute(sys.argv[2]).fetchall())"
QUERIES = (
    "SELECT count(*) FROM videos",
    "FROM unlinked_matches LIMIT 100",
    "SELECT video_id, title FROM videos LIMIT 2000",
)
ROUNDS, SEARCHES = 15, 100


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def medians(*commands: list[object]) -> list[float]:
    """The commands take turns, so that a busy moment hits all alike."""
    calls = [partial(subprocess.run, [*map(str, each)], check=True, capture_output=True) for each in commands]
    return [*map(statistics.median, zip(*([*map(seconds, calls)] for _ in range(ROUNDS)), strict=True))]


def main(lake: Lake) -> None:
    for query in QUERIES:
        ours, bare = medians(
            [VENET, "sql", query, "--lake", lake.root], [sys.executable, "-c", BARE, lake.catalog_path, query]
        )
        print(f"{query}: {ours:.3f} s, bare {bare:.3f} s, ratio {ours / bare:.2f}")
    print(f"--help: {medians([VENET, '--help'])[0]:.2f} s")
    search = Search(lake.root)
    questions = [row["text"] for row in read_rows(lake, lake.manifest().tables["exercises"], ["text"]) if row["text"]]
    for find in (search.clips, search.exercises):
        first = seconds(partial(find, "area"))
        times = sorted(seconds(partial(find, each)) for each in questions[:: len(questions) // SEARCHES or 1])
        middle, slowest = 1000 * statistics.median(times), 1000 * times[-1]
        print(f"{find.__name__}: first {first:.1f} s, then median {middle:.0f} ms, slowest {slowest:.0f} ms")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Lake(sys.argv[1]))
