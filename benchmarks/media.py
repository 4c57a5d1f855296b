"""Hours of video for each hour of a refresh, on one core and on two. Linux only.

    python -m benchmarks.media FOLDER

FOLDER holds videos without captions. The time is that of the run, from the `runs` table.
"""

import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import duckdb

from benchmarks.measure import VENET


def hours_per_hour(folder: str, cores: int, *flags: str) -> float:
    with tempfile.TemporaryDirectory() as lake:
        command = [VENET, "refresh", folder, "--lake", lake, *flags]
        pin = partial(os.sched_setaffinity, 0, sorted(os.sched_getaffinity(0))[:cores])
        subprocess.run(command, check=True, capture_output=True, preexec_fn=pin)
        with duckdb.connect(Path(lake, "catalog.duckdb"), read_only=True) as database:
            sql = "SELECT (SELECT sum(duration_seconds) FROM videos) / seconds FROM runs WHERE stage = 'total'"
            return database.sql(sql).fetchall()[0][0]


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for flag in ("--no-transcribe", "--transcribe"):
        one, two = (hours_per_hour(sys.argv[1], cores, flag) for cores in (1, 2))
        print(f"{flag}: {one:.1f} on one core, {two:.1f} on two, {two / one:.2f} times as much", flush=True)
