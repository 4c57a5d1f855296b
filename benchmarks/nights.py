"""What later nights cost, against the first run. Each is the wall time of a whole `venet refresh` command.

    python -m benchmarks.nights FOLDER [LAKE]

FOLDER has a videos.jsonl. The first run sees 99% of its videos, and the last night adds the rest with their links.
"""

import csv
import json
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def timed_refresh(course: Path, lake: Path) -> float:
    started = time.monotonic()
    subprocess.run([Path(sys.executable).with_name("venet"), "refresh", course, "--lake", lake], check=True)
    return time.monotonic() - started


def hold_back(course: Path) -> None:
    lines = (course / "videos.jsonl").read_text("utf-8").splitlines(keepends=True)
    later = {json.loads(line)["video_id"] for line in lines[::100]}
    del lines[::100]
    (course / "videos.jsonl").write_text("".join(lines), "utf-8")
    header, *links = csv.reader((course / "links.csv").read_text("utf-8").splitlines())
    with (course / "links.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *(row for row in links if row[header.index("video_id")] not in later)])


def main(original: Path, lake: Path, course: Path) -> None:
    shutil.copytree(original, course, copy_function=shutil.copyfile)
    hold_back(course)
    first, unchanged = timed_refresh(course, lake), timed_refresh(course, lake)
    for name in ("videos.jsonl", "links.csv"):
        shutil.copyfile(original / name, course / name)
    grown = timed_refresh(course, lake)
    print(f"first run: {first:.1f} s")
    print(f"no change: {unchanged:.1f} s, {unchanged / first:.1%}")
    print(f"1% new videos: {grown:.1f} s, {grown / first:.1%}")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) == 3 else f"{folder}/lake"), Path(folder, "course"))
