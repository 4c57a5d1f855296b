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

import venet
from benchmarks.measure import VENET
from storage.lake import Lake

BARE = "import sys, duckdb; print(duckdb.connect(sys.argv[1], read_only=True).execute(sys.argv[2]).fetchall())"
QUERIES = (
    "SELECT count(*) FROM videos",
    "FROM unlinked_matches LIMIT 100",
    "SELECT video_id, title FROM videos LIMIT 2000",
)
ROUNDS = 15
SEARCHES = 100


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def medians(*commands: list[str | Path]) -> list[float]:
    """The median time of each command. They take turns, so that other work on the machine slows all alike."""
    calls = [partial(subprocess.run, command, check=True, capture_output=True) for command in commands]
    rounds = [[seconds(call) for call in calls] for _ in range(ROUNDS)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def time_commands(lake: Lake) -> None:
    for query in QUERIES:
        ours, bare = medians(
            [VENET, "sql", query, "--lake", lake.root], [sys.executable, "-c", BARE, lake.catalog_path, query]
        )
        print(f"{query}: {ours:.3f} s, bare {bare:.3f} s, ratio {ours / bare:.2f}")
    print(f"--help: {medians([VENET, '--help'])[0]:.2f} s")


def time_searches(lake: Lake) -> None:
    opened = venet.open(lake.root)
    questions = [text for (text,) in opened.sql("SELECT text FROM exercises WHERE text != ''").fetchall()]
    step = max(1, len(questions) // SEARCHES)
    for name, find in (("clips", opened.search), ("exercises", opened.exercises)):
        first = seconds(partial(find, "area"))
        milliseconds = [1000 * seconds(partial(find, question)) for question in questions[::step]]
        print(
            f"{name}: first {first:.1f} s, "
            f"then median {statistics.median(milliseconds):.0f} ms, slowest {max(milliseconds):.0f} ms"
        )


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    time_commands(Lake(sys.argv[1]))
    time_searches(Lake(sys.argv[1]))
