"""Make flows/demo_course/ from demo_course.toml: narrated board videos, captions, exercises and links.

    .venv/bin/pip install piper-tts
    .venv/bin/python scripts/make_demo_course.py

The voice is Piper's en_US-ljspeech-medium, trained on the public-domain LJ Speech recordings.
"""

import csv
import json
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
import webvtt
from huggingface_hub import hf_hub_download
from piper import PiperVoice

COURSE = Path(__file__).parent.parent / "flows" / "demo_course"
VOICE = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
SAMPLE_RATE = 22_050
FRAME_RATE = 10
WIDTH, HEIGHT = 640, 360
PAUSE_SECONDS = 0.8
WRITING_SECONDS = 1.5
BOARD = (28, 32, 24)
CHALKS = [(120, 230, 250), (245, 245, 245), (250, 210, 130), (150, 240, 150)]


class Step(NamedTuple):
    """A stretch of a lesson in which one thing is said and one line is written."""

    start_seconds: float
    end_seconds: float
    said: str
    board: list[str]
    """The lines on the board. The last one is being written."""


def narrate(lesson: dict[str, Any], voice: PiperVoice) -> tuple[list[Step], np.ndarray]:
    steps = []
    sound = np.zeros(0, np.int16)
    for part in lesson["parts"]:
        board = [part["title"]]
        for said, written in part["steps"]:
            board = [*board, written]
            start = len(sound) / SAMPLE_RATE
            speech = [chunk.audio_int16_array for chunk in voice.synthesize(said)]
            sound = np.concatenate([sound, *speech, np.zeros(int(PAUSE_SECONDS * SAMPLE_RATE), np.int16)])
            steps.append(Step(start, len(sound) / SAMPLE_RATE, said, board))
    return steps, sound


def draw(steps: list[Step]) -> Iterator[np.ndarray]:
    font = cv2.FontFace("sans")
    for index in range(int(steps[-1].end_seconds * FRAME_RATE)):
        seconds = index / FRAME_RATE
        step = next(step for step in steps if seconds < step.end_seconds)
        written = int(len(step.board[-1]) * min(1, (seconds - step.start_seconds) / WRITING_SECONDS))
        picture = np.full((HEIGHT, WIDTH, 3), BOARD, np.uint8)
        for row, line in enumerate([*step.board[:-1], step.board[-1][:written]]):
            cv2.putText(picture, line, (60 if row else 30, 60 + 82 * row), CHALKS[row], font, 34 if row else 40)
        yield picture


def write_video(path: Path, steps: list[Step], sound: np.ndarray) -> None:
    with av.open(path, "w") as container:
        video = container.add_stream("libx264", FRAME_RATE, {"crf": "28"}, width=WIDTH, height=HEIGHT)
        audio = container.add_stream("aac", SAMPLE_RATE, layout="mono", bit_rate=32_000)
        for picture in draw(steps):
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "bgr24")))
        frame = av.AudioFrame.from_ndarray(sound[None], "s16", "mono")
        frame.sample_rate = SAMPLE_RATE
        frame.pts = 0
        container.mux([*video.encode(None), *audio.encode(frame), *audio.encode(None)])


def write_captions(path: Path, steps: list[Step]) -> None:
    def clock(seconds: float) -> str:
        return f"00:{int(seconds // 60):02d}:{seconds % 60:06.3f}"

    cues = [webvtt.Caption(clock(step.start_seconds), clock(step.end_seconds - 0.5), step.said) for step in steps]
    with path.open("w", encoding="utf-8") as file:
        webvtt.WebVTT(captions=cues).write(file, format=path.suffix[1:])


def write_csv(name: str, header: list[str], rows: list[list[str]]) -> None:
    with (COURSE / name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def write_tables(lessons: list[dict[str, Any]]) -> None:
    parts = [(lesson, part) for lesson in lessons for part in lesson["parts"]]
    topics = dict.fromkeys(lesson["topic"] for lesson in lessons)
    write_csv(
        "videos.csv",
        ["video_id", "title", "topic_ids", "authors", "views", "published"],
        [[each[name] for name in ("id", "title", "topic", "author", "views", "published")] for each in lessons],
    )
    write_csv(
        "links.csv",
        ["video_id", "skill_id", "kind"],
        [[lesson["id"], part["skill"], "related"] for lesson, part in parts],
    )
    write_csv(
        "topics.csv",
        ["topic_id", "parent_id", "title", "kind"],
        [["demo", "", "Demo course", "course"], *([topic, "demo", topic.title(), "unit"] for topic in topics)],
    )
    with (COURSE / "exercises.jsonl").open("w", encoding="utf-8") as file:
        for _, part in parts:
            for number, (text, hint) in enumerate(part["questions"], 1):
                ids = {"exercise_id": f"{part['skill']}-{number}", "skill_id": part["skill"]}
                print(json.dumps({**ids, "title": part["title"], "text": text, "hints": [hint]}), file=file)


def main() -> None:
    lessons = tomllib.loads(Path(__file__).with_name("demo_course.toml").read_text(encoding="utf-8"))["lessons"]
    voice = PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", name) for name in (VOICE, f"{VOICE}.json")))
    COURSE.mkdir(exist_ok=True)
    for lesson in lessons:
        steps, sound = narrate(lesson, voice)
        write_video(COURSE / f"{lesson['id']}.mp4", steps, sound)
        if "captions" in lesson:
            write_captions(COURSE / f"{lesson['id']}.en.{lesson['captions']}", steps)
    write_tables(lessons)


if __name__ == "__main__":
    main()
