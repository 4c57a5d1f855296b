"""A first refresh of generated lectures with co-views: the time of `related_videos`, and peak memory. Linux only.

    python -m benchmarks.related LECTURE_COUNT [MODEL]

A lecture has a title of 12 words. Nine in ten have about 20 co-viewed lectures, of their own or the next subject.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.scale import Writer, measure_refresh

LECTURES_PER_SUBJECT, WORDS, PAIRS_PER_LECTURE = 50, 12, 10


def generate(folder: Path, count: int) -> None:
    writer, random = Writer(1 + count // LECTURES_PER_SUBJECT), np.random.default_rng(0)
    folder.mkdir()
    with (folder / "videos.jsonl").open("w") as videos, (folder / "coviews.csv").open("w") as coviews:
        print("video_id,other_video_id,count", file=coviews)
        for number in range(count):
            title = writer.text(number // LECTURES_PER_SUBJECT, WORDS)
            print(json.dumps({"video_id": f"v{number}", "title": title}), file=videos)
            for other in set(number + random.integers(1, LECTURES_PER_SUBJECT, PAIRS_PER_LECTURE)):
                if number % 10 and other % 10 and other < count:
                    print(f"v{number},v{other},{random.zipf(2)}", file=coviews)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        generate(Path(temporary, "course"), int(sys.argv[1]))
        flags = ["--model", *sys.argv[2:]] if sys.argv[2:] else []
        measure_refresh(Path(temporary), flags, ("coviews", "related_videos"))
