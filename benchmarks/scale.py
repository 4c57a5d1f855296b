"""A first refresh of a generated catalog in the paper's proportions: stage times and peak memory. Linux only.

    python -m benchmarks.scale VIDEO_COUNT [FOLDER]

A video has about ten segments of 30 words, and no media. There are 17 questions a video, ten to a skill.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import numpy as np
from tokenizers import Tokenizer

from venet.models.base import DEFAULT_ENCODER

EXERCISES_PER_VIDEO, EXERCISES_PER_SKILL = 17, 10
WORDS_PER_SEGMENT, SEGMENTS, WORDS_PER_QUESTION, WORDS_PER_SUBJECT = 30, 10, 14, 12


class Writer:
    """Half of a text's words are its subject's. The others follow Zipf's law."""

    def __init__(self, subject_count: int) -> None:
        numbers = Tokenizer.from_pretrained(DEFAULT_ENCODER).get_vocab()
        self._words = np.array(sorted((word for word in numbers if word.isascii() and word.isalpha()), key=numbers.get))
        self._random = np.random.default_rng(0)
        self._subjects = self._random.integers(1000, len(self._words), (subject_count, WORDS_PER_SUBJECT))

    def text(self, subject: int, count: int) -> str:
        own, common = self._random.choice(self._subjects[subject], count), self._random.zipf(1.2, count) % 20_000
        return " ".join(self._words[np.where(self._random.random(count) < 0.5, own, common)])


def generate(folder: Path, video_count: int) -> None:
    skill_count = video_count * EXERCISES_PER_VIDEO // EXERCISES_PER_SKILL
    writer = Writer(skill_count)
    (folder / "captions").mkdir(parents=True)
    with (folder / "videos.jsonl").open("w") as videos, (folder / "links.csv").open("w") as links:
        print("video_id,skill_id", file=links)
        for number in range(video_count):
            name, skill = f"v{number}", number * skill_count // video_count
            said = ". ".join(writer.text(skill, WORDS_PER_SEGMENT // 3) for _ in range(3 * SEGMENTS))
            (folder / f"captions/{name}.txt").write_text(said)
            row = {"video_id": name, "title": writer.text(skill, 5), "captions": f"captions/{name}.txt"}
            print(json.dumps({**row, "duration_seconds": 380}), file=videos)
            print(f"{name},s{skill}", file=links)
    with (folder / "exercises.jsonl").open("w") as exercises:
        for skill in range(skill_count):
            title = writer.text(skill, 4)
            for number in range(EXERCISES_PER_SKILL):
                text = rf"{writer.text(skill, WORDS_PER_QUESTION)} $\frac{{{number + 1}}}{{{skill % 97 + 2}}}$"
                row = {"exercise_id": f"e{skill}-{number}", "skill_id": f"s{skill}", "title": title, "text": text}
                print(json.dumps(row), file=exercises)


def main(video_count: int, folder: Path) -> None:
    if not (folder / "course").is_dir():
        generate(folder / "course", video_count)
    (folder / "venet.toml").write_text(f"segment_words = {WORDS_PER_SEGMENT}\n")
    measure_refresh(folder, [], ("segments", "video_similarity", "segment_similarity"))


def measure_refresh(folder: Path, flags: list[str], counted: tuple[str, ...]) -> None:
    measured = [sys.executable, Path(__file__).with_name("measure.py"), Path(sys.executable).with_name("venet")]
    subprocess.run([*measured, "refresh", "course", *flags], cwd=folder, check=True)
    with duckdb.connect(folder / "lake/catalog.duckdb", read_only=True) as database:
        database.sql("SELECT stage, seconds, processed_count FROM runs QUALIFY run_id = max(run_id) OVER ()").show()
        for table in counted:
            print(f"{table}: {database.sql(f'SELECT count(*) FROM {table}').fetchall()[0][0]:,} rows")


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        main(int(sys.argv[1]), Path(sys.argv[2] if len(sys.argv) == 3 else temporary))
