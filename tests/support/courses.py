"""Small course folders, and ways to look into a lake."""

import json
import subprocess

import duckdb

LESSONS = {
    "fractions": "To add fractions find a common denominator and then add the numerators.",
    "circles": "The area of a circle is pi times the radius squared.",
    "chance": "Probability is the share of outcomes in which an event happens.",
}
QUESTIONS = {
    "fractions": r"Add the fractions $\frac12$ and $\frac13$ with a common denominator.",
    "circles": "What is the area of a circle with radius $3$?",
    "chance": "What is the probability of the event heads?",
}


def write_files(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def small_course(folder):
    return write_files(
        folder,
        {
            "videos.jsonl": [{"video_id": name, "captions": f"{name}.txt", "duration_seconds": 30} for name in LESSONS],
            **{f"{name}.txt": text for name, text in LESSONS.items()},
            "exercises.jsonl": [
                {"exercise_id": f"{name}-1", "skill_id": name, "text": text} for name, text in QUESTIONS.items()
            ],
            "links.csv": "video_id,skill_id\n" + "".join(f"{name},{name}\n" for name in LESSONS),
        },
    )


def query(lake, sql):
    """As an analyst would, with DuckDB alone."""
    with duckdb.connect(lake / "catalog.duckdb", read_only=True) as database:
        return database.execute(sql).fetchall()


def last_run_work(lake):
    last = "run_id = (SELECT max(run_id) FROM runs)"
    return dict(
        query(lake, f"SELECT stage, processed_count FROM runs WHERE {last} AND stage != 'total' AND processed_count")
    )


def venet(*arguments, **options):
    return subprocess.run(["venet", *map(str, arguments)], capture_output=True, text=True, timeout=600, **options)
