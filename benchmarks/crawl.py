"""The cost of a crawl, against generated Kolibri channels on a loopback server. From the project's folder:

python -m benchmarks.crawl
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.channels import CHANNEL, channel_files, exercise, perseus, topic, video, vtt
from tests.support.courses import query
from tests.support.media import board, held, write_media
from tests.support.server import Server

SOURCE = f"kolibri:{CHANNEL}"
LATENCY_SECONDS = 0.1
CRAWLED_LESSONS = 100
LISTED_LESSONS = 5000


def lesson(number: int, media: list[bytes], skill_count: int) -> dict:
    names = [f"{number}-{index}" for index in range(max(len(media), skill_count))]
    videos = [
        video(f"v{name}", f"Video {name}", clip, en=vtt(f"Part {name}"))
        for name, clip in zip(names, media, strict=False)
    ]
    skills = [exercise(f"s{name}", f"Skill {name}", perseus({name: f"Part {name}?"})) for name in names[:skill_count]]
    return topic(f"l{number}", f"Lesson {number}", *videos, *skills)


def measure_listing(server: Server, lake: Path) -> str:
    """Ten nodes a lesson, each leaf with a description of the 400 characters that the importer allows."""
    lessons = [
        lesson(number, [f"{number}-{index}".encode() for index in range(6)], 3) for number in range(LISTED_LESSONS)
    ]
    describe = (
        "ALTER TABLE content_contentnode ADD description;"
        "UPDATE content_contentnode SET description = hex(randomblob(200))"
    )
    server.files = channel_files(*lessons, change=describe)
    command = [sys.executable, "benchmarks/measure.py", "venet", "refresh", SOURCE, "--lake", str(lake), "--dry-run"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()[-1]


def measure_crawl(server: Server, lake: Path, *flags: str) -> dict[str, float]:
    server.sent.clear()
    started = time.monotonic()
    subprocess.run(
        ["venet", "refresh", SOURCE, "--lake", lake, "--model", "tfidf", *flags], check=True, capture_output=True
    )
    [(seconds,)] = query(lake, "SELECT seconds FROM runs WHERE stage = 'total' ORDER BY run_id DESC LIMIT 1")
    return {"run_seconds": seconds, "command_seconds": round(time.monotonic() - started, 1), "files": len(server.sent)}


def main(server: Server, folder: Path) -> dict:
    os.environ["VENET_KOLIBRI_URL"] = server.url
    # Reading 200 boards takes longer than the crawl, and would hide it. benchmarks/media.py times that stage.
    os.environ["VENET_READ_BOARD"] = "false"
    results: dict = {"listing_of_50000_nodes": measure_listing(server, folder / "listed")}

    def clip(seed: int) -> bytes:
        return write_media(folder / "clip.mp4", held((board(seed), 1))).read_bytes()

    lessons = [lesson(number, [clip(2 * number), clip(2 * number + 1)], 2) for number in range(CRAWLED_LESSONS)]
    server.files = channel_files(*lessons)
    server.latency_seconds = LATENCY_SECONDS
    results["serial"] = measure_crawl(server, folder / "serial", "--downloads", "1")
    results["default"] = measure_crawl(server, folder / "default")
    results["unchanged"] = measure_crawl(server, folder / "default")
    results["speed_up"] = round(results["serial"]["run_seconds"] / results["default"]["run_seconds"], 2)
    return results


if __name__ == "__main__":
    with Server() as loopback, TemporaryDirectory() as scratch:
        print(json.dumps(main(loopback, Path(scratch)), indent=2))
