"""A first refresh of a generated catalog in the paper's proportions, and then a night with 1% new. Linux only.

    python -m benchmarks.scale VIDEO_COUNT FOLDER

A video has about ten segments of 30 words, and no media. There are 17 questions a video, ten to a skill. The stage
`clips` is left out, since it would take hours. A last run scores only candidates, and is compared with the exact ranks.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

import duckdb
import numpy as np
import typer
from tokenizers import Tokenizer

from benchmarks.measure import bytes_in, measure
from benchmarks.nights import CHECKOUT, HELD_BACK_FILES, hold_back
from venet.models.base import ENCODER

EXERCISES_PER_VIDEO, EXERCISES_PER_SKILL = 17, 10
WORDS_PER_SEGMENT, SEGMENTS, WORDS_PER_QUESTION, WORDS_PER_SUBJECT = 30, 10, 14, 12


class Writer:
    """Half of a text's words are its subject's. The others follow Zipf's law."""

    def __init__(self, subject_count: int) -> None:
        numbers = Tokenizer.from_pretrained(ENCODER).get_vocab()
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


def refresh_without_clips(folder: str, scores_candidates: bool) -> None:
    from flows.runtime.environment import configure_environment

    configure_environment()
    from flows.refresh import refresh
    from storage import checks
    from storage.parquet import write_rows
    from storage.tables import TABLES
    from tasks.scoring import kept_scores as _kept_scores

    def no_clips(context: Any, draft: Any, settings: Any) -> Any:
        return draft.extended(tables={"best_clips": write_rows(context.lake, TABLES["best_clips"], [])})

    del checks.COVERAGE["best_clips: an exercise has no first clip"]
    _kept_scores.MOST_PAIRS_SCORED = 0 if scores_candidates else sys.maxsize
    with patch("flows.score.clips", no_clips):
        refresh.fn(f"{folder}/course", f"{folder}/lake", settings={"segment_words": WORDS_PER_SEGMENT})


def night(name: str, folder: Path, scores_candidates: bool = False) -> None:
    call = f"import benchmarks.scale as scale; scale.refresh_without_clips({str(folder)!r}, {scores_candidates})"
    cost = measure([sys.executable, "-c", call], CHECKOUT, scratch=folder / "lake" / ".scratch")
    if cost.exit_status:
        sys.exit(cost.exit_status)
    print(f"{name}: {cost}, {cost.scratch_gigabytes:.2f} GB of scratch, a lake of {bytes_in(folder / 'lake'):,} bytes")
    show_run(folder, ("video_similarity", "segment_similarity"))


def top_tens(folder: Path) -> dict[str, Any]:
    with duckdb.connect(folder / "lake/catalog.duckdb", read_only=True) as database:
        return {
            f"{table}.{rank}": database.sql(
                f"SELECT hash(video_id || '/' || {other}) AS pair FROM {table} WHERE {rank} <= 10"
            ).fetchnumpy()["pair"]
            for table, other in (("video_similarity", "exercise_id"), ("skill_similarity", "skill_id"))
            for rank in ("rank_for_video", f"rank_for_{other.removesuffix('_id')}")
        }


def main(video_count: int, folder: Path) -> None:
    folder = folder.resolve()
    generate(folder / "whole", video_count)
    hold_back(shutil.copytree(folder / "whole", folder / "course"))
    night("first night", folder)
    for name in HELD_BACK_FILES:
        shutil.copyfile(folder / "whole" / name, folder / "course" / name)
    night("1% new", folder)

    exact = top_tens(folder)
    for stage in ("score", "scores"):
        shutil.rmtree(folder / "lake" / "cache" / stage)
    night("only candidates", folder, scores_candidates=True)
    for name, found in top_tens(folder).items():
        print(f"{name}: {np.isin(exact[name], found).mean():.2%} of the exact top ten")


def measure_refresh(folder: Path, flags: list[str], counted: tuple[str, ...]) -> None:
    measured = [sys.executable, Path(__file__).with_name("measure.py"), Path(sys.executable).with_name("venet")]
    subprocess.run([*measured, "refresh", "course", *flags], cwd=folder, check=True)
    show_run(folder, counted)


def show_run(folder: Path, counted: tuple[str, ...]) -> None:
    with duckdb.connect(folder / "lake/catalog.duckdb", read_only=True) as database:
        database.sql("SELECT stage, seconds, processed_count FROM runs QUALIFY run_id = max(run_id) OVER ()").show()
        for table in counted:
            print(f"{table}: {database.sql(f'SELECT count(*) FROM {table}').fetchall()[0][0]:,} rows")


if __name__ == "__main__":
    typer.run(main)
