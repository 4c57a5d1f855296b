"""The demo: a small course that ships with the package, and a first look at its results."""

import shlex
import shutil
import sys
import textwrap
from pathlib import Path

from storage.lake import Lake
from storage.query import run_query

COURSE = Path(__file__).with_name("demo_course")

# The best-matched question of each lesson, with the moment that the model chose for it.
FINDINGS = """
    SELECT exercises.text, videos.title, start_seconds, end_seconds, segments.text, score
    FROM video_similarity AS pair
    JOIN exercises USING (exercise_id)
    JOIN videos USING (video_id)
    JOIN segments ON segments.video_id = pair.video_id AND segment_index = best_segment_index
    WHERE rank_for_exercise = 1 AND videos.source = ?
    QUALIFY row_number() OVER (PARTITION BY pair.video_id ORDER BY rank_for_video) = 1
    ORDER BY videos.title
"""
NEXT_QUERY = "SELECT video_id, skill_id, score FROM skill_similarity WHERE rank_for_video <= 3 ORDER BY 1, 3 DESC"


def describe_findings(lake: Path) -> str:
    lines = ["", "Some exercises, each with the moment that explains it:"]
    with run_query(Lake(lake), FINDINGS, [str(COURSE.resolve())]) as (_, rows):
        for question, title, start, end, said, score in rows:
            moment = f"{title}, {_clock(start)} to {_clock(end)} (score {score:.2f})"
            lines += ["", f"  {question}", f"    {moment}", f'    "{textwrap.shorten(said, 100, placeholder=" ...")}"']
    command = f'{_own_command()} sql --lake {shlex.quote(str(lake))} "{NEXT_QUERY}"'
    return "\n".join([*lines, "", "Try next:", f"  {command}"])


def _clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02d}"


def _own_command() -> str:
    """`make demo` runs us from an environment that is not activated."""
    found = shutil.which("venet")
    return "venet" if found and Path(found).samefile(sys.argv[0]) else shlex.quote(sys.argv[0])
