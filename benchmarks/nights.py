"""What a first refresh costs beside an earlier commit's, and what later nights cost beside the first.

    python -m benchmarks.nights FOLDER [--lake LAKE] [--model MODEL] [--beside COMMIT]

FOLDER has a videos.jsonl, an exercises.jsonl and a links.csv. A first run sees 99% of the videos and of the questions,
and the last night adds the rest with their links. Each figure is that of a whole `venet refresh` command.
"""

import csv
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

import typer

from benchmarks.measure import Cost, bytes_in, measure

CHECKOUT = Path(__file__).parents[1]
HELD_BACK_FILES = ("videos.jsonl", "exercises.jsonl", "links.csv")


def venet_command(checkout: Path) -> list[str]:
    """What runs a checkout's own `venet`, when it is started in that folder. Commits differ in their entry point."""
    project = tomllib.loads((checkout / "pyproject.toml").read_text("utf-8"))["project"]
    module, function = project["scripts"]["venet"].split(":")
    return [sys.executable, "-c", f"from {module} import {function}; {function}()"]


def refresh(course: Path, lake: Path, model: str, checkout: Path = CHECKOUT) -> Cost:
    cost = measure([*venet_command(checkout), "refresh", course, "--lake", lake, "--model", model], checkout)
    if cost.exit_status:
        sys.exit(cost.exit_status)
    return cost


def take_every_hundredth(file: Path) -> list[dict[str, str]]:
    lines = file.read_text("utf-8").splitlines(keepends=True)
    taken = [json.loads(line) for line in lines[::100]]
    del lines[::100]
    file.write_text("".join(lines), "utf-8")
    return taken


def hold_back(course: Path) -> None:
    """Takes 1% of the videos and of the questions out of a course, with the links of those videos."""
    later = {video["video_id"] for video in take_every_hundredth(course / "videos.jsonl")}
    take_every_hundredth(course / "exercises.jsonl")
    header, *links = csv.reader((course / "links.csv").read_text("utf-8").splitlines())
    with (course / "links.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *(row for row in links if row[header.index("video_id")] not in later)])


def unpack(commit: str, folder: Path) -> Path:
    subprocess.run(["git", "archive", commit, "--output", folder / "earlier.zip"], cwd=CHECKOUT, check=True)
    shutil.unpack_archive(folder / "earlier.zip", folder / "earlier")
    return folder / "earlier"


def main(original: Path, lake: Path | None = None, model: str = "venet-plus", beside: str | None = None) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        course = shutil.copytree(original, folder / "course", copy_function=shutil.copyfile)
        lake = (lake or folder / "lake").resolve()
        hold_back(course)
        first = refresh(course, lake, model)
        first_bytes = bytes_in(lake)
        print(f"first run: {first}, {first_bytes:,} bytes", flush=True)
        if beside:
            earlier = refresh(course, folder / "earlier-lake", model, unpack(beside, folder))
            print(f"first run of {beside}: {earlier}. Ours takes {first.seconds / earlier.seconds:.2f} times as long")
        unchanged = refresh(course, lake, model)
        print(f"no change: {unchanged}, {unchanged.seconds / first.seconds:.1%}", flush=True)
        bytes_before = bytes_in(lake)
        for name in HELD_BACK_FILES:
            shutil.copyfile(original / name, course / name)
        grown = refresh(course, lake, model)
        growth = (bytes_in(lake) - bytes_before) / first_bytes
        print(f"1% new: {grown}, {grown.seconds / first.seconds:.1%}. The lake grew by {growth:.1%} of the first run's")


if __name__ == "__main__":
    typer.run(main)
