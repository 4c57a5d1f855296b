"""A first refresh of generated lectures with co-views: the time of `related_videos`, and peak memory. Linux only.

    python -m benchmarks.related LECTURE_COUNT [MODEL]

A lecture has a title of 12 words. Nine in ten have about 20 co-viewed lectures, of their own or the next subject.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.nights import refresh
from benchmarks.scale import Writer, show_run
from venet.models import DEFAULT_MODEL

LECTURES_PER_SUBJECT = 50
WORDS_PER_TITLE = 12
PAIRS_PER_LECTURE = 10


def generate(folder: Path, count: int) -> None:
    writer = Writer(1 + count // LECTURES_PER_SUBJECT)
    random = np.random.default_rng(0)
    folder.mkdir()
    with (folder / "videos.jsonl").open("w") as videos, (folder / "coviews.csv").open("w") as coviews:
        print("video_id,other_video_id,count", file=coviews)
        for number in range(count):
            title = writer.text(number // LECTURES_PER_SUBJECT, WORDS_PER_TITLE)
            print(json.dumps({"video_id": f"v{number}", "title": title}), file=videos)
            for other in set(number + random.integers(1, LECTURES_PER_SUBJECT, PAIRS_PER_LECTURE)):
                if number % 10 and other % 10 and other < count:
                    print(f"v{number},v{other},{random.zipf(2)}", file=coviews)


def main(lecture_count: str, model: str = DEFAULT_MODEL) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        course = Path(temporary, "course")
        lake = Path(temporary, "lake")
        generate(course, int(lecture_count))
        print(refresh(course, lake, model))
        show_run(lake, ("coviews", "related_videos"))


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    main(*sys.argv[1:])
